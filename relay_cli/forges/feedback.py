"""Which comments are still open, and the hidden marker by which a reply of ours answers one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from relay_cli.forges.snapshots import Comment, PullSnapshot, Thread

# Only a comment's very first line counts: no quotation or code fence can hold that, nor the text that we were handed.
_MARKER = re.compile(r"<!-- relay:answers((?: \d+@[0-9a-f]+)+) -->$", re.MULTILINE)


@dataclass(frozen=True)
class Feedback:
    kind: Literal["thread", "comment", "review"]
    comments: tuple[Comment, ...]  # those without an answer
    thread: Thread | None = None


def marker(versions: Sequence[str]) -> str:
    return f"<!-- relay:answers {' '.join(versions)} -->"


def answers(comment: Comment) -> list[str]:
    """Return the comment versions that a reply of Relay's answers. Any other comment answers none."""
    match = _MARKER.match(comment.body) if comment.mine else None
    return match[1].split() if match else []


def everything_said(snapshot: PullSnapshot) -> list[Comment]:
    return [*snapshot.comments, *snapshot.reviews, *(c for thread in snapshot.threads for c in thread.comments)]


def unanswered(snapshot: PullSnapshot) -> Iterator[Feedback]:
    """Yield the feedback that has no answer yet, whoever wrote it."""
    answered = {version for comment in everything_said(snapshot) for version in answers(comment)}

    def is_open(comment: Comment) -> bool:
        return bool(comment.body.strip()) and not (comment.hidden or answers(comment) or comment.version in answered)

    for thread in snapshot.threads:
        if not thread.resolved and (waiting := tuple(filter(is_open, _not_answered_by_hand(thread)))):
            yield Feedback("thread", waiting, thread)
    last_approval = {r.author: place for place, r in enumerate(snapshot.reviews) if r.verdict == "APPROVED"}
    for place, review in enumerate(snapshot.reviews):
        stands = review.verdict != "DISMISSED" and place > last_approval.get(review.author, -1)
        if stands and is_open(review):
            yield Feedback("review", (review,))
    for comment in filter(is_open, snapshot.comments):
        yield Feedback("comment", (comment,))


def _not_answered_by_hand(thread: Thread) -> list[Comment]:
    """Return the comments that the user has not replied to. In the user's own thread, theirs count too."""
    waiting: list[Comment] = []
    for comment in thread.comments:
        if comment.mine and not answers(comment):
            waiting = [earlier for earlier in waiting if earlier.mine or _edited_since(earlier, comment)]
        if not comment.mine or thread.comments[0].mine:
            waiting.append(comment)
    return waiting


def _edited_since(comment: Comment, reply: Comment) -> bool:
    return comment.edited is not None and comment.edited >= reply.created
