"""What a project's headless agent is doing: a log of its steps, and a lock that tells whether it still runs."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from relay_cli.projects.records import Project
from relay_cli.sessions import registry
from relay_cli.store import locks, logs, paths
from relay_cli.text import one_line, plain

FILE = "activity.jsonl"
_TAIL = 8192  # bytes, which is more than the longest entry


@contextmanager
def recording(project: Project, phase: str) -> Iterator[Callable[[str, str, str], None]]:
    """Mark the project as at work for the block. Yields a function that takes a step's agent, kind and text."""

    def note(agent: str, kind: str, text: str) -> None:
        entry = {"phase": phase, "agent": agent, "kind": kind, "text": one_line(plain(text[:2000]), 200)}
        logs.append(project.dir / FILE, {**entry, "at": time.time()}, durable=False)

    lock = paths.activity() / f"{project.slug}.{os.urandom(4).hex()}"  # one each, since a run may start another
    with locks.locked(lock):
        try:
            yield note
        finally:
            lock.unlink(missing_ok=True)


def busy() -> set[str]:
    """Return the slugs of the projects that have a headless run."""
    return {lock.stem for lock in paths.activity().glob("*") if locks.is_held(lock)}


def latest(project: Project) -> dict[str, Any] | None:
    entries = logs.read_end(project.dir / FILE, _TAIL)
    return entries[-1] if entries else None


def follow(project: Project) -> Iterator[dict[str, Any]]:
    """Yield the timeline and the agents' steps, then each new entry until nothing works on the project."""
    offsets = {"events.jsonl": 0, FILE: 0}
    while True:
        is_live, news = registry.is_live(project.slug) or project.slug in busy(), []
        for name, offset in offsets.items():
            entries, offsets[name] = logs.read_from(project.dir / name, offset)
            news += [{"event": "activity", **entry} for entry in entries]
        yield from sorted(news, key=lambda entry: (entry["time"], entry.get("at", 0)))
        if not is_live:
            return
        time.sleep(0.2)
