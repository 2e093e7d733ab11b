"""The guard's rule during a review: someone else's checkout is read, never run or edited.

Like the rest of the guard, it stops a careless agent, and imports next to nothing.
"""

from __future__ import annotations

import os

from relay_cli.sessions import shell

REASON = (
    "The pull request's checkout is untrusted, so during a review only programs that read may touch it (cat, grep, "
    "rg, ls, find, sed -n, git log/show/diff/grep). Judge the code by reading it, and say what you could not verify."
)
_READERS = (
    "cat cd cut diff echo file find grep head ls nl printf pwd relay rg sed sort stat tail test tr tree true uniq wc"
)
_GIT_READERS = "blame cat-file diff grep log ls-files ls-tree rev-list rev-parse show status"
_WRITING_OPTIONS = {"find": ("-exec", "-ok", "-delete", "-fprint"), "sed": ("-i", "--in-place"), "rg": ("--pre",)}
_EDITING_TOOLS = ("edit", "write", "create", "patch")


def refusal(tool: str, arguments: dict[str, object], cwd: str, checkout: str) -> str | None:
    if tool != "Bash":
        targets = [str(arguments.get(key, "")) for key in ("file_path", "path", "notebook_path")]
        patched = f"File: {checkout}" in str(arguments.get("command") or arguments.get("input") or "")
        edits = any(word in tool.lower() for word in _EDITING_TOOLS)
        return REASON if edits and (patched or any(_is_inside(path, cwd, checkout) for path in targets)) else None
    line = str(arguments["command"])
    steps = shell.commands(line, str(arguments.get("workdir") or cwd))
    if any(f"{arrow}{gap}{checkout}" in line for arrow in (">", ">'", '>"') for gap in ("", " ")):
        return REASON
    for step in steps:
        words = [word.rpartition("=")[2] for word in step.words]
        touches = _is_inside(".", step.cwd, checkout) or any(_is_inside(word, step.cwd, checkout) for word in words)
        if touches and not _only_reads(step):
            return REASON
    return None


def _only_reads(step: shell.Command) -> bool:
    if "/" in step.words[0]:
        return False
    if step.program == "git":
        words = shell.options(step.words[1:], "-C -c --git-dir --work-tree", leading=True)[1]
        return bool(words) and words[0] in _GIT_READERS.split()
    writes = any(word.startswith(_WRITING_OPTIONS.get(step.program, ())) for word in step.words[1:])
    return step.program in _READERS.split() and not writes


def _is_inside(path: str, cwd: str, checkout: str) -> bool:
    return bool(path) and (os.path.normpath(os.path.join(cwd, path)) + "/").startswith(checkout + "/")
