"""Where in a diff GitHub accepts a comment. One anchor outside it would fail the whole review. No I/O."""

import codecs
import os
import re
from dataclasses import dataclass, field
from typing import Any

from relay_cli.reviews.records import Remark

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass
class FileDiff:
    path: str
    hunks: list[dict[str, range]] = field(default_factory=list)  # each hunk's lines, by side


def index(patch: str) -> dict[str, FileDiff]:
    """Return each changed file by its name, and a renamed one by its old name too."""
    files: dict[str, FileDiff] = {}
    old, current = "", None
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            old, current = "", None
        elif line.startswith("rename from "):
            old = _unquoted(line.removeprefix("rename from "))
        elif line.startswith("rename to "):  # with no other change, nothing follows
            files.setdefault(old, FileDiff(_unquoted(line.removeprefix("rename to "))))
        elif current is None and line.startswith("--- "):  # inside a hunk, this would be a deleted line
            old = _path(line)
        elif current is None and line.startswith("+++ "):
            path = _path(line) or old
            renamed = files.get(old)
            current = files[path] = renamed if renamed and renamed.path == path else FileDiff(path)
        elif current and (hunk := _HUNK.match(line)):
            left, left_count, right, right_count = (int(number or 1) for number in hunk.groups())
            current.hunks.append({"LEFT": range(left, left + left_count), "RIGHT": range(right, right + right_count)})
    return files


def place(remark: Remark, files: dict[str, FileDiff]) -> dict[str, Any] | None:
    """Return the anchor as the API takes it, or None. A range is cut to the hunk that holds its last line."""
    file = files.get(remark.path or "")
    lines = next((hunk[remark.side] for hunk in file.hunks if remark.line in hunk[remark.side]), None) if file else None
    if not (file and lines and remark.line):
        return None
    anchor = {"path": file.path, "line": remark.line, "side": remark.side}
    if remark.start_line and remark.start_line < remark.line:
        if remark.start_line < lines.start and "```suggestion" in remark.body:
            return None  # applied to fewer lines than it was written for, it would break the code
        if (start := max(remark.start_line, lines.start)) < remark.line:
            anchor |= {"start_line": start, "start_side": remark.side}
    return anchor


def follow(line: int, file: FileDiff | None) -> int | None:
    """Return a line's number after a diff made without context; None if the diff changed that line."""
    shift = 0
    for hunk in file.hunks if file else ():
        if line in hunk["LEFT"]:
            return None
        if hunk["LEFT"].start < line:  # an insertion is numbered by the line that it comes after
            shift += len(hunk["RIGHT"]) - len(hunk["LEFT"])
    return line + shift


def _path(header: str) -> str:
    """Return the path in a diff's header. Git puts a tab after a name with a space."""
    name = _unquoted(header[4:].removesuffix("\t"))
    return "" if name == "/dev/null" else name[2:]


def _unquoted(name: str) -> str:
    """Undo the C-style quoting that git gives an odd name."""
    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0]) if name.startswith('"') else name
