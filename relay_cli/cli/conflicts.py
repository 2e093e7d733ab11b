"""`relay conflicts`."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from relay_cli.checkouts import commands
from relay_cli.cli import options
from relay_cli.cli.options import YesOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.git import repository
from relay_cli.projects import combined_checks, known_conflicts
from relay_cli.projects import conflicts as finding
from relay_cli.text import counted, listed, quoted

app = typer.Typer()

CAUSE_LINES = 15  # from the end of a failed check's log


@app.command()
def conflicts(
    checks: Annotated[bool, typer.Option("--checks", help="Also run the checks on all of them together.")] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Name the open projects that conflict with the trunk or with each other. Exits with 1 if any do.

    Example: relay conflicts --checks
    """
    repo = here.root if (here := repository.find(Path.cwd())) else None  # outside a repository, every one is meant
    groups, checked = list(finding.find(repo, notice)), []
    known_conflicts.save(repo, [each for group in groups for each in group.conflicts], ran_checks=False)
    if checks:
        checked = [combined_checks.run(group, notice, options.confirm_setup(yes)) for group in groups]
        known_conflicts.save(repo, [each for group in groups for each in group.conflicts], ran_checks=True)
    slugs = [slug for group in groups for slug in group.projects]
    found = [known_conflicts.view(each) for group in groups for each in group.conflicts]
    for conflict in found:
        conflict["cause"] = conflict["log"] and commands.tail(conflict["log"], CAUSE_LINES).strip()
    if as_json:
        emit_json({"projects": slugs, "conflicts": found, "checked": [asdict(each) for each in checked]})
    else:
        for conflict in found:
            say(conflict["text"])
            if conflict["cause"]:
                say(indent(quoted(conflict["cause"]), "  "))
            if conflict["log"]:
                say(f"  log: {conflict['log']}")
        if not found:
            say(f"No conflicts in {counted(len(slugs), 'project')} with commits to merge.")
        for each in checked:
            ran = f"Ran {counted(len(each.checks), 'check')} on {listed(each.projects)}."
            say(ran if each.checks else "No check ran.")
            for slug, why in each.left_out.items():
                say(f"Left {slug} out of the checks: {why}.")
    raise typer.Exit(1 if found else 0)
