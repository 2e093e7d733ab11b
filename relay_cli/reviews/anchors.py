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
    """Each changed file, under its name; a renamed one under its old name too."""
    files: dict[str, FileDiff] = {}
    old, current = "", None
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            old, current = "", None
        elif current is None and line.startswith("--- "):  # inside a hunk, this would be a deleted line
            old = _path(line)
        elif current is None and line.startswith("+++ "):
            current = FileDiff(_path(line) or old)
            files[current.path] = current
            files.setdefault(old, current)
        elif current and (hunk := _HUNK.match(line)):
            left, left_count, right, right_count = (int(number or 1) for number in hunk.groups())
            current.hunks.append({"LEFT": range(left, left + left_count), "RIGHT": range(right, right + right_count)})
    files.pop("", None)
    return files


def place(remark: Remark, files: dict[str, FileDiff]) -> dict[str, Any] | None:
    """The anchor as the API takes it, or None. A range is cut to the hunk that holds its last line."""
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
    """A line's number after a diff made without context; None if the diff changed that line."""
    shift = 0
    for hunk in file.hunks if file else ():
        if line in hunk["LEFT"]:
            return None
        if hunk["LEFT"].start < line:  # an insertion is numbered by the line that it comes after
            shift += len(hunk["RIGHT"]) - len(hunk["LEFT"])
    return line + shift


def _path(header: str) -> str:
    """Git quotes an odd name as C would, and puts a tab after one with a space."""
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):
        name = os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
    return "" if name == "/dev/null" else name[2:]
