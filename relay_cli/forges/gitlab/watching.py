"""Read a GitLab merge request's approvals and discussions."""

import re
from dataclasses import replace
from typing import Literal

from relay_cli.forges import feedback
from relay_cli.forges.gitlab import pipelines, texts
from relay_cli.forges.gitlab.client import project_path, pull_path
from relay_cli.forges.model import PullId, PullRequest
from relay_cli.forges.rest import Api, Json
from relay_cli.forges.rest_forge import bare_snapshot
from relay_cli.forges.snapshots import Comment, PullSnapshot, Thread, fingerprint

_bots: dict[tuple[str, int], bool] = {}  # by site and user
_DEVELOPER = 30  # the lowest role that may push
_UNSETTLED = ("unchecked", "checking", "preparing", "approvals_syncing")
# Reasons not to merge that a snapshot shows in another way. Any other is BLOCKED.
_EXPLAINED = ("mergeable", "not_open", "conflict", "draft_status", "ci_still_running", "discussions_not_resolved")
_DECISIONS: dict[str, Literal["CHANGES_REQUESTED", "REVIEW_REQUIRED"]] = {
    "requested_changes": "CHANGES_REQUESTED",
    "not_approved": "REVIEW_REQUIRED",
    "code_owners_approval": "REVIEW_REQUIRED",
}
# Reasons not to merge that no commit mends
_AWAITED = {
    "merge_time": "it may not be merged before a set time",
    "merge_request_blocked": "another merge request must be merged first",
    "status_checks_must_pass": "an external status check has not passed",
    "title_regex": "its title does not match the project's pattern",
    "jira_association_missing": "it must name a Jira issue",
    "locked_paths": "someone has locked one of its files",
    "locked_lfs_files": "someone has locked one of its files",
    "security_policy_violations": "it does not meet a security policy",
    "security_policy_pipeline_check": "a security policy's pipeline has not passed",
}


def read(api: Api, pull: PullId, data: Json, parsed: PullRequest) -> PullSnapshot:
    viewer, status = api.get("/user")["username"], data["detailed_merge_status"]
    discussions = api.pages(f"{pull_path(pull)}/discussions")
    approvals = api.get_if_allowed(f"{pull_path(pull)}/approvals") or {}
    verdicts = [(entry["user"], "APPROVED") for entry in approvals.get("approved_by") or ()]
    # On the free tier a request for changes blocks nothing, so only this list shows it.
    reviewers = api.pages(f"{pull_path(pull)}/reviewers") if data.get("reviewers") else []
    verdicts += [(entry["user"], "CHANGES_REQUESTED") for entry in reviewers if entry["state"] == "requested_changes"]
    users = [
        *(note["author"] for each in discussions for note in each["notes"] if not note["system"]),
        *(user for user, _ in verdicts),
    ]
    for user in users:
        user["bot"] = user["username"] != viewer and _is_bot(api, user["id"])
    people = {login(user): user["id"] for user in users}
    comments, threads, awaited = _said(discussions, parsed.url, viewer)
    snapshot = replace(
        bare_snapshot(parsed, signature(data), viewer),
        closed_at=data["closed_at"],
        mergeable="UNKNOWN" if status in _UNSETTLED else "CONFLICTING" if data["has_conflicts"] else "MERGEABLE",
        merge_state="BEHIND" if status == "need_rebase" else "CLEAN" if status in _EXPLAINED else "BLOCKED",
        # One person may meet several rules, so `approvals_required` is no number of people.
        review_decision=_DECISIONS.get(status, "REVIEW_REQUIRED" if approvals.get("approvals_left") else None),
        must_resolve_threads=status == "discussions_not_resolved",
        checks=pipelines.checks(api, data),
        has_ci=bool(data.get("head_pipeline")) or status.startswith("ci_"),
        comments=tuple(comments),
        reviews=tuple(Comment(user["id"], login(user), "", verdict=verdict) for user, verdict in verdicts),
        threads=tuple(threads),
        awaited=(*awaited, *filter(None, [_AWAITED.get(status)])),
    )
    waiting = [each for entry in feedback.unanswered(snapshot) for each in entry.comments]
    asked = {each.author for each in (*waiting, *snapshot.reviews) if each.author and not (each.mine or each.by_bot)}
    return replace(snapshot, writers=frozenset(name for name in asked if _can_write(api, pull, people[name])))


def _said(discussions: list[Json], page: str, viewer: str) -> tuple[list[Comment], list[Thread], list[str]]:
    """Return the comments and the threads. An internal note is left out, so that no agent can quote or answer it."""
    comments, threads, awaited = list[Comment](), [], []
    for discussion in discussions:
        notes = [note for note in discussion["notes"] if not note["system"]]
        said = tuple(comment(note, page, viewer) for note in notes if not is_internal(note))
        if len(said) < len(notes) and any(note.get("resolvable") and not note["resolved"] for note in notes):
            awaited.append("an internal thread is open, which Relay shows to no agent")
        if said and not discussion["individual_note"]:
            place = notes[0].get("position") or {}
            path, line = place.get("new_path") or "the merge request", place.get("new_line") or place.get("old_line")
            threads.append(Thread(discussion["id"], path, line, said, all(note.get("resolved") for note in notes)))
        else:
            comments += said
    return comments, threads, awaited[:1]


def is_internal(note: Json) -> bool:
    return bool(note.get("internal") or note.get("confidential"))


def _is_bot(api: Api, user: int) -> bool:
    """A service account can have any name, and only its own record says what it is."""
    if (key := (api.site.url, user)) not in _bots:
        _bots[key] = bool((api.get_if_allowed(f"/users/{user}") or {}).get("bot"))
    return _bots[key]


def signature(data: Json) -> str:
    signed = (
        "state",
        "updated_at",
        "sha",
        "target_branch",
        "detailed_merge_status",
        "has_conflicts",
        "user_notes_count",
    )
    pipeline = data.get("head_pipeline") or {}
    return fingerprint([data[name] for name in signed], pipeline.get("id"), pipeline.get("status"))


def login(user: Json | None) -> str | None:
    """Return a user's name. That of a token's or a service account ends in `[bot]`."""
    if not user:
        return None
    is_bot = user.get("bot") or re.match(r"(project|group)_\d+_bot|service_account_", user["username"])
    return str(user["username"]) + ("[bot]" if is_bot else "")


def comment(note: Json, page: str, viewer: str | None = None) -> Comment:
    created, updated = note["created_at"], note["updated_at"]
    return Comment(
        id=note["id"],
        author=login(note["author"]),
        body=texts.unescape(note["body"]),
        url=f"{page}#note_{note['id']}",
        created=created,
        edited=updated if updated != created else None,
        mine=note["author"]["username"] == viewer,
    )


def _can_write(api: Api, pull: PullId, user: int) -> bool:
    member = api.get_if_allowed(f"{project_path(pull.repository)}/members/all/{user}")
    return bool(member) and member["access_level"] >= _DEVELOPER
