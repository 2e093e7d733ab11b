"""Questions about folders that several ecosystems ask."""

import os
import posixpath
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.protocol import CheckRun


def matching(patterns: Sequence[str], folders: Iterable[str]) -> list[str]:
    """The folders that a workspace's patterns name, such as `packages/*`, less those that a `!pattern` names."""
    if not patterns:
        return []
    from pathspec import GitIgnoreSpec

    def matches(pattern: str, folder: str) -> bool:
        # A gitignore pattern takes in everything below a match too, so match a file name that no folder has.
        try:
            return GitIgnoreSpec.from_lines([f"/{posixpath.normpath(pattern)}/\0"]).match_file(f"{folder}/\0")
        except ValueError:
            return False

    return sorted(
        folder
        for folder in folders
        if any(matches(pattern, folder) for pattern in patterns if not pattern.startswith("!"))
        and not any(matches(pattern[1:], folder) for pattern in patterns if pattern.startswith("!"))
    )


def text_of(path: Path) -> str:
    """A file's text, or nothing if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def is_in_checkout(run: CheckRun, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(run.checkout.resolve())


def is_stale_copy(run: CheckRun, folder: Path) -> bool:
    """Whether this is another checkout's copy of a folder that the change touches."""
    if is_in_checkout(run, folder):
        return False
    real = Path(os.path.realpath(folder))
    inside = [real.relative_to(other) for other in map(Path.resolve, run.other_checkouts) if real.is_relative_to(other)]
    return any(Path(path).is_relative_to(place) for place in inside for path in run.changed)


def wrap_program(run: CheckRun, name: str, script: str) -> CheckRun:
    """Put a shell script in front of a program on the PATH. It finds that in $program, and the reports in $reports."""
    path = run.env.get("PATH", os.defpath)
    if not (program := shutil.which(name, path=path)):
        return run
    wrapper = run.reports / f"{name}-wrapper" / name
    wrapper.parent.mkdir(exist_ok=True)
    # A version manager's launcher may look the program up again, and must not find the wrapper for ever.
    again = f'[ "$RELAY_WRAPPED" = $$ ] && PATH={shlex.quote(path)} exec "$program" "$@"\nexport RELAY_WRAPPED=$$'
    places = f"program={shlex.quote(program)} reports={shlex.quote(str(run.reports))}"
    wrapper.write_text(f'#!/bin/sh\n{places}\n{again}\n{script}\nexec "$program" "$@"\n')
    wrapper.chmod(0o755)
    return replace(run, env={**run.env, "PATH": f"{wrapper.parent}{os.pathsep}{path}"})
