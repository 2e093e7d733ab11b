"""One file of a change, as coloured lines with their findings and doubts in place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from relay_cli.git.run import attempt, git
from relay_cli.text import plain
from relay_cli.ui import evidence
from relay_cli.ui.evidence import LineEvidence

COLOURED_LIMIT = 300_000  # bytes; colouring more takes seconds
COLOURED_LINE = 2000  # characters

View = Mapping[str, Any]


@dataclass
class DiffLine:
    kind: str  # added, removed, same or gap
    old: int | None
    new: int | None
    code: Markup
    is_untested: bool = False
    evidence: LineEvidence | None = None
    notes: list[tuple[str, str, str]] = field(default_factory=list)  # each a state, a label and a text


def lines(repo: Path, old: str, new: str, path: str, change: View) -> list[DiffLine]:
    """`old` and `new` are trees, and `change` is the project's view from `details`."""
    old_path = next(file.get("renamed_from", path) for file in change["files"] if file["path"] == path)
    found = [DiffLine(*row) for row in _rows(repo, old, new, old_path, path)]
    by_number = {line.new: line for line in found if line.new}
    if change["proof"] and path not in change["uncommitted"]:  # the proof's numbers are those of the commit
        for number, seen in evidence.of_file(change["proof"], path).items():
            if number in by_number:
                by_number[number].evidence = seen
    for finding in (change["review"] or {}).get("findings", ()):
        if finding["path"] == path and finding["status"] == "open" and found:
            label = f"{finding['id']} {finding['severity']}" + (
                "" if finding["line"] in (None, *by_number) else f", line {finding['line']}"
            )
            by_number.get(finding["line"], found[0]).notes.append((finding["severity"], label, finding["summary"]))
    for doubt in change["proof"]["doubts"] if change["proof"] else ():
        marked = _within(by_number, doubt["lines"]) if doubt["path"] == path else []
        for line in marked:
            line.is_untested = True
        if marked:
            given = f" Explained: {doubt['explanation']['reason']}" if doubt["explanation"] else ""
            marked[-1].notes.append(("explained" if given else "open", doubt["id"], doubt["text"] + given))
    return found


def _within(by_number: Mapping[int, DiffLine], spans: Sequence[Sequence[int]]) -> list[DiffLine]:
    return [by_number[number] for first, last in spans for number in range(first, last + 1) if number in by_number]


@lru_cache(maxsize=200)  # a live page is drawn again at every event
def _rows(repo: Path, old: str, new: str, old_path: str, path: str) -> list[tuple[str, int | None, int | None, Markup]]:
    sides = (f"{old}:{old_path}", f"{new}:{path}")
    if old_path == path:
        patch = git(repo, "diff-tree", "-r", "-p", "--no-renames", old, new, "--", f":(literal){path}")
    else:
        patch = git(repo, "diff-tree", "-r", "-p", "-M", old, new, "--", f":(literal){old_path}", f":(literal){path}")
    return list(_parse(patch, *(_coloured(path, attempt(repo, "cat-file", "blob", side).data) for side in sides)))


def _parse(
    patch: str, before: list[Markup], after: list[Markup]
) -> Iterator[tuple[str, int | None, int | None, Markup]]:
    def code(side: list[Markup], number: int, row: str) -> Markup:
        return side[number - 1] if number <= len(side) and len(row) < COLOURED_LINE else escape(plain(row[1:]))

    old = new = None
    for row in patch.encode(errors="replace").decode().split("\n"):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
            old, new = int(header[1]), int(header[2])
            yield "gap", None, None, escape(plain(row))
        elif old is not None and new is not None and row[:1] in ("+", "-", " "):
            in_old, in_new = row[0] != "+", row[0] != "-"
            kind = "same" if in_old and in_new else "added" if in_new else "removed"
            yield (
                kind,
                old if in_old else None,
                new if in_new else None,
                code(after, new, row) if in_new else code(before, old, row),
            )
            old, new = old + in_old, new + in_new


def _coloured(path: str, data: bytes) -> list[Markup]:
    """A file's lines as HTML, or none if it cannot be coloured."""
    from pygments import formatters, highlight, lexers, util  # type: ignore[import-untyped]

    text = plain(data.decode(errors="replace"))
    try:
        lexer = lexers.get_lexer_for_filename(path, stripnl=False)
    except util.ClassNotFound:
        return []
    if len(data) > COLOURED_LIMIT or text.count("\n") != data.count(b"\n"):
        return []
    return [Markup(line) for line in highlight(text, lexer, formatters.HtmlFormatter(nowrap=True)).split("\n")]
