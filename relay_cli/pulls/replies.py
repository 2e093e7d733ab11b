"""Answer an item of a digest, or run a failed job again. However often it is asked, each happens once."""

from dataclasses import dataclass
from pathlib import Path

from relay_cli import credentials, forges
from relay_cli.errors import RelayError
from relay_cli.forges import feedback, retries
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.model import PullId
from relay_cli.forges.protocol import Forge
from relay_cli.forges.snapshots import CiCheck, PullSnapshot, Thread, fingerprint
from relay_cli.pulls import check_items, digests
from relay_cli.pulls.items import DigestItem
from relay_cli.store import paths
from relay_cli.store.locks import locked
from relay_cli.text import listed


@dataclass(frozen=True)
class Reply:
    url: str
    posted: bool  # false where the item had its reply already
    resolved: bool = False
    note: str | None = None  # why it was not resolved as asked


def reply(slug: str, pull: PullId, item_id: str, body: str, resolve: bool = False) -> Reply:
    if not body.strip():
        raise RelayError("the reply is empty")
    credentials.refuse(body, "the reply")
    forge = forges.of(pull.repository)
    with locked(_lock(pull)):
        snapshot = forge.snapshot(pull)
        item = _answerable(slug, snapshot, item_id)
        url = _our_reply(snapshot, item)
        posted = url is None
        if url is None:
            text, thread = _compose(forge, snapshot, item, body), _thread(snapshot, item)
            if not _still_there(snapshot, item):
                raise RelayError(f"what {item.id} said has been deleted", f"relay pr watch tick {slug}")
            url = retries.write_once(
                lambda: forge.post_comment(pull, text, thread), lambda: _our_reply(forge.snapshot(pull), item)
            )
        if not resolve:
            return Reply(url, posted)
        try:
            note = _resolve(forge, pull, item)
        except ForgeError as error:
            raise RelayError(f"replied at {url}, but the thread is not resolved: {error.message}", error.fix) from error
        return Reply(url, posted, note is None, note)


def rerun(pull: PullId, check_name_or_item_id: str) -> str:
    """Run a failed job again, and return a line that says what happened."""
    forge = forges.of(pull.repository)
    with locked(_lock(pull)):
        check = _named_check(forge.snapshot(pull), check_name_or_item_id)
        if check.state == "held":
            raise RelayError(f"{check.name} waits for a person, and running it again would not help")
        if (job := check.job) is None:
            where = f": rerun it at {check.url}" if check.url else ""
            if forge.ci_title is None:
                raise RelayError(f"Relay cannot rerun a check on {forge.title}{where}")
            raise RelayError(f"{check.name} is not a {forge.ci_title} job, so Relay cannot rerun it{where}")
        if check.state != "failed":
            return f"{check.name} {'has passed' if check.state == 'passed' else 'is already running'}"
        done = f"Started {check.name} again"

        def send() -> str:
            forge.rerun_job(pull.repository, job)
            return done

        return retries.write_once(send, lambda: None if check in forge.snapshot(pull).checks else done)


def _lock(pull: PullId) -> Path:
    return paths.lock_file(f"pull-{fingerprint(pull.repository.host, str(pull).lower())}")


def _answerable(slug: str, snapshot: PullSnapshot, item_id: str) -> DigestItem:
    item = digests.find(slug, snapshot.url, item_id)
    if item is None:
        raise RelayError(f"the digest of {slug} has no item {item_id}", f"relay pr watch digest {slug}")
    if not item.versions:
        raise RelayError(f"{item.id} ({item.summary}) takes no reply: only a thread, a comment or a review does")
    return item


def _our_reply(snapshot: PullSnapshot, item: DigestItem) -> str | None:
    said = feedback.everything_said(snapshot)
    replies = {version: comment.url for comment in said for version in feedback.answers(comment)}
    return replies[item.versions[-1]] if replies.keys() >= set(item.versions) else None


def _thread(snapshot: PullSnapshot, item: DigestItem) -> Thread | None:
    return next((thread for thread in snapshot.threads if thread.id == item.thread), None)


def _ids(item: DigestItem) -> set[int]:
    return {int(version.partition("@")[0]) for version in item.versions}


def _still_there(snapshot: PullSnapshot, item: DigestItem) -> bool:
    return not _ids(item).isdisjoint(comment.id for comment in feedback.everything_said(snapshot))


def _compose(forge: Forge, snapshot: PullSnapshot, item: DigestItem, body: str) -> str:
    """Put Relay's marker and attribution before a reply, where an unclosed fence in it cannot hide them."""
    answering = "" if item.thread and forge.writes_in_threads else f", in reply to [this {item.kind}]({item.url})"
    head = f"{feedback.marker(item.versions)}\n\n_An agent wrote this for @{snapshot.viewer}{answering}._\n\n"
    body = body.strip("\n").rstrip()
    if len(body) > (room := forge.body_limit - len(head)):
        raise RelayError(f"the reply is too long: it has {len(body):,} characters, and there is room for {room:,}")
    return head + body


def _resolve(forge: Forge, pull: PullId, item: DigestItem) -> str | None:
    """Resolve the item's thread. Returns the reason if it is left unresolved."""
    if item.thread is None:
        return "only a thread can be resolved"
    if not forge.writes_in_threads:
        return f"Relay cannot resolve a thread on {forge.title}, so that is left to a person"
    snapshot = forge.snapshot(pull)
    thread = _thread(snapshot, item)
    if thread is None:
        return "the thread has been deleted"
    if thread.resolved:
        return None
    last = next((comment for comment in reversed(thread.comments) if not feedback.answers(comment)), None)
    if (last and last.id > max(_ids(item))) or any(entry.thread is thread for entry in feedback.unanswered(snapshot)):
        return "the thread holds a comment that this reply does not answer, so it stays open"
    forge.resolve_thread(pull, thread)
    return None


def _named_check(snapshot: PullSnapshot, name: str) -> CiCheck:
    found = [check for check in snapshot.checks if name in (check.name, check_items.check_id(check))]
    found = [check for check in found if check.state == "failed"] or found
    if not found:
        known = listed([check.name for check in sorted(snapshot.checks, key=lambda check: check.state != "failed")])
        raise RelayError(f"{snapshot.url} has no check {name}" + (f": it has {known}" if known else ""))
    if len(found) > 1 and found[0].state == "failed":
        choices = listed([f"{check_items.check_id(check)} ({check.source})" for check in found])
        raise RelayError(f"several failed checks are named {name}: choose from {choices}")
    return min(found, key=lambda check: check.state != "pending")
