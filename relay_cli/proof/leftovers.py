"""Look for what was committed by mistake: stray files, conflict markers, breakpoints and large binaries."""

import re
from collections.abc import Iterator
from pathlib import Path

from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.proof.model import Doubt, doubt_id

BINARY_LIMIT = 1 << 20
_STRAY = re.compile(
    r"(\.(orig|rej|bak|swp|swo|tmp|pyc|log|pid)|~|_(BACKUP|BASE|LOCAL|REMOTE)_\d+\.\w+)$"
    r"|(^|/)(\.DS_Store|Thumbs\.db|nohup\.out|\.coverage|core\.\d+|#[^/]*#)$"
)
_MADE_FOLDER = re.compile(r"(^|.*/)(node_modules|__pycache__|\.pytest_cache|\.mypy_cache|\.venv)/")
_FIXTURE = re.compile(r"(^|/)(_*fixtures?_*|testdata|test[-_]data|__snapshots__)/")
_CONFLICT = re.compile(rb"(<{7}|>{7})( |$)")
_BREAKPOINT = {
    (".py",): re.compile(rb"\s*(import i?pdb; ?)?(breakpoint|i?pdb\.set_trace)\(\)"),
    (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"): re.compile(rb"\s*debugger;?\s*$"),
}


def scan(repo: Path, change: Change) -> list[Doubt]:
    found: dict[str, Doubt] = {}
    for path, (old, new) in trees.differences(repo, change.base, change.tree).items():
        if new is None or _FIXTURE.search(path):
            continue
        if old is None and (folder := _MADE_FOLDER.match(path)):
            doubts = [_doubt(folder[0], "A tool made this folder.", "Take it out of the commit, and ignore it")]
        elif old is None and _STRAY.search(path):
            doubts = [_doubt(path, "This looks like a leftover file.", "Take it out of the commit")]
        else:
            doubts = list(_in_content(path, trees.read(repo, old), trees.read(repo, new)))
        found |= {doubt.id: doubt for doubt in doubts}
    return list(found.values())


def _in_content(path: str, old: bytes, new: bytes) -> Iterator[Doubt]:
    if b"\0" in new[:8000]:  # git's own test for a binary file
        if len(new) > BINARY_LIMIT >= len(old):
            yield _doubt(
                path, "This binary file is over 1 MB, and would stay in the history.", "Take it out, or use LFS"
            )
        return
    known = set(old.splitlines())
    added = [(number, line) for number, line in enumerate(new.splitlines(), 1) if line not in known]
    if markers := [number for number, line in added if _CONFLICT.match(line)]:
        yield _doubt(path, "A conflict marker is still here.", "Finish resolving the conflict", markers)
    for suffixes, pattern in _BREAKPOINT.items():
        if path.endswith(suffixes) and (stops := [number for number, line in added if pattern.match(line)]):
            yield _doubt(path, "A breakpoint is still here.", "Take it out", stops)


def _doubt(path: str, text: str, remedy: str, numbers: list[int] | None = None) -> Doubt:
    lines = [(number, number) for number in (numbers or [])[:5]]
    return Doubt(id=doubt_id("leftover", path, text), kind="leftover", text=text, remedy=remedy, path=path, lines=lines)
