"""Let each command that acts on a project take its name in the same two ways: as its first word, or after `-p`."""

import re
from typing import Any

from relay_cli.projects import catalog

_FLAG = re.compile(r"-p(.*)|--project(?:=(.*))?")
# The commands whose first argument may name a project, though it is not called `slug`
_ALSO = ("attach", "stop", "cost", "runs", "send")


def accept_either_way(command: Any) -> None:
    """Have a command, or each one of a group, move the name to where its own definition expects it."""
    for child in getattr(command, "commands", {}).values():
        accept_either_way(child)
    has_flag = any("-p" in param.opts for param in command.params)
    first = next((param.name for param in _arguments(command)), None)
    if has_flag:
        command.options_metavar = "[OPTIONS] [SLUG]"
        _complete_first_word(command)
    if has_flag or first in ("slug", "slugs", "stack") or command.name in _ALSO:
        parse, move = command.parse_args, _word_to_flag if has_flag else _flag_to_word
        command.parse_args = lambda ctx, args: parse(ctx, move(command, args))


def _complete_first_word(command: Any) -> None:
    """Offer the names that `-p` completes for the first word too. Typer asks the first argument, if there is one."""
    flag = next(param for param in command.params if "-p" in param.opts)
    asked = next(iter(_arguments(command)), command)
    usual = asked.shell_complete

    def complete(ctx: Any, incomplete: str) -> list[Any]:
        is_first = not (ctx.params.get(flag.name) or ctx.params.get(asked.name))
        return [*usual(ctx, incomplete), *(flag.shell_complete(ctx, incomplete) if is_first else ())]

    asked.shell_complete = complete


def _word_to_flag(command: Any, args: list[str]) -> list[str]:
    words, options = _places(command, args)
    if not words or any(_FLAG.fullmatch(args[place]) for place in options):
        return args
    slugs, counts, place = catalog.slugs("active"), [param.nargs for param in _arguments(command)], words[0]
    if command.name == "compare":  # its other words are a command of the user's
        is_name = place == 0 and (args[0] in slugs or "--" in args)
    elif -1 not in counts:
        is_name = len(words) == sum(counts) + 1
        place = words[-1] if args[words[-1]] in slugs and args[place] not in slugs else place
    elif _arguments(command)[0].required or any(args[each].startswith("--explain") for each in options):
        is_name = place == 0 and len(words) > 1 and args[0] in slugs  # the other words are ids, or a reason
    else:
        is_name = len(words) == 1
    return ["-p", args[place], *args[:place], *args[place + 1 :]] if is_name else args


def _flag_to_word(command: Any, args: list[str]) -> list[str]:
    for place in _places(command, args)[1]:
        if flag := _FLAG.fullmatch(args[place]):
            if name := flag[1] or flag[2]:
                return [name, *args[:place], *args[place + 1 :]]
            if place + 1 < len(args):
                return [args[place + 1], *args[:place], *args[place + 2 :]]
    return args


def _arguments(command: Any) -> list[Any]:
    return [param for param in command.params if param.param_type_name == "argument"]


def _places(command: Any, args: list[str]) -> tuple[list[int], list[int]]:
    """Return where the plain words are, and where the options. An option's value is neither."""
    known = (param for param in command.params if param.param_type_name == "option" and not param.is_flag)
    with_value = {"-p", "--project", *(flag for option in known for flag in option.opts)}
    words: list[int] = []
    options: list[int] = []
    for place, arg in enumerate(args):
        if options and options[-1] == place - 1 and args[place - 1] in with_value:
            continue
        if arg == "--":
            return [*words, *range(place + 1, len(args))], options
        (options if arg.startswith("-") and arg != "-" else words).append(place)
    return words, options
