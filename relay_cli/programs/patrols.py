"""Which programs are patrolled, and what their leads were last woken for, in `run/patrol/<slug>.json`."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.programs.view_model import PatrolView
from relay_cli.projects import watches
from relay_cli.store import locks, paths, records

WAKE = "patrol-"  # begins the id of each message that wakes a lead


class Patrol(Record):
    active: bool = False
    woken_for: list[str] = Field(default_factory=list)
    remind_at: float | None = None
    wakes: int = 0
    told_person: list[str] = Field(default_factory=list)
    error: str | None = None


def read(slug: str) -> Patrol:
    return records.read(_file(slug), Patrol) or Patrol()


def edit(slug: str) -> AbstractContextManager[Patrol]:
    return records.update(_file(slug), Patrol, Patrol())


def start(slug: str) -> None:
    with edit(slug) as patrol:
        patrol.active = True
    watches.notify_watcher()


def stop(slug: str) -> None:
    with edit(slug) as patrol:
        patrol.active, patrol.woken_for = False, []
        withdraw_wake(slug)
    watches.notify_watcher()


def withdraw_wake(slug: str) -> None:
    """Withdraw the patrol's last reminder, so that reminders neither pile up nor outlive their reasons."""
    for message in mailbox.waiting(slug):
        if message["id"].startswith(WAKE):
            mailbox.withdraw(slug, message["id"], mailbox.RELAY)


def active() -> list[str]:
    found = []
    for path in sorted(paths.patrols().glob("*.json")):
        with suppress(RelayError):  # `relay program status` names a damaged one
            found += [path.stem] * read(path.stem).active
    return found


def view(slug: str) -> PatrolView:
    patrol = read(slug)
    is_running = patrol.active and locks.is_held(watches.process_lock())
    return {"active": patrol.active, "running": is_running, "wakes": patrol.wakes, "error": patrol.error}


def _file(slug: str) -> Path:
    return paths.patrols() / f"{slug}.json"
