"""Tell where a path lies: in the checkout under test, or in another."""

import os
from pathlib import Path

from relay_cli.runners.protocol import CheckRun


def from_root(checkout: Path, path: Path) -> str:
    """A file's path from the repository's root, or nothing if the checkout has no such file."""
    real, root = Path(os.path.realpath(path.parent), path.name), checkout.resolve()
    return str(real.relative_to(root)) if real.is_relative_to(root) and os.path.isfile(real) else ""


def is_written_since(report: Path, mark: Path) -> bool:
    """Whether a report is of this run, which made `mark` first. A program can set a file's mtime, but not its ctime."""
    return report.is_file() and report.stat().st_ctime_ns >= mark.stat().st_ctime_ns


def is_in_checkout(run: CheckRun, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(run.checkout.resolve())


def is_stale_copy(run: CheckRun, folder: Path) -> bool:
    """Whether this is another checkout's copy of a folder that the change touches."""
    if is_in_checkout(run, folder):
        return False
    real = Path(os.path.realpath(folder))
    inside = [real.relative_to(other) for other in map(Path.resolve, run.other_checkouts) if real.is_relative_to(other)]
    return any(Path(path).is_relative_to(place) for place in inside for path in run.changed)
