"""Show a proof in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.table import Table
from rich.text import Text

from relay_cli.cli.output import draw, notice, printable
from relay_cli.proof.model import PERSONS_KINDS, Doubt
from relay_cli.proof.verdict import PLACES_SHOWN, Verdict
from relay_cli.text import Progress, listed, plain

_CRITERIA = {"proved": ("✓", "green"), "passed": ("✓", "green"), "failed": ("✗", "red")}


@contextmanager
def progress() -> Iterator[Progress]:
    """At a terminal, each step of the experiments takes the place of the last."""
    steps = ("Making a clean", "Running the ", "Breaking ")
    is_shown = False

    def report(line: str) -> None:
        nonlocal is_shown
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr)
        if is_shown := sys.stderr.isatty() and line.startswith(steps):
            print(f"\x1b[2m{plain(line)[:78]}…\x1b[0m", end="", file=sys.stderr, flush=True)
        else:
            notice(line)

    try:
        yield report
    finally:
        print("\r\x1b[K" * is_shown, end="", file=sys.stderr, flush=True)


def show(verdict: Verdict, title: str) -> None:
    grid, proof = Table.grid(padding=(0, 1)), verdict.report
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")

    def row(mark: str, colour: str, *lines: Text | str) -> None:
        grid.add_row(
            Text(f"  {mark}", colour), Text("\n").join(_text(line) if isinstance(line, str) else line for line in lines)
        )

    if verdict.tally:
        places = [_text(listed([*map(str, verdict.to_read)], PLACES_SHOWN), "yellow")] if verdict.to_read else []
        row("", "", _text(verdict.tally, "bold"), *places)
        grid.add_row()
    for line in proof.proved:
        row("✓", "green", line)
    for line in (*proof.notes, *proof.interface, *proof.leads[:PLACES_SHOWN]):
        row("·", "dim", line)
    for line in proof.not_tried:
        row("○", "yellow", f"Not tried: {line[0].lower()}{line[1:]}")
    for criterion in verdict.criteria or ():
        grid.add_row() if criterion is (verdict.criteria or ())[0] else None
        detail = _text(criterion.detail or "unchecked: criteria.json has no entry for it", "dim")
        is_claim = criterion.status in ("proved", "passed") and not criterion.is_confirmed
        mark = _CRITERIA.get("claimed" if is_claim else criterion.status, ("○", "yellow"))
        whose = [_text("The author's pairing, which no reviewer has confirmed", "dim")] if is_claim else []
        row(*mark, f"{criterion.number}. {criterion.text}", detail, *whose)
    for doubt in proof.doubts:
        grid.add_row()
        if given := verdict.explanations.get(doubt.id):
            row(
                "✓",
                "cyan",
                _heading(doubt, "cyan"),
                doubt.text,
                _text(f"Explained by {given.by}: {given.reason}", "cyan"),
            )
        else:
            colour = "red" if doubt.blocks else "yellow"
            row(
                "?" if doubt.blocks else "·",
                f"bold {colour}",
                _heading(doubt, colour),
                doubt.text,
                *(_text(f"  {line}", "red" if line[0] == "-" else "green") for line in doubt.shown),
                _text(f"{doubt.remedy}.", "dim"),
                *([_text(f"Log: {doubt.log}", "dim")] if doubt.log and doubt.kind in PERSONS_KINDS else []),
            )
    colour = {"in doubt": "red", "proved": "green", "nothing to prove": "green"}.get(verdict.word, "yellow")
    ending = [*map(_text, _how_to_explain(verdict)), _text(f"Verdict: {verdict.headline}.", f"bold {colour}")]
    draw(Text.assemble(("Proof of ", "dim"), _text(title, "bold")), Text(), grid, Text(), *ending)


def annotate(verdict: Verdict) -> None:
    """Have GitHub Actions show each doubt on its line. It reads either stream, and the output may be redirected."""

    def escaped(words: str, also: str = "") -> str:
        return "".join(f"%{ord(letter):02X}" if letter in f"%\r\n{also}" else letter for letter in plain(words))

    for doubt in verdict.report.doubts:
        if doubt.id not in verdict.explanations:
            where = f"file={escaped(doubt.path, ':,')}," if doubt.path else ""
            where += f"line={doubt.lines[0][0]}," if doubt.path and doubt.lines else ""
            words = escaped("\n".join([doubt.text, *doubt.shown, f"{doubt.remedy}."]))
            print(f"::{'error' if doubt.blocks else 'notice'} {where}title={doubt.id}::{words}", file=sys.stderr)


def _how_to_explain(verdict: Verdict) -> list[str]:
    doubt = next((doubt for doubt in verdict.open if doubt.kind != "secret"), None)
    if doubt is None:
        return []
    lead = "If a test is not the answer"
    if doubt.kind in PERSONS_KINDS:
        lead = "Or a person can accept it" + (", once for this repository" if doubt.is_lasting else "")
    return [f'{lead}: relay prove --explain {doubt.id} "REASON"']


def _heading(doubt: Doubt, colour: str) -> Text:
    return Text.assemble(_text(doubt.id, f"bold {colour}"), "  ", _text(doubt.place, "bold"))


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)
