"""Printing. What users, agents and GitHub wrote stays text: never markup or terminal escapes."""

import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relay_cli.text import plain, span

if TYPE_CHECKING:
    from rich.console import RenderableType

JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Cell = str | tuple[str, str]  # text, or text and its style


def printable(text: str) -> str:
    return plain(text).encode(errors="replace").decode()


def say(text: str = "") -> None:
    """Print a command's result on stdout."""
    print(printable(text), flush=True)


def notice(text: str) -> None:
    """Print progress or a warning on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def emit_json(data: Any) -> None:
    print(json.dumps(data, indent=2 if sys.stdout.isatty() else None, check_circular=False), flush=True)


def emit(data: Any, words: str, as_json: bool) -> None:
    """Print a command's result as JSON, or else in words."""
    emit_json(data) if as_json else say(words)


def table(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        grid.add_column(column, overflow="fold")
    for row in rows:
        cells = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        grid.add_row(*(Text(printable(text), style) for text, style in cells))
    draw(grid)


def draw(*parts: "RenderableType") -> None:
    from rich.console import Console

    for part in parts:
        if sys.stdout.isatty():
            Console().print(part)
        else:  # a pipe has no width to fold at
            lines = Console(width=10_000).render_lines(part, pad=False)
            print("\n".join("".join(segment.text for segment in line).rstrip() for line in lines))


def local_time(stamp: str) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except ValueError:
        return stamp


def age(stamp: str) -> str:
    """Return how long ago that was: "40 s", or "12 min"."""
    return span(time.time() - datetime.fromisoformat(stamp).timestamp())


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def keep_showing(show: Callable[[], None], redraws: bool) -> None:
    """Print what `show` does, and again whenever that changes, until Ctrl-C. A terminal is redrawn in place."""
    last = None
    with suppress(KeyboardInterrupt):
        while True:
            with redirect_stdout(_Capture()) as shown:
                show()
            if shown.getvalue() != last:
                last = shown.getvalue()
                print("\x1b[H\x1b[2J" * (redraws and sys.stdout.isatty()) + last, end="", flush=True)
            time.sleep(1)


class _Capture(io.StringIO):
    """Takes the place of stdout, and keeps its colours."""

    def isatty(self) -> bool:
        return os.isatty(1)
