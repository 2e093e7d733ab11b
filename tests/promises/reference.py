"""The command reference, from the code."""

import inspect
from pathlib import Path

from tests.promises.surface import commands

FILE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

Generated from the code by `make promises`. `relay "TASK"` is short for `relay new "TASK"`, and bare `relay` for
`relay status`. `--json` prints only JSON on stdout. `RELAY_HOME` moves `~/.relay`, and `RELAY_DEBUG=1` shows tracebacks.
"""


def files():
    parts = [OPENING]
    for path, command in list(commands())[1:]:
        summary = " ".join(inspect.cleandoc(command.help or "").split("\n\n")[0].split())
        parts.append(f"{'#' * len(path.split())} {path}\n\n{summary}\n")
        if rows := [f"| {_name(param)} | {(param.help or '').replace('|', '/')} |" for param in command.params]:
            parts.append("\n".join(["| Takes | Meaning |", "|---|---|", *rows]) + "\n")
    return {FILE: "\n".join(parts)}


def _name(param):
    if param.param_type_name == "argument":
        name = (param.metavar or param.name.upper()).strip("[]")
        return f"`{name}`" if param.required else f"`[{name}]`"
    value = "" if param.is_flag else f" {param.metavar or 'VALUE'}"
    return ", ".join(f"`{flag}{value}`" for flag in (*param.opts, *param.secondary_opts))
