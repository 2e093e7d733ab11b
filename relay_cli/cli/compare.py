"""`relay compare` and `relay try`."""

import os
import select
import shlex
import stat
import sys
from contextlib import suppress
from typing import Annotated

import typer

from relay_cli.actions import present_work
from relay_cli.cli import options
from relay_cli.cli.options import ProjectOption, YesOption
from relay_cli.cli.output import JsonOption, emit_json, has_terminal, notice, say
from relay_cli.comparisons import differences, sides
from relay_cli.comparisons.model import Comparison, ComparisonView, SideResult
from relay_cli.comparisons.sides import CommandOrPage
from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError, UsageError
from relay_cli.projects import catalog
from relay_cli.store import caller
from relay_cli.text import counted

app = typer.Typer()

SHORT_LINES, DIFF_LINES, WIDEST = 6, 200, 500
_RESULTS = {
    "same": "The same.",
    "differs": "They differ.",
    "varies": "It varies by itself: two runs of the same code differed.",
}


@app.command()
def compare(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND]", help="A single word is a line for the shell.", show_default=False),
    ] = None,
    page: Annotated[str | None, typer.Option(metavar="PATH", help="Start the application, and compare a page.")] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="What to compare with.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="For each run.")] = sides.TIMEOUT,
    yes: YesOption = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a command on the base and on the present work, and show how they differ. Exits 0 if they do not.

    Example: relay compare -- python -m shop --total 10
    """
    line = command[0] if command and len(command) == 1 else shlex.join(command or ())
    if bool(line.strip()) == (page is not None):
        raise UsageError("give either a command or a page", "relay compare -- COMMAND, or: relay compare --page /")
    if page is not None and not page.startswith("/"):
        raise UsageError("--page takes a path that starts with /, such as /books/")
    if yes:
        caller.require_person("allow set-up commands")
    work = present_work.find(catalog.find_active(project) if project else catalog.here())
    trial = CommandOrPage(line, page, stdin=b"" if page else _piped(), timeout=timeout)
    seen = present_work.compare(work, base, trial, notice, options.confirm_setup(yes))
    if not (seen.before.started or seen.after.started):
        raise RelayError(f"it could start on neither side, so nothing was compared:\n{seen.after.shortened().output}")
    if seen.before.exit_code is None and seen.after.exit_code is None:
        raise RelayError(f"both sides ran for {timeout:g} s without ending", "the same command with a longer --timeout")
    if as_json:
        emit_json({**fields_of(ComparisonView, seen), "regression": seen.is_regression})
    else:
        _show(seen)
    raise typer.Exit(0 if seen.result == "same" else 1)


def _piped() -> bytes:
    """Return what was piped in. An agent's shell may leave a pipe open that nobody ever writes to."""
    with suppress(OSError):
        mode = os.fstat(0).st_mode
        if stat.S_ISREG(mode) or (stat.S_ISFIFO(mode) and select.select([0], [], [], 0.3)[0]):
            return sys.stdin.buffer.read()
    return b""


def _show(seen: Comparison) -> None:
    before, after = seen.before, seen.after
    is_short = all(len(side.output.splitlines()) <= SHORT_LINES for side in (before, after))
    for name, side in (("before", before), ("after", after)):
        _show_side(name, side, is_short)
    if not is_short:
        lines = differences.diff(before.output, after.output) or [f" {line}" for line in after.output.splitlines()[-3:]]
        say("\n".join(["", *map(_cut, lines[:DIFF_LINES])]))
        if len(lines) > DIFF_LINES:
            say(f"and {counted(len(lines) - DIFF_LINES, 'more line')}; --json has the whole output")
    if before.picture and before.picture == after.picture:
        say(f"\nThe screenshots are the same: {before.picture}")
    elif before.picture or after.picture:
        say(f"\nScreenshots:\nbefore  {before.picture or 'none'}\nafter   {after.picture or 'none'}")
    is_broken = before.status and seen.is_regression
    say(f"\n{'A regression: the page worked before.' if is_broken else _RESULTS[seen.result]}")


def _show_side(name: str, side: SideResult, is_short: bool) -> None:
    start = f"{name:<8}{side.ending:<10} {side.seconds:5.2f} s   "
    lines = side.output.splitlines() if is_short else [f"({counted(len(side.output.splitlines()), 'line')})"]
    say((start + f"\n{' ' * len(start)}".join(map(_cut, lines))).rstrip())


def _cut(line: str) -> str:
    return line if len(line) <= WIDEST else f"{line[:WIDEST]}… (--json has the rest)"


@app.command("try")
def try_(
    slug: Annotated[
        str | None,
        typer.Argument(metavar="[SLUG]", help="By default, the work here.", autocompletion=options.complete_slug),
    ] = None,
) -> None:
    """Start the application with a throwaway database, until Ctrl-C. With no application, open a shell.

    Example: relay try add-retry
    """
    work = present_work.find(catalog.find_active(slug) if slug else catalog.here())
    if found := work.app:
        with suppress(KeyboardInterrupt):
            present_work.serve(work, found, notice, lambda address: say(f"Running at {address} (Ctrl-C stops it)"))
    elif has_terminal():
        notice(f"There is no application to start, so this is a shell in {work.checkout.folder}. Leave it with: exit")
        present_work.become_shell(work)
    else:
        raise RelayError(f"{present_work.NO_APPLICATION}. In a terminal, this command would open a shell instead")
