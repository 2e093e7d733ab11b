"""Which check a project is running now. Cheap enough to read for every project in a list."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.projects.records import Project
from relay_cli.store import files, locks, paths
from relay_cli.store.clock import stamp
from relay_cli.text import Progress


@contextmanager
def alone(project: Project, report: Progress) -> Iterator[None]:
    """Wait until no other process is checking the project, and say so if one is."""
    with ExitStack() as held:
        try:
            held.enter_context(locks.locked(_lock(project), busy=RelayError("another check is running")))
        except RelayError:
            other = read(project) or {"run": "starting"}
            report(f"Waiting for another run of the checks to finish ({other['run']})")
            held.enter_context(locks.locked(_lock(project)))
        held.callback((paths.checks_under_way() / project.slug).unlink, missing_ok=True)
        yield


def begin(project: Project, command: str) -> None:
    """Within `alone`."""
    (paths.make_dir(paths.checks_under_way()) / project.slug).write_text(json.dumps({"run": command, "since": stamp()}))


def read(project: Project) -> dict[str, Any] | None:
    try:
        running: dict[str, Any] = json.loads((paths.checks_under_way() / project.slug).read_bytes())
    except (OSError, ValueError):  # there is none, or it is being written
        return None
    return running if locks.is_held(_lock(project)) else None


def slugs() -> list[str]:
    """The projects that may be running one."""
    return files.names_in(paths.checks_under_way())


def _lock(project: Project) -> Path:
    return project.dir / ".checks.lock"
