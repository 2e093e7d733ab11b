"""A linter's complaints, in a form that is the same wherever in its file each one moves. No I/O."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

_WORD = re.compile(r"[^\s:'\"`()\[\],]+")
_IN_LAST_FILE = re.compile(r"\s+\d+:\d+\s|[-+](?![-+ ]*$)")  # as ESLint lists them, or a line of a diff
_CODE_FRAME = re.compile(r"\s*(>?\s*\d*\s*[|│]|= )")


class Complaint(NamedTuple):
    path: str
    gist: str  # without numbers or the path
    line: str  # as it was printed


def read(output: str, paths: Collection[str], top: str, inner: str) -> list[Complaint]:
    """Take each line that names a tracked file. `top` is the checkout, and `inner` the check's folder within it."""
    found, path, before = [], "", ""
    for line in output.replace(f"{top}/", "").splitlines():
        is_arrow = line.lstrip().startswith("--> ")  # Ruff and rustc say where on the line after what
        named = None if _CODE_FRAME.match(line) else _named_file(line, paths, inner)
        if named:
            path, text = named[1], f"{before} {line.strip()}" if is_arrow else line
            found.append(Complaint(path, _gist(text.replace(named[0], "")), text.strip()))
        elif path and _IN_LAST_FILE.match(line):
            found.append(Complaint(path, _gist(line), f"{path}: {line.strip()}"))
        before = line
    return found


def of_diff(diff: str) -> list[Complaint]:
    """Each line that a formatter took out or put in. Here its spaces and numbers are what matters."""
    found, path = [], ""
    for line in diff.split("\n"):
        if line.startswith("+++ "):
            path = line[4:].rstrip("\t")
        elif line.startswith(("+", "-")) and not line.startswith("--- "):
            found.append(Complaint(path, line, f"{path}: {line}"))
    return found


def added(old: Sequence[Complaint], new: Sequence[Complaint], renamed: Mapping[str, str]) -> list[Complaint]:
    """The complaints that are new. `renamed` has each moved file's new path by its old one."""
    known = Counter((renamed.get(each.path, each.path), each.gist) for each in old)
    found = []
    for each in new:
        known[each.path, each.gist] -= 1
        if known[each.path, each.gist] < 0:
            found.append(each)
    return found


def _named_file(line: str, paths: Collection[str], folder: str) -> tuple[str, str] | None:
    """The first word that is a tracked file, with its path from the root. An echoed command has none."""
    if re.match(r"[>$+] |g?make\b", line):
        return None
    for word in _WORD.findall(line):
        for path in (
            posixpath.normpath(posixpath.join(folder, word)),
            word,
            word[2:] if word[:2] in ("a/", "b/") else "",
        ):
            if path in paths:
                return word, path
    return None


def _gist(text: str) -> str:
    return " ".join(re.sub(r"\d+", "#", text).split())
