"""Text for people: lists and numbers in sentences, and other people's words made fit to show."""

import re
from collections.abc import Callable, Iterable, Sequence

Progress = Callable[[str], None]  # takes a line of progress for the user

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_CONTROLS = dict.fromkeys([*range(0x09), *range(0x0B, 0x20), 0x7F])


def silent(line: str) -> None:
    """The `Progress` for work that nobody is watching."""


def listed(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    """Write a length of time in its one fitting unit: "40 s", "12 min", "9 h" or "3 days"."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} s"


def dollars(amount: float) -> str:
    """Format money to the cent, or finer where that would show nothing."""
    return f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def plain(text: str) -> str:
    """Less a terminal's escapes and control characters."""
    if text.isascii() and "\x1b" not in text:  # many times quicker on a long log
        return text.translate(_CONTROLS)
    return re.sub(_ESCAPES, "", text)


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def quoted(text: str) -> str:
    """Every line is marked, so that none can pass for the words around it."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error about an unknown name."""
    choices = list(known)
    close = closest(word, choices)
    return f"did you mean {close}?" if close else f"choose from {', '.join(choices)}"


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), list(known), n=1)), None)
