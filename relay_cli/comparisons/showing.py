"""Before and after, side by side, as Markdown. No I/O."""

import html
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from relay_cli import credentials
from relay_cli.comparisons.model import SideResult

SHOWN_CHARACTERS, ALL_CHARACTERS = 500, 10_000


def side_by_side(columns: Mapping[str, SideResult], uploaded: Mapping[str, str]) -> str:
    """Return a table with a column for each outcome. `uploaded` has the addresses of pictures, by their names."""
    rows = [
        [f"{name}: {outcome.ending}" for name, outcome in columns.items()],
        ["---"] * len(columns),
        [_cell(outcome, uploaded) for outcome in columns.values()],
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def within_limit(tables: Sequence[str]) -> list[str]:
    """Return as many as leave room for the rest of a pull request's description."""
    kept = [table for table, size in zip(tables, accumulate(map(len, tables)), strict=True) if size <= ALL_CHARACTERS]
    left_out = len(tables) - len(kept)
    return [*kept, f"The output of {left_out} more is on Relay's page."] if left_out else kept


def _cell(outcome: SideResult, uploaded: Mapping[str, str]) -> str:
    if outcome.picture and (address := uploaded.get(Path(outcome.picture).name)):
        return f"![Screenshot]({address})"
    whole = credentials.hide(outcome.output).strip()
    if len(whole) > SHOWN_CHARACTERS:
        whole = f"{whole[:SHOWN_CHARACTERS]}…" if outcome.status else f"…{whole[-SHOWN_CHARACTERS:]}"
    return f"<pre>{'<br>'.join(map(_inert, whole.splitlines()))}</pre>" if whole else "no output"


def _inert(line: str) -> str:
    """Markdown is still read inside a table's cell, so each of its signs becomes an entity."""
    return "".join(f"&#{ord(sign)};" if sign in "\\`*_[]|~$@#" else html.escape(sign, quote=False) for sign in line)
