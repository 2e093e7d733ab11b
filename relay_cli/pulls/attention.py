"""What on a pull request needs attention: a pure function of its present state."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from relay_cli.forges import feedback
from relay_cli.forges.feedback import Feedback
from relay_cli.forges.snapshots import Comment, PullSnapshot, fingerprint
from relay_cli.pulls import check_items
from relay_cli.pulls.items import DigestItem, Kind, Quote
from relay_cli.text import one_line, plain


@dataclass(frozen=True)
class Assessment:
    items: list[DigestItem]
    for_person: list[DigestItem]
    ready: bool
    person_acts: str


def assess(snapshot: PullSnapshot, trusted_logins: Collection[str], head_age: float = 0) -> Assessment:
    """Work out what the agent and the person must do. `head_age` is the seconds since the head last changed."""
    acts = _person_acts(snapshot)
    if snapshot.state == "merged":
        return Assessment([], [], False, acts)
    if snapshot.state == "closed":
        closed = DigestItem(
            id="closed", key=f"closed:{snapshot.closed_at}", kind="closed", summary="closed without a merge"
        )
        return Assessment([closed], [], False, acts)

    items = check_items.for_agent(snapshot)
    if snapshot.mergeable == "CONFLICTING":
        items.append(_merge_blocker(snapshot, "conflict", f"conflicts with {snapshot.base}"))
    for_agent, for_person = _feedback(snapshot, {login.lower() for login in trusted_logins})
    items += for_agent
    is_overdue = head_age >= check_items.CHECK_WAIT_SECONDS
    for_person += check_items.for_person(snapshot, is_overdue)
    lacks_checks = snapshot.checks_state == "none" and snapshot.has_ci
    clear = not items and not _is_waiting(snapshot) and (is_overdue or not lacks_checks)
    if clear and snapshot.merge_state == "BEHIND":
        items.append(_merge_blocker(snapshot, "behind", f"behind {snapshot.base}, and nothing else blocks the merge"))
    if clear and snapshot.merge_state == "BLOCKED":
        items.append(_merge_blocker(snapshot, "blocked", "blocked, though no check, review or thread explains it"))
    is_approved = snapshot.approved and "CHANGES_REQUESTED" not in snapshot.verdicts
    ready = clear and is_approved and not (items or lacks_checks or snapshot.ejection)
    return Assessment(items, for_person, ready, acts)


def _is_waiting(snapshot: PullSnapshot) -> bool:
    """Whether the pull request waits for the forge, the CI or a person."""
    # `reviewDecision` can be null although a ruleset requires reviews.
    verdicts, required = snapshot.verdicts, snapshot.required_approvals
    lacks_reviews = required > 0 and (verdicts.count("APPROVED") < required or "CHANGES_REQUESTED" in verdicts)
    return (
        not snapshot.settled
        or snapshot.draft
        or snapshot.in_queue
        or bool(snapshot.awaited)
        or snapshot.checks_state in ("pending", "failed")
        or (snapshot.review_decision != "APPROVED" if snapshot.review_decision else lacks_reviews)
        or (snapshot.must_resolve_threads and not all(thread.resolved for thread in snapshot.threads))
    )


def _merge_blocker(snapshot: PullSnapshot, kind: Kind, summary: str) -> DigestItem:
    return DigestItem(id=kind, key=f"{kind}:{snapshot.head}:{snapshot.base}", kind=kind, summary=summary)


def _feedback(snapshot: PullSnapshot, listed: set[str]) -> tuple[list[DigestItem], list[DigestItem]]:
    def is_trusted(comment: Comment) -> bool:
        login = (comment.author or "").lower()
        is_listed = bool(login) and not listed.isdisjoint((login, login.removesuffix("[bot]")))
        return comment.mine or is_listed or (not comment.by_bot and comment.author in snapshot.writers)

    for_agent, for_person = [], []
    for entry in feedback.unanswered(snapshot):
        if trusted := [comment for comment in entry.comments if is_trusted(comment)]:
            for_agent.append(_feedback_item(entry, trusted, is_trusted))
        others = [c for c in entry.comments if not is_trusted(c) and not (c.by_bot and entry.kind == "comment")]
        if others:
            for_person.append(_feedback_item(entry, others, lambda _: True))
    return for_agent, for_person


def _feedback_item(entry: Feedback, waiting: list[Comment], may_show: Callable[[Comment], bool]) -> DigestItem:
    versions, thread = [comment.version for comment in waiting], entry.thread
    who = ", ".join(dict.fromkeys(map(_name, waiting)))
    if thread:
        place = f"{thread.path}:{thread.line}" if thread.line else thread.path
        summary = f"{who} commented on {place}{' (outdated)' if thread.outdated else ''}"
    elif entry.kind == "review":
        summary = f"{who} {'requested changes' if waiting[0].verdict == 'CHANGES_REQUESTED' else 'left a review'}"
    else:
        summary = f"{who} commented"
    return DigestItem(
        id=entry.kind[0] + fingerprint(versions)[:7],
        key=f"{entry.kind}:{fingerprint(versions)}",
        kind=entry.kind,
        summary=one_line(plain(summary)),
        url=waiting[-1].url,
        thread=thread.id if thread else None,
        quotes=[
            Quote(author=_name(comment), body=comment.body if may_show(comment) else None, open=comment in waiting)
            for comment in (thread.comments if thread else waiting)
        ],
        versions=versions,
    )


def _person_acts(snapshot: PullSnapshot) -> str:
    """Hash what people have written. GitHub wraps each reply in a review with no body, which does not count."""
    acts = [
        comment.version
        for comment in feedback.everything_said(snapshot)
        if not (comment.by_bot or feedback.answers(comment)) and (comment.body or comment.verdict != "COMMENTED")
    ]
    return fingerprint(sorted(acts))


def _name(comment: Comment) -> str:
    return comment.author or "a deleted account"
