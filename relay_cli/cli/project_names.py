"""Let each command that acts on a project take its name in the same two ways: as its first word, or after `-p`."""

from typing import Any

from relay_cli.projects import catalog

_FLAGS = ("-p", "--project")


def accept_either_way(command: Any) -> None:
    """Have a command, or each one of a group, move the name to where its own definition expects it."""
    for child in getattr(command, "commands", {}).values():
        accept_either_way(child)
    has_flag = any(_FLAGS[0] in param.opts for param in command.params)
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    if has_flag:
        command.options_metavar = "[OPTIONS] [SLUG]"
    if has_flag or (arguments and arguments[0].name in ("slug", "slugs")):
        parse, move = command.parse_args, _word_to_flag if has_flag else _flag_to_word
        command.parse_args = lambda ctx, args: parse(ctx, move(command, args))


def _word_to_flag(command: Any, args: list[str]) -> list[str]:
    places, counts = _places_of_words(command, args), [p.nargs for p in command.params if not p.opts[0].startswith("-")]
    if not places or any(arg.startswith(_FLAGS) for arg in _options(args)):
        return args
    slugs = catalog.slugs("active")
    if -1 in counts:  # it takes any number of words, so the first is a name only if a project has it
        first = args[places[0]]
        is_name = first in slugs or (len(args) - len(_options(args)) == 1 and any(s.startswith(first) for s in slugs))
        place = places[0] if is_name else None
    elif len(places) == sum(counts) + 1:
        place = places[-1] if args[places[-1]] in slugs and args[places[0]] not in slugs else places[0]
    else:
        place = None
    return args if place is None else [f"{_FLAGS[1]}={args[place]}", *args[:place], *args[place + 1 :]]


def _flag_to_word(command: Any, args: list[str]) -> list[str]:
    words = _places_of_words(command, args)
    for place, arg in enumerate(args[:-1]):
        if arg in _FLAGS and place not in words:
            return [args[place + 1], *args[:place], *args[place + 2 :]]
    return args


def _options(args: list[str]) -> list[str]:
    return [arg for arg in args if arg.startswith("-")]


def _places_of_words(command: Any, args: list[str]) -> list[int]:
    """Return where the arguments are that are neither an option nor an option's value."""
    options = (param for param in command.params if param.param_type_name == "option" and not param.is_flag)
    with_value = {*_FLAGS, *(flag for option in options for flag in option.opts)}
    places: list[int] = []
    is_value = False
    for place, arg in enumerate(args):
        if arg == "--" and not is_value:
            return [*places, *range(place + 1, len(args))]
        if not is_value and (arg == "-" or not arg.startswith("-")):
            places.append(place)
        is_value = not is_value and arg in with_value
    return places
