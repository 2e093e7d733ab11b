"""Read a GitLab merge request's pipeline, approvals and discussions."""

import re
from dataclasses import replace
from typing import Literal

from relay_cli.forges import feedback
from relay_cli.forges.gitlab import texts
from relay_cli.forges.gitlab.client import project_path, pull_path
from relay_cli.forges.model import PullId, PullRequest
from relay_cli.forges.rest import Api, Json
from relay_cli.forges.rest_forge import bare_snapshot
from relay_cli.forges.snapshots import CheckState, CiCheck, Comment, PullSnapshot, Thread, fingerprint

_DEVELOPER = 30  # the lowest role that may push
_UNSETTLED = ("unchecked", "checking", "preparing", "approvals_syncing")
# Reasons not to merge that a snapshot shows in another way. Any other is BLOCKED.
_EXPLAINED = ("mergeable", "not_open", "conflict", "draft_status", "ci_still_running", "discussions_not_resolved")
_DECISIONS: dict[str, Literal["CHANGES_REQUESTED", "REVIEW_REQUIRED"]] = {
    "requested_changes": "CHANGES_REQUESTED",
    "not_approved": "REVIEW_REQUIRED",
}
_STATES: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "passed",
    "failed": "failed",
    "canceled": "failed",
    "manual": "held",
}


def read(api: Api, pull: PullId, data: Json, parsed: PullRequest) -> PullSnapshot:
    viewer, status = api.get("/user")["username"], data["detailed_merge_status"]
    comments: list[Comment] = []
    threads: list[Thread] = []
    people: dict[str | None, int] = {}  # each one's id
    for discussion in api.pages(f"{pull_path(pull)}/discussions"):
        notes = [note for note in discussion["notes"] if not note["system"]]
        people |= {login(note["author"]): note["author"]["id"] for note in notes}
        said = tuple(comment(note, parsed.url, viewer) for note in notes)
        if notes and not discussion["individual_note"]:
            place = notes[0].get("position") or {}
            path, line = place.get("new_path") or "the merge request", place.get("new_line") or place.get("old_line")
            threads.append(Thread(discussion["id"], path, line, said, all(note.get("resolved") for note in notes)))
        else:
            comments += said
    approvals = api.get_if_allowed(f"{pull_path(pull)}/approvals") or {}
    approvers = [entry["user"] for entry in approvals.get("approved_by") or ()]
    people |= {login(user): user["id"] for user in approvers}
    is_unsettled = status in _UNSETTLED
    snapshot = replace(
        bare_snapshot(parsed, signature(data), viewer),
        closed_at=data["closed_at"],
        mergeable="UNKNOWN" if is_unsettled else "CONFLICTING" if data["has_conflicts"] else "MERGEABLE",
        merge_state="BEHIND" if status == "need_rebase" else "CLEAN" if status in _EXPLAINED else "BLOCKED",
        review_decision=_DECISIONS.get(status),
        required_approvals=approvals.get("approvals_required") or 0,
        must_resolve_threads=status == "discussions_not_resolved",
        checks=_checks(api, data),
        has_ci=bool(data.get("head_pipeline")) or status.startswith("ci_"),
        comments=tuple(comments),
        reviews=tuple(Comment(user["id"], login(user), "", verdict="APPROVED") for user in approvers),
        threads=tuple(threads),
    )
    waiting = [each for entry in feedback.unanswered(snapshot) for each in entry.comments]
    asked = {each.author for each in (*waiting, *snapshot.reviews) if each.author and not (each.mine or each.by_bot)}
    return replace(snapshot, writers=frozenset(name for name in asked if _can_write(api, pull, people[name])))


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
    """Return a user's name. That of a project's or a group's token ends in `[bot]`."""
    if not user:
        return None
    return str(user["username"]) + ("[bot]" if re.match(r"(project|group)_\d+_bot", user["username"]) else "")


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


def _checks(api: Api, data: Json) -> tuple[CiCheck, ...]:
    """Return the jobs of the newest pipeline, and the pipeline itself if no job shows its state."""
    if not (pipeline := data.get("head_pipeline")):
        return ()
    if pipeline["sha"] != data["sha"] and not pipeline["ref"].endswith(("/merge", "/train")):  # those try a merge
        return ()  # it ran before the last push
    # A pipeline from a fork runs there, where `job_log` and `rerun_job` do not look.
    is_here = pipeline["project_id"] == data["target_project_id"]
    path = f"/projects/{pipeline['project_id']}/pipelines/{pipeline['id']}/jobs"
    jobs = api.pages(path) if is_here or api.get_if_allowed(path) else []
    checks = [_check(job["name"], job, job["id"] if is_here else None) for job in jobs]
    whole = _check("pipeline", pipeline, None)
    return tuple(checks if whole.state in {check.state for check in checks} else [*checks, whole])


def _check(name: str, run: Json, job: int | None) -> CiCheck:
    state = _STATES.get(run["status"], "pending")
    if run.get("allow_failure") and state != "pending":  # as is every manual job that blocks nothing
        state = "passed"
    result = {"failed": "FAILURE", "canceled": "CANCELLED"}.get(run["status"], run["status"].upper())
    return CiCheck(name, state, str(run["id"]), "pipeline", result=result, url=run["web_url"], job=job)


def _can_write(api: Api, pull: PullId, user: int) -> bool:
    member = api.get_if_allowed(f"{project_path(pull.repository)}/members/all/{user}")
    return bool(member) and member["access_level"] >= _DEVELOPER
