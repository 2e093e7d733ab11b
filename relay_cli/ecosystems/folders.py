"""Questions about folders that several ecosystems ask."""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path

from relay_cli.ecosystems.protocol import holds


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


def outermost(folders: Iterable[str]) -> list[str]:
    """The folders that lie in none of the others. The root is ""."""
    found: list[str] = []
    for folder in sorted(folders):
        if not any(holds(above, folder) for above in found):
            found.append(folder)
    return found


def text_of(path: Path) -> str:
    """A file's text, or nothing if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
