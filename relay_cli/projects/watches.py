"""Which pull requests are watched, and what was last seen of each, in `run/pr-watch/<slug>/watch.json`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.store import files, paths, records


class SeenPull(Record):
    """The last good read. A fault never replaces it."""

    time: str
    state: str  # open, closed or merged
    head: str
    checks: str
    approved: bool
    ready: bool
    attention: list[str]  # a line for each item, with no bodies
    for_person: list[str]
    is_behind: bool = False  # and only that blocks the merge
    awaited: str | None = None  # why the checks are not over, where none is running


class Watch(Record):
    slug: str
    host: str
    owner: str
    name: str
    number: int
    url: str
    active: bool = False
    fix: bool = False  # with no live session, a headless run takes the work
    seen: SeenPull | None = None
    error: str | None = None
    hold: str | None = None  # why it should not be merged yet, whatever its checks and reviews say
    head_since: float = 0  # when the head was first seen
    had_checks: bool = False  # on any head, which a force-push would hide
    # The schedule
    next_read: float = 0
    quiet_reads: int = 0
    failures: int = 0
    signature: str = ""  # what a pulse compares with
    blockers: str = ""  # a change of these resets the schedule
    # Who has been told what
    told: list[str] = Field(default_factory=list)  # keys of the items that the agent was woken for
    told_person: list[str] = Field(default_factory=list)
    messages: int = 0
    wakes: int = 0  # since a person last acted
    person_acts: str = ""


def file(slug: str) -> Path:
    return paths.watches() / slug / "watch.json"


def read(slug: str) -> Watch | None:
    return records.read(file(slug), Watch)


def last_state(slug: str) -> str | None:
    """Return whether a project's pull request was open, closed or merged when it was last read."""
    watch = read(slug)
    return watch.seen.state if watch and watch.seen else None


def edit(slug: str, initial: Watch | None = None) -> AbstractContextManager[Watch]:
    return records.update(file(slug), Watch, initial)


def slugs() -> list[str]:
    return [name for name in files.names_in(paths.watches()) if file(name).exists()]


def active() -> Iterator[Watch]:
    for slug in slugs():
        with suppress(RelayError):  # `relay status` names a damaged one
            if (watch := read(slug)) and watch.active:
                yield watch


def start(new: Watch, fix: bool | None = None) -> None:
    """Watch from now, with a full read at once."""
    if (old := read(new.slug)) and old.url != new.url:
        file(new.slug).unlink()
    with edit(new.slug, new) as watch:
        watch.active, watch.next_read, watch.quiet_reads, watch.failures = True, 0, 0, 0
        watch.fix = watch.fix if fix is None else fix
    notify_watcher()


def stop(slug: str) -> bool:
    if not ((watch := read(slug)) and watch.active):
        return False
    with edit(slug) as watch:
        watch.active = False
    notify_watcher()
    return True


def set_hold(slug: str, why: str | None) -> None:
    if (known := read(slug)) and known.hold != why:
        with edit(slug) as watch:
            watch.hold = why
            if why and watch.seen:
                watch.seen.ready = False


def signal_file() -> Path:
    """Return the file that changes whenever the watcher should look at its list again."""
    return paths.watches() / ".changed"


def notify_watcher() -> None:
    files.write_text(signal_file(), "")


def process_lock() -> Path:
    return paths.lock_file("watcher")


def message_id(watch: Watch) -> str:
    """Return the id of the mail for the latest wake.

    It is the same after a crash between the mail and its record, so the mail is stored once.
    """
    return f"pr-{watch.slug[:60]}-{watch.number}-{watch.messages}"


def good_news(checks: str) -> str:
    """Return words for a pull request that is ready, given the state of its checks."""
    return "approved and green" if checks == "passed" else "approved, with no checks to wait for"


def summary(watch: Watch) -> str:
    """Return the pull request's state in a few words."""
    seen = watch.seen
    if seen is None:
        return "not read yet"
    if seen.state != "open":
        return seen.state
    if watch.hold:
        return f"hold: {watch.hold}"
    if seen.attention:
        return "needs attention"
    if seen.ready:
        return "ready to merge"
    words = {"pending": "checks running", "passed": "checks passed", "failed": "checks failed"}
    checks = seen.awaited or words.get(seen.checks)
    return ", ".join(filter(None, (checks, "approved" if seen.approved else "awaiting review")))
