"""Read a Gitea pull request's checks, reviews and comments."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import quote, urljoin

from relay_cli.forges import feedback, rest
from relay_cli.forges.model import PullId, PullRequest
from relay_cli.forges.rest import Api, Json
from relay_cli.forges.rest_forge import bare_snapshot
from relay_cli.forges.snapshots import CheckState, CiCheck, Comment, PullSnapshot, Thread, fingerprint

_STATES: dict[str, CheckState] = {"success": "passed", "skipped": "passed", "warning": "passed", "pending": "pending"}
_VERDICTS = {"APPROVED": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_GHOST, _ACTIONS = -1, -2  # the ids of a deleted account and of the CI's own user


def read(api: Api, pull: PullId, data: Json, parsed: PullRequest) -> PullSnapshot:
    root, viewer = f"/repos/{pull.repository.full_name}", api.get("/user")["login"]
    found = checks(api, pull, parsed.head_sha)
    path = f"{root}/pulls/{pull.number}/reviews"
    reviews = [review for review in api.pages(path) if review["state"] in _VERDICTS]  # not pending or asked for
    on_lines = [note for r in reviews if r["comments_count"] for note in api.get(f"{path}/{r['id']}/comments")]
    base = api.get_if_allowed(f"{root}/branches/{quote(parsed.base)}") or {}
    patterns = (base.get("enable_status_check") and base["status_check_contexts"]) or ()
    snapshot = replace(
        bare_snapshot(parsed, signature(data, found), viewer),
        closed_at=data["closed_at"],
        mergeable=mergeable(data),
        required_approvals=base.get("required_approvals", 0),
        required_checks=frozenset(p for p in patterns if not any(fnmatchcase(check.name, p) for check in found)),
        checks=found,
        has_ci=bool(found or (base and api.get(f"{root}/commits/{base['commit']['id']}/statuses", limit=1))),
        comments=tuple(comment(each, viewer) for each in api.pages(f"{root}/issues/{pull.number}/comments")),
        reviews=tuple(_review(review, viewer) for review in reviews),
        threads=_threads(on_lines, viewer),
    )
    return replace(snapshot, writers=_writers(api, pull, snapshot, reviews))


def mergeable(data: Json) -> Literal["MERGEABLE", "CONFLICTING", "UNKNOWN"]:
    if data["mergeable"] or data["state"] != "open" or data.get("draft"):  # Gitea calls no draft mergeable
        return "MERGEABLE"
    return "UNKNOWN" if data["merge_base"] == data["base"]["sha"] else "CONFLICTING"


def checks(api: Api, pull: PullId, commit: str) -> tuple[CiCheck, ...]:
    """Return the newest status under each name. Gitea's own CI reports this way too."""
    statuses = api.pages(f"/repos/{pull.repository.full_name}/commits/{commit}/statuses") if commit else []
    return tuple(
        CiCheck(
            name=status["context"],
            state=_STATES.get(status["status"], "failed"),
            run=str(status["id"]),
            result=status["status"].upper(),
            url=urljoin(api.site.url, status["target_url"]) if status["target_url"] else None,
            description=status["description"] or None,
        )
        for status in {each["context"]: each for each in sorted(statuses, key=lambda each: each["id"])}.values()
    )


def signature(data: Json, found: tuple[CiCheck, ...]) -> str:
    signed = [data.get(name) for name in ("state", "title", "updated_at", "mergeable", "comments", "review_comments")]
    failures, states = [check.run for check in found if check.state == "failed"], {check.state for check in found}
    return fingerprint(signed, data["head"]["sha"], data["base"]["label"], failures, sorted(states))


def login(data: Json) -> str | None:
    user = data["user"]
    if not user or user["id"] == _GHOST:
        return None
    return f"{user['login']}[bot]" if user["id"] == _ACTIONS else str(user["login"])


def comment(data: Json, viewer: str | None = None) -> Comment:
    created, author = data.get("created_at") or data["submitted_at"], login(data)
    edited = data["updated_at"] if data["updated_at"] != created else None
    mine = author is not None and author == viewer
    return Comment(data["id"], author, rest.text(data["body"]), data["html_url"], created, edited, mine)


def _review(data: Json, viewer: str) -> Comment:
    return replace(comment(data, viewer), verdict="DISMISSED" if data["dismissed"] else _VERDICTS[data["state"]])


def _threads(notes: list[Json], viewer: str) -> tuple[Thread, ...]:
    """Group comments as Gitea's pages do: a thread is all that was said on one line of one side."""
    places: dict[tuple[str, int, int], list[Json]] = {}
    for note in sorted(notes, key=lambda note: note["id"]):
        places.setdefault((note["path"], note["position"], note["original_position"]), []).append(note)
    threads = []
    for (path, new_line, old_line), said in places.items():
        # Only a first comment is marked as resolved. Another review may begin a new thread on the same line.
        settled = {note["pull_request_review_id"] for note in said if note["resolver"]}
        waiting = [note for note in said if note["pull_request_review_id"] not in settled]
        comments = tuple(comment(note, viewer) for note in waiting or said)
        threads.append(Thread(str(comments[0].id), path, new_line or old_line or None, comments, not waiting))
    return tuple(threads)


def _writers(api: Api, pull: PullId, snapshot: PullSnapshot, reviews: list[Json]) -> frozenset[str]:
    """Return the commenters known to have write access. Gitea tells only a repository's administrators of others."""
    known = {pull.repository.owner, *(login(review) for review in reviews if review["official"])}
    waiting = [each for entry in feedback.unanswered(snapshot) for each in entry.comments]
    for author in {each.author for each in (*waiting, *snapshot.reviews) if not (each.mine or each.by_bot)} - known:
        path = f"/repos/{pull.repository.full_name}/collaborators/{author}/permission"
        if author and (api.get_if_allowed(path) or {}).get("permission") in ("write", "admin", "owner"):
            known.add(author)
    return frozenset(filter(None, known))
