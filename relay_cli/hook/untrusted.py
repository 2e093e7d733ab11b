"""The guard's rule during a review: someone else's checkout is read, never run or edited.

Like the rest of the guard, it stops a careless agent, and imports next to nothing.
"""

from __future__ import annotations

import re

from relay_cli.hook import readers, shell

REASON = (
    "The pull request's checkout is untrusted, so during a review only programs that read may touch it (such as cat, "
    "rg, find, jq, sed -n, git log/show/diff). Judge the code by reading it, and say what you could not verify."
)
_WRITE_THEIR_OPERANDS = (">", "tee", "mkdir")
_TEMPORARY = r"\$(\{?TMPDIR|\(mktemp)"
_EDITING_TOOLS = ("edit", "write", "create", "patch")


def refusal(tool: str, arguments: dict[str, object], cwd: str, checkout: str) -> str | None:
    if tool != "Bash":
        targets = [str(arguments.get(key, "")) for key in ("file_path", "path", "notebook_path")]
        patched = f"File: {checkout}" in str(arguments.get("command") or arguments.get("input") or "")
        edits = any(word in tool.lower() for word in _EDITING_TOOLS)
        return REASON if edits and (patched or any(_is_inside(path, cwd, checkout) for path in targets)) else None
    line = str(arguments["command"])
    steps = shell.commands(line, str(arguments.get("workdir") or cwd))
    # The whole line is judged, since a pipe or a variable carries a file from one command to the next.
    named = any(_is_inside(word, step.cwd, checkout) for step in steps for word in (".", *step.words))
    named = named or bool(re.search(re.escape(checkout) + r"(?![\w-])", line))
    return REASON if named and not all(_is_harmless(step, checkout) for step in steps) else None


def _is_harmless(step: shell.ShellCommand, checkout: str) -> bool:
    if step.words[0] not in _WRITE_THEIR_OPERANDS:
        return readers.only_reads(step)
    targets = [target for target in shell.options(step.words[1:], "")[1] if not re.match(_TEMPORARY, target)]
    is_unknown = "xargs" in step.through or any(target.startswith(("$", "`")) for target in targets)
    return not (is_unknown or any(_is_inside(target, step.cwd, checkout) for target in targets))


def _is_inside(path: str, cwd: str, checkout: str) -> bool:
    return bool(path) and (shell.enter(cwd, path) + "/").startswith(checkout + "/")
