"""A limit on how many of some projects may have a pull request open."""

from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.mail import mailbox
from relay_cli.store import paths, records


class Slots(Record):
    limit: int = 3
    holders: list[str] = Field(default_factory=list)
    waiting: list[str] = Field(default_factory=list)
    grants: int = 0


def read(name: str) -> Slots:
    return records.read(_file(name), Slots) or Slots()


def take(name: str, slug: str, regardless: bool = False) -> bool:
    """Take a slot and return True, or else join the queue. `regardless` is for a pull request that is already open."""
    with _edit(name) as pool:
        if slug not in pool.holders and (regardless or len(pool.holders) < pool.limit):
            pool.holders.append(slug)
        has_one = slug in pool.holders
        pool.waiting = [other for other in dict.fromkeys([*pool.waiting, slug]) if other != slug or not has_one]
    return has_one


def release(name: str, slug: str) -> None:
    with _edit(name) as pool:
        pool.holders = [other for other in pool.holders if other != slug]
        pool.waiting = [other for other in pool.waiting if other != slug]
        _grant(pool)


def set_limit(name: str, limit: int) -> None:
    with _edit(name) as pool:
        pool.limit = limit
        _grant(pool)


def _grant(pool: Slots) -> None:
    """Give the free slots to the projects that have waited longest.

    The slot is handed over and not merely offered, so that nobody is woken to find it gone.
    """
    while pool.waiting and len(pool.holders) < pool.limit:
        pool.holders.append(slug := pool.waiting.pop(0))
        pool.grants += 1
        mailbox.post(
            slug, mailbox.RELAY, "A slot for your pull request is free. Run: relay pr open", f"slot-{pool.grants}"
        )


def _edit(name: str) -> AbstractContextManager[Slots]:
    return records.update(_file(name), Slots, Slots())


def _file(name: str) -> Path:
    return paths.pools() / f"{name}.json"
