"""`relay check`."""

from typing import Annotated, TypedDict

import typer

from relay_cli.cli import options
from relay_cli.cli.options import ProjectOption, YesOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError, UsageError
from relay_cli.evidence import kept_checks
from relay_cli.projects import catalog, checks, questions
from relay_cli.store import caller

app = typer.Typer()


class CheckView(TypedDict):
    run: str
    tree: str
    passed: bool
    outcome: str
    attempts: int
    seconds: float
    log: str
    remedy: str | None
    counts: dict[str, int] | None
    failing: list[str]
    is_local: bool
    on_base: bool
    advice: str | None
    is_excused: bool


@app.command()
def check(
    add: Annotated[str | None, typer.Option(metavar="COMMAND", help="Name one more check, then run them.")] = None,
    remove: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Take back a named check, or one that cannot run.")
    ] = None,
    none: Annotated[str | None, typer.Option(metavar="REASON", help="Say why this project has no checks.")] = None,
    base: Annotated[bool, typer.Option("--base", help="Run them on the base commit instead.")] = False,
    prepare: Annotated[bool, typer.Option("--prepare", help="First retry a skipped or failed set-up.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Keep the named checks for this repository.")] = False,
    yes: YesOption = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the project's checks, and keep the results as evidence for this exact tree.

    Example: relay check --add "pytest -q"
    """
    if none is not None and (add is not None or base):
        raise UsageError("--none says that there are no checks, so it goes with neither --add nor --base")
    if base and (prepare or yes):
        raise UsageError("--prepare and --yes are for the worktree, so they do not go with --base")
    if yes:
        caller.require_person("allow set-up commands")
    if keep:
        caller.require_person("keep checks for the repository")
    found = catalog.find_active(project)
    if remove is not None:
        checks.withdraw(found, remove, is_replaced=bool((add or none or "").strip()))
    if add is not None:
        checks.add(found, add)
    if none is not None:
        checks.declare_none(found, none)
    stream = notice if as_json else say
    if keep:
        notice(f"Kept for this repository's later projects: {', '.join(kept_checks.keep(found, notice))}")
    confirm = options.confirm_setup(yes) if prepare or yes else None
    results = checks.run_on_base(found, stream) if base else checks.run(found, stream, confirm=confirm)
    if as_json:
        emit_json({"passed": all(r.lets_pass for r in results), "checks": [fields_of(CheckView, r) for r in results]})
    elif results:
        say("\n" + "\n".join(f"{r.run}: {checks.describe(r)} ({r.seconds:.1f} s)" for r in results))
    elif none is not None:
        say("Noted. The pull request will say that no checks ran, and why.")
    else:
        say('No check applies. Name one with: relay check --add "COMMAND"')
    if failures := checks.failure_report(results):
        if base:
            questions.stop_if_waiting(found)
        raise RelayError(f"on the base commit, {failures}" if base else failures)
