"""Which programs are patrolled, and what their leads were last woken for, in `run/patrol/<slug>.json`."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.projects import watches
from relay_cli.store import locks, paths, records
from relay_cli.store.clock import stamp


class Patrol(Record):
    active: bool = False
    rung_for: list[str] = Field(default_factory=list)
    rung_at: float = 0
    remind_at: float | None = None
    rings: int = 0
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
        patrol.active, patrol.rung_for = False, []
        withdraw_wake(slug, patrol)
    watches.notify_watcher()


def withdraw_wake(slug: str, patrol: Patrol) -> None:
    """Withdraw the patrol's last reminder, so that reminders neither pile up nor outlive their reasons."""
    mailbox.withdraw(slug, f"patrol-{patrol.rings}", mailbox.RELAY)


def active() -> list[str]:
    found = []
    for path in sorted(_file("x").parent.glob("*.json")):
        with suppress(RelayError):  # `relay program status` names a damaged one
            found += [path.stem] * read(path.stem).active
    return found


def view(slug: str) -> dict[str, Any]:
    patrol = read(slug)
    return {
        **patrol.model_dump(include={"active", "rings", "error"}),
        "running": patrol.active and locks.is_held(watches.process_lock()),
        "last_ring": stamp(patrol.rung_at) if patrol.rings else None,
    }


def _file(slug: str) -> Path:
    return paths.home() / "run" / "patrol" / f"{slug}.json"
