"""Publish a round as the user's pending review, keeping whatever they have made their own."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from relay_cli import credentials
from relay_cli.errors import RelayError
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github import pulls, reviews
from relay_cli.forges.snapshots import Pending, PullSnapshot
from relay_cli.git.repository import commit_of
from relay_cli.reviews import anchors, checkouts, ledger, objections, rounds
from relay_cli.reviews.records import PENDING, Draft, PullFinding, PullReview, Remark, ReviewState
from relay_cli.store import files
from relay_cli.text import counted

MARK = "<sub>AI-drafted with Relay.</sub>"
_FINDING = re.compile(r"<!-- relay:finding (F\d+) -->")
_NONCE = re.compile(r"\s*<!-- relay:draft (\w+) -->")


@dataclass(frozen=True)
class PublishedRound:
    outcome: str
    posted: bool
    url: str | None
    open: list[str]  # the ids of what is left to fix


def publish(review: PullReview) -> PublishedRound:
    with review.alone():
        record, snapshot = review.require(), rounds.read_open(review)
        this = record.rounds[-1]
        if snapshot.head != this.head:
            raise RelayError(
                f"the head moved from {this.head[:12]} to {snapshot.head[:12]}, so nothing was posted",
                f"relay review {record.url} --no-launch",
            )
        with checkouts.inert_git(record.host):
            if edited := checkouts.edits(Path(record.checkout), [this.head]):
                raise RelayError(
                    f"the checkout was edited ({', '.join(edited[:5])}): undo that, and review the real code"
                )
            ledger.apply_round(review, record)
            try:
                outcome, posted = _bring_up_to_date(review, record, snapshot)
                this.outcome = outcome
            finally:
                review.save(record)
                ledger.render(review, record)
    return PublishedRound(
        outcome, posted, this.draft_url, [finding.id for finding in record.findings if finding.is_open]
    )


def _bring_up_to_date(review: PullReview, record: ReviewState, snapshot: PullSnapshot) -> tuple[str, bool]:
    this, pending = record.rounds[-1], snapshot.pending
    was_submitted, this.objections = _catch_up(record, snapshot), objections.of(snapshot)
    old = record.draft
    is_ours = pending is not None and old is not None and pending.id == old.id
    if pending and old and is_ours:
        _keep_user_edits(record, old, pending)
    if not any(finding.is_open for finding in record.findings) and not (record.sending and _holds_own_words(record)):
        kept = pending is not None and (not is_ours or _holds_own_words(record))
        if pending and not kept:
            reviews.delete_pending(review.pull, pending.id)
            record.draft = None
        note = " Your pending review has words of your own, so it is still there." if kept else ""
        if this.objections:
            against = "; ".join(this.objections)
            return f"This review has no open finding, so nothing was posted. But {against}: {record.url}{note}", False
        return f"Nothing is left to fix, so nothing was posted. You can approve it: {record.url}{note}", False
    if pending and not is_ours:
        raise RelayError(
            f"you have a pending review of your own on {record.url}, and Relay will not touch it. The findings are in "
            f"{review.dir}/findings.md; to post them, submit or discard yours first",
            f"relay review publish {record.url}",
        )
    if old and old.head == this.head and not pending and not record.sending:
        return f"This head has had its draft, which you {'submitted' if was_submitted else 'discarded'}.", False
    if pending and old and any(c.is_reply and not _is_own_reply(old, c.body) for c in pending.comments):
        raise RelayError(f"your pending review on {record.url} holds replies, which cannot be moved: submit it first")
    draft, comments = _compose(review, record, _threads(snapshot), inline=True)
    if pending and old and (old.head, _finding_texts(old)) == (draft.head, _finding_texts(draft)):
        _send_replies(review, record, old, pending)  # a kill may have cut them short
        return this.outcome or _outcome(record, old), False
    draft = _replace(review, record, pending, draft, comments)
    _send_replies(review, record, draft, None)
    return _outcome(record, draft), True


def _threads(snapshot: PullSnapshot) -> dict[str, str]:
    """The thread of each finding that the user has submitted."""
    own = (thread for thread in snapshot.threads if thread.comments and thread.comments[0].author == snapshot.viewer)
    return {name: thread.id for thread in own for name in _FINDING.findall(thread.comments[0].body)}


def _is_own_reply(draft: Draft, body: str) -> bool:
    return any(_plain(body) == _plain(words) for _, words in draft.replies.values())


def _send_replies(review: PullReview, record: ReviewState, draft: Draft, pending: Pending | None) -> None:
    present = {_plain(comment.body) for comment in pending.comments} if pending else set()
    for name, (thread, words) in draft.replies.items():
        if name not in draft.replied and draft.id:
            if _plain(words) not in present:
                reviews.add_pending_reply(review.pull, draft.id, thread, words)
            draft.replied.append(name)
            review.save(record)


def _catch_up(record: ReviewState, snapshot: PullSnapshot) -> bool:
    """Learn what became of Relay's last draft, also one whose answer never came. True if the user submitted it."""
    on_github = [(found.id, found.body) for found in snapshot.reviews]
    on_github += [(snapshot.pending.id, snapshot.pending.body)] if snapshot.pending else []
    if sending := record.sending:
        for review_id, body in on_github:
            if sending.nonce in _NONCE.findall(body):
                _arrived(record, sending, review_id)
    draft = record.draft
    if draft is None or all(found.id != draft.id for found in snapshot.reviews):
        if not (snapshot.pending or record.sending):  # the user discarded it, with their own words
            record.own_remarks, record.own_body = [], ""
            for finding in record.findings:
                finding.reworded = False
        return False
    # The lines may have moved since, so any thread of theirs without a mark, in that file, may be a rewritten comment.
    user = next(found.author for found in snapshot.reviews if found.id == draft.id)
    firsts = [
        (thread.path, first.body)
        for thread in snapshot.threads
        for first in thread.comments[:1]
        if first.author == user
    ]
    present = {name for _, body in firsts for name in _FINDING.findall(body)}
    unmarked = {path for path, body in firsts if not _FINDING.search(body)}
    _drop_deleted(record, draft, present | {name for name, (path, _) in draft.places.items() if path in unmarked})
    for finding in record.findings:
        finding.delivered |= finding.id in draft.comments or finding.id in draft.in_body or finding.reworded
    record.own_remarks, record.own_body = [], ""
    return True


def _keep_user_edits(record: ReviewState, draft: Draft, pending: Pending) -> None:
    """Copy the user's own edits out of a pending review before it is replaced.

    Whatever differs from what Relay sent is the user's. What they deleted is not brought back.
    """
    untouched = set(map(_plain, draft.comments.values()))
    theirs = [comment for comment in pending.comments if _plain(comment.body) not in untouched and not comment.is_reply]
    record.own_remarks = [
        Remark(body=c.body, head=draft.head, path=c.path, line=c.line, start_line=c.start_line, side=c.side)
        for c in theirs
    ]
    is_edited = _plain(pending.body) != _plain(draft.body)
    record.own_body = _NONCE.sub("", pending.body).replace(MARK, "").strip() if is_edited else draft.own_body
    present = {name for comment in pending.comments for name in _FINDING.findall(comment.body)}
    reworded = {name for comment in theirs for name in _FINDING.findall(comment.body)}
    unmarked = {(comment.path, comment.line) for comment in theirs if not _FINDING.search(comment.body)}
    reworded |= {name for name, place in draft.places.items() if name not in present and place in unmarked}
    for finding in record.findings:
        finding.reworded |= finding.id in reworded or (is_edited and finding.id in draft.in_body)
    _drop_deleted(record, draft, present | reworded)


def _drop_deleted(record: ReviewState, draft: Draft, present: set[str]) -> None:
    for finding in record.findings:
        if finding.id in draft.comments and finding.id not in present and finding.is_open and not finding.delivered:
            finding.status, finding.reason = "withdrawn", "The user took it out of the draft."


def _compose(
    review: PullReview, record: ReviewState, threads: dict[str, str], inline: bool
) -> tuple[Draft, list[dict[str, Any]]]:
    head = record.rounds[-1].head
    diff = anchors.index(files.read_text(review.dir / "diff.patch") or "") if inline else {}
    draft = Draft(nonce=os.urandom(8).hex(), head=head, body="")
    own, paragraphs, comments = [record.own_body], [], []
    for remark in record.own_remarks:
        if anchor := _anchor(record, remark, diff):
            comments.append({**anchor, "body": remark.body})
        else:
            own.append(_paragraph(remark, head, remark.body))
    for finding in record.findings:
        if not finding.is_open or (finding.reworded and not finding.delivered):
            continue
        if not finding.delivered and (anchor := _anchor(record, finding, diff)):
            draft.comments[finding.id] = f"{_words(finding)}\n\n{MARK}\n<!-- relay:finding {finding.id} -->"
            draft.places[finding.id] = anchor["path"], anchor["line"]
            comments.append({**anchor, "body": draft.comments[finding.id]})
        elif finding.delivered and finding.id in threads:
            words = _words(finding)
            draft.replies[finding.id] = threads[finding.id], f"{words}\n\n{MARK}\n<!-- relay:reply {finding.id} -->"
        else:
            draft.in_body.append(finding.id)
            paragraphs.append(_paragraph(finding, head, _words(finding)))
    draft.own_body = "\n\n".join(filter(None, own))
    draft.body = "\n\n".join(filter(None, [draft.own_body, *paragraphs, f"{MARK}\n<!-- relay:draft {draft.nonce} -->"]))
    if len(draft.body) > pulls.BODY_LIMIT:
        raise RelayError(f"the findings that have no place in the diff are over {pulls.BODY_LIMIT:,} characters in all")
    return draft, comments


def _replace(
    review: PullReview, record: ReviewState, pending: Pending | None, draft: Draft, comments: list[dict[str, Any]]
) -> Draft:
    record.sending = draft
    review.save(record)  # with the user's words, before the only other copy of them is deleted
    if pending:
        reviews.delete_pending(review.pull, pending.id)
    try:
        review_id = reviews.create_pending(review.pull, draft.head, draft.body, comments)
    except ForgeError as error:
        if error.status != 422 or not comments or "pending review" in error.message:
            raise RelayError(error.message, f"relay review publish {record.url}") from None
        # GitHub leaves very large files out of its diff, and does not say which comment it refused.
        return _replace(
            review,
            record,
            None,
            *_compose(review, record, {n: thread for n, (thread, _) in draft.replies.items()}, inline=False),
        )
    _arrived(record, draft, review_id)
    return draft


def _arrived(record: ReviewState, draft: Draft, review_id: int) -> None:
    draft.id, record.draft, record.sending = review_id, draft, None
    for past in record.rounds:
        if past.head == draft.head:
            past.draft_url = f"{record.url}#pullrequestreview-{review_id}"


def _anchor(record: ReviewState, remark: Remark, diff: dict[str, anchors.FileDiff]) -> dict[str, Any] | None:
    """Return where a remark belongs in the present diff, or None.

    A remark from an earlier head follows its lines, as long as they have not changed.
    """
    this = record.rounds[-1]
    if remark.head == this.head or not (remark.line and remark.path):
        return anchors.place(remark, diff)
    then = next((past for past in record.rounds if past.head == remark.head), this)
    moves = _moves(Path(record.clone), *((then.base, this.base) if remark.side == "LEFT" else (remark.head, this.head)))
    if moves is None:
        return None
    file = moves.get(remark.path)
    line, start = (number and anchors.follow(number, file) for number in (remark.line, remark.start_line))
    moved = remark.model_copy(update={"line": line, "start_line": start, "path": file.path if file else remark.path})
    return anchors.place(moved, diff) if bool(start) == bool(remark.start_line) else None


@cache
def _moves(repo: Path, old: str, new: str) -> dict[str, anchors.FileDiff] | None:
    return anchors.index(rounds.patch(repo, old, new, context=0)) if commit_of(repo, old) else None


def _words(finding: PullFinding) -> str:
    if finding.delivered:
        words = f"Still open: {finding.reason}"
    elif finding.status == "partly-addressed":
        words = f"{finding.body.strip()}\n\n{finding.reason}"
    else:
        words = finding.body.strip()
    return credentials.hide(words).replace("<!-- relay:", "&lt;!-- relay:")


def _plain(text: str) -> str:
    """Normalise a comment's text for comparing. A browser sends a form's text back with CRLF, edited or not."""
    return text.replace("\r\n", "\n").strip()


def _paragraph(remark: Remark, head: str, words: str) -> str:
    """Words for the review's body. A line number from an earlier head comes with that head."""
    when = f" at {remark.head[:12]}" if remark.line and remark.head != head else ""
    return f"`{ledger.where(remark)}`{when}: {words}" if remark.path else words


def _finding_texts(draft: Draft) -> tuple[object, ...]:
    return draft.comments, draft.replies, _NONCE.sub("", draft.body)


def _holds_own_words(record: ReviewState) -> bool:
    return bool(record.own_remarks or record.own_body)


def _outcome(record: ReviewState, draft: Draft) -> str:
    in_body = f", and {counted(len(draft.in_body), 'finding')} in its body" if draft.in_body else ""
    inline = counted(len(draft.comments), "inline comment")
    replies = f", replies in {counted(len(draft.replies), 'thread')}" if draft.replies else ""
    return f"{PENDING} has {inline}{replies}{in_body}. Read and submit it: {record.url}/files"
