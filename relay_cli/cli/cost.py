"""`relay cost` and `relay limits`."""

from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.cli.options import complete_slug_or_program
from relay_cli.cli.output import JsonOption, emit_json, notice, say, table
from relay_cli.config.models import fields_of
from relay_cli.programs import records as programs
from relay_cli.projects import catalog, costs
from relay_cli.projects.costs import View
from relay_cli.runs import limits as usage_limits
from relay_cli.runs.limits import LimitFields
from relay_cli.store.clock import stamp
from relay_cli.text import counted, dollars

app = typer.Typer()

_FIGURES = ("TOKENS IN", "OUT", "TIME", "MONEY")


def slug_of(name: str) -> str:
    """Return the slug of the project or the program that a name, or the start of one, stands for."""
    listed = {status: [*catalog.slugs(status), *programs.slugs(status)] for status in catalog.STATUSES}
    everything = {"any": [slug for slugs in listed.values() for slug in slugs]}
    found = catalog.pick(name, everything if name in everything["any"] else listed)
    return found[1] if found else catalog.find(name).slug


@app.command()
def cost(
    name: Annotated[
        str | None,
        typer.Argument(metavar="SLUG", help="A project, stack or program.", autocompletion=complete_slug_or_program),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="Such as 12h, 7d or 2026-01-31.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show tokens, time and money by project, phase and agent.

    Example: relay cost --since 7d
    """
    start, projects = 0 if since is None else costs.parse_since(since), costs.all_projects()
    only = None if name is None else costs.family(slug_of(name), projects)
    spent = [each for each in costs.gather(projects, only, notice) if each.at >= start]
    summary = costs.summary(spent, projects)
    if as_json:
        return emit_json(summary)
    if not spent:
        return say("No agent has run in that time." if since else "No agent has run yet.")
    if len(summary["projects"]) > 1 or name is None:
        rows = [[each["project"], *_figures(each)] for each in summary["projects"]]
        for group in summary["groups"] if name is None else ():
            rows.append([f"{group['project']} with its {counted(len(group['members']), 'project')}", *_figures(group)])
        table(("PROJECT", *_FIGURES), rows)
        say()
    table(("PHASE", *_FIGURES), ([each["phase"] or "(no one phase)", *_figures(each)] for each in summary["phases"]))
    say()
    rows = [[each["agent"], *_figures(each)] for each in summary["agents"]]
    table(("AGENT", *_FIGURES), [*rows, ["total", *_figures(summary["total"])]])
    if summary["total"]["incomplete"]:
        say("\n+ means at least this much: an agent did not report the rest.")
    return None


def _figures(total: View) -> list[str]:
    formats = {"input_tokens": "{:,}".format, "output_tokens": "{:,}".format, "seconds": _duration, "cost_usd": dollars}
    return [
        "unknown" if total[key] is None else show(total[key]) + "+" * (key in total["incomplete"])
        for key, show in formats.items()
    ]


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


@app.command()
def limits(
    clear: Annotated[bool, typer.Option("--clear", help="Try the agents again now, as after buying more.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the usage limits that hold headless runs back.

    Example: relay limits --clear
    """
    for name in agents.known() if clear else ():
        usage_limits.clear(name)
    reached = [limit for name in agents.known() for limit in usage_limits.every(name)]
    if as_json:
        return emit_json([{**fields_of(LimitFields, limit), "until": stamp(limit.until)} for limit in reached])
    return say("\n".join(f"{limit}: {limit.message}" for limit in reached) or "No agent is held back.")
