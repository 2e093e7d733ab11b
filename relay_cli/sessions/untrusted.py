"""The guard's rule during a review: someone else's checkout is read, never run or edited.

Like the rest of the guard, it stops a careless agent, and imports next to nothing.
"""

from __future__ import annotations

import os
import re

from relay_cli.sessions import shell

REASON = (
    "The pull request's checkout is untrusted, so during a review only programs that read may touch it (cat, grep, "
    "rg, ls, find, sed -n, git log/show/diff/grep). Judge the code by reading it, and say what you could not verify."
)
_READERS = (
    "cat cd cut diff echo file find grep head ls nl printf pwd relay rg sed sort stat tail test tr tree true uniq wc"
)
_GIT_READERS = "blame cat-file diff grep log ls-files ls-tree rev-list rev-parse show status"
_WRITING_OPTIONS = {
    "find": "-(exec|ok|delete|fprint|fls)",
    "git": "--output|-O|--open-files",
    "rg": "--pre(=|$)",
    "sed": "-[a-zA-Z]*i|--in-place",
    "sort": "-[a-zA-Z]*o|--output",
}
_QUOTED_OR_REDIRECT = r"""'[^']*'|"[^"]*"|>[>|]?\s*('[^']*'|"[^"]*"|[^\s;&|<>()]+)"""
_EDITING_TOOLS = ("edit", "write", "create", "patch")


def refusal(tool: str, arguments: dict[str, object], cwd: str, checkout: str) -> str | None:
    if tool != "Bash":
        targets = [str(arguments.get(key, "")) for key in ("file_path", "path", "notebook_path")]
        patched = f"File: {checkout}" in str(arguments.get("command") or arguments.get("input") or "")
        edits = any(word in tool.lower() for word in _EDITING_TOOLS)
        return REASON if edits and (patched or any(_is_inside(path, cwd, checkout) for path in targets)) else None
    line = str(arguments["command"])
    steps = shell.commands(line, str(arguments.get("workdir") or cwd))
    targets = [target.strip("'\"") for target in re.findall(_QUOTED_OR_REDIRECT, line)]
    if any(_is_inside(target, step.cwd, checkout) for target in targets for step in steps):
        return REASON
    # The whole line is judged, since a pipe or a variable carries a file from one command to the next.
    named = any(_is_inside(word, step.cwd, checkout) for step in steps for word in (".", *step.words))
    named = named or bool(re.search(re.escape(checkout) + r"(?![\w-])", line))
    return REASON if named and not all(map(_only_reads, steps)) else None


def _only_reads(step: shell.Command) -> bool:
    writing = _WRITING_OPTIONS.get(step.program)
    if "/" in step.words[0] or (writing and any(re.match(writing, word) for word in step.words[1:])):
        return False
    if step.program == "git":
        words = shell.options(step.words[1:], "-C -c --git-dir --work-tree", leading=True)[1]
        return bool(words) and words[0] in _GIT_READERS.split()
    return step.program in _READERS.split()


def _is_inside(path: str, cwd: str, checkout: str) -> bool:
    return bool(path) and (os.path.normpath(os.path.join(cwd, path)) + "/").startswith(checkout + "/")
