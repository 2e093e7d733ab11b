"""Look for what was committed by mistake: temporary files, conflict markers, breakpoints and large binaries."""

import re
from collections.abc import Iterator
from pathlib import Path

from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.proof.observations import Leftover

BINARY_LIMIT = 1 << 20
_LEFTOVER_NAME = re.compile(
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


def scan(repo: Path, change: Change) -> list[Leftover]:
    found: list[Leftover] = []
    with trees.reader(repo) as read:
        for path, (old, new) in trees.differences(repo, change.base, change.tree).items():
            if new is None or _FIXTURE.search(path):
                continue
            if old is None and (folder := _MADE_FOLDER.match(path)):
                found.append(Leftover(path=folder[0], kind="folder"))
            elif old is None and _LEFTOVER_NAME.search(path):
                found.append(Leftover(path=path, kind="file"))
            else:
                found += _in_content(path, read(old), read(new))
    return list({(fact.path, fact.kind): fact for fact in found}.values())


def _in_content(path: str, old: bytes, new: bytes) -> Iterator[Leftover]:
    if b"\0" in new[:8000]:  # git's own test for a binary file
        if len(new) > BINARY_LIMIT >= len(old):
            yield Leftover(path=path, kind="binary")
        return
    known = set(old.splitlines())
    added = [(number, line) for number, line in enumerate(new.splitlines(), 1) if line not in known]
    if markers := [number for number, line in added if _CONFLICT.match(line)]:
        yield Leftover(path=path, kind="conflict marker", lines=markers[:5])
    for suffixes, pattern in _BREAKPOINT.items():
        if path.endswith(suffixes) and (stops := [number for number, line in added if pattern.match(line)]):
            yield Leftover(path=path, kind="breakpoint", lines=stops[:5])
