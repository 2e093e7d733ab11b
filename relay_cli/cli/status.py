"""Looking at projects: `relay status`, which is also bare `relay`, `relay path` and `relay log`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relay_cli.cli import details_output
from relay_cli.cli.options import SlugArgument, complete_slug_or_program, program_named
from relay_cli.cli.output import Cell, JsonOption, age, emit_json, keep_showing, local_time, notice, say, table
from relay_cli.overview import dependents, finished, waiting
from relay_cli.overview.finished import FinishedChange
from relay_cli.overview.waiting import WaitingItem
from relay_cli.projects import activity, catalog
from relay_cli.sessions import presence
from relay_cli.text import counted, one_line
from relay_cli.views import summary
from relay_cli.views.model import ChangeView, Json, ProjectView

app = typer.Typer()

_MARKS = {"done": "●", "skipped": "●", "in-progress": "◐"}


@app.command("ls", hidden=True)
@app.command("list", help="The same as status.\n\nExample: relay list")
@app.command()
def status(
    slug: Annotated[
        str | None, typer.Argument(help="One project or program, in detail.", autocompletion=complete_slug_or_program)
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Archived projects too.")] = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Stay, and show each change.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show every project and what waits on you, or one project in detail.

    Example: relay status add-retry --json
    """
    show = partial(_show, slug, everything, as_json)
    return keep_showing(show, redraws=not as_json) if watch else show()


def _show(slug: str | None, everything: bool, as_json: bool) -> None:
    if slug and (name := program_named(slug)):
        from relay_cli.cli import program

        return program.status(name, as_json)
    if slug is not None:
        from relay_cli.views import details

        project = catalog.find(slug)
        view, change = summary.view(project), details.view(project)
        return emit_json({**view, "change": change}) if as_json else _show_one(view, change)
    found = summary.listing(catalog.STATUSES if everything or as_json else ("active",))
    programs, damaged = waiting.active_programs()
    for problem in (*found.damaged, *damaged):
        notice(f"warning: {problem}")
    unblocks = dependents.count(found.active, programs)
    needs = waiting.gather(_newest_first(found.active), programs, unblocks)
    queue = finished.gather(found.active, unblocks)
    if as_json:
        return emit_json({"active": found.active, "archived": found.archived, "waiting": needs, "finished": queue})
    return _show_all(_newest_first(found.active) + _newest_first(found.archived), needs, queue)


def _newest_first(projects: list[ProjectView]) -> list[ProjectView]:
    return sorted(projects, key=lambda view: view["updated"], reverse=True)


def _show_all(projects: list[ProjectView], needs: list[WaitingItem], queue: list[FinishedChange]) -> None:
    if not (projects or needs):
        say('No projects yet. In a repository, start one with: relay "Add retry logic"')
    if needs:
        say("Waiting on you")
    for need in needs:
        first = one_line(need["text"].split("\n")[0], 200)
        more = f" (all of it: relay status {need['subject']})" if _is_cut(need, first) else ""
        say(f"  {one_line(need['subject'], 100)}: {first}{more}\n    {need['command']}")
    if queue:
        say("\nFinished" if needs else "Finished")
        table(("PROJECT", "REPOSITORY", "AGE", "VERDICT", "FINDINGS", "TO READ", "BASE"), map(_finished_row, queue))
    # A finished project has a row here only for what the queue does not say.
    idle = {entry["slug"] for entry in queue}
    rest = [v for v in projects if v["slug"] not in idle or v["pr"] or v["unread"] or v["session"] != "gone"]
    if rest:
        if needs or queue:
            say()
        table(("PROJECT", "PROGRESS", "AGENT", "SESSION", "PULL REQUEST"), map(_row, rest))
    if conflicts := summary.conflicts(projects):
        say("\n  ".join(["\nConflicts, as `relay conflicts` last found them", *conflicts]))


def _is_cut(need: WaitingItem, shown: str) -> bool:
    return need["page"].startswith(("/projects/", "/programs/")) and shown != one_line(need["text"])


def _finished_row(entry: FinishedChange) -> list[Cell]:
    findings, lines, behind = entry["open_findings"], entry["lines_to_read"], entry["behind"]
    base = "unknown" if behind is None else f"{behind:,} behind" if behind else "up to date"
    if entry["unblocks"]:
        base += f", unblocks {entry['unblocks']}"
    return [
        (entry["slug"], "bold"),
        Path(entry["repo"]).name,
        age(entry["finished"]) if entry["finished"] else "",
        (entry["verdict"], "green" if entry["verdict"] == "proved" else "yellow"),
        "no review" if findings is None else f"{findings:,} open",
        "unknown" if lines is None else counted(lines, "line"),
        ("merged", "dim") if entry["has_merged"] else base,
    ]


def _row(view: ProjectView) -> list[Cell]:
    marks = "".join(_MARKS.get(phase["status"], "○") for phase in view["phases"].values())
    where = summary.standing(view)
    colour = "dim" if view["archived"] else "yellow" if view["waiting"] else "cyan" if view["phase"] else "green"
    if view["checking"]:
        where += f": {_checking(view['checking'])}"
    elif view["activity"]:
        where += f": {one_line(view['activity']['text'], 60)}"
    pull = f"#{view['pr']['number']}" if view["pr"] else ""
    if view["watch"]:
        pull += f" {view['watch']['summary']}"
    return [(view["slug"], "bold"), (f"{marks:7} {where}", colour), view["agent"], presence.describe(view), pull]


def _checking(check: Json) -> str:
    return f"{one_line(check['run'], 30)}, running for {age(check['since'])}"


def _show_one(view: ProjectView, change: ChangeView | None) -> None:
    say(f"{view['slug']}: {view['title']}\n")
    choice = view["choices"].get(view["agent"])
    facts = {
        "branch": f"{view['branch']}, from {view['base_branch']}",
        "adopted": summary.adoption(view),
        "worktree": view["worktree"],
        "files": view["dir"],
        "agent": f"{view['agent']} ({presence.describe(view)})",
        "model": choice and " ".join(filter(None, (choice["model"], choice["effort"]))),
        "now": view["activity"] and f"{view['activity']['text']} ({age(view['activity']['time'])} ago)",
        "checking": view["checking"] and _checking(view["checking"]),
        "not ready": view["unready"],
        "conflicts": "; ".join(each["text"] for each in view["conflicts"]),
        "port": view["port"],
        "pull request": view["pr"] and view["pr"]["url"],
        "created": local_time(view["created"]),
        "archived": view["archived"] and local_time(view["archived"]),
    }
    for label, value in facts.items():
        if value:
            say(f"  {label:13} {value}")
    say()
    for name, phase in view["phases"].items():
        is_waived = change and any(w["phase"] == name and w["holds"] for w in change["waivers"])
        say(f"  {_MARKS.get(phase['status'], '○')} {name:11} {'waived' if is_waived else phase['status']}")
    if change:
        details_output.show(change)
    for item in view["waiting"]:
        say(f"\nWaiting on you: {item['text']}\n  {item['command']}")


@app.command()
def path(slug: SlugArgument, as_json: JsonOption = False) -> None:
    """Print a project's worktree.

    Example: cd "$(relay path add-retry)"
    """
    worktree = str(catalog.find_active(slug).worktree)
    emit_json({"worktree": worktree}) if as_json else say(worktree)


@app.command()
def log(
    slug: SlugArgument,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Show each step of a headless run, until it ends.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a project's timeline.

    Example: relay log add-retry
    """
    if follow:
        for event in activity.follow(catalog.find(slug)):
            indent = "  " * (event["event"] == "activity")
            say(json.dumps(event) if as_json else f"{local_time(event['time'])}  {indent}{event.get('text', '')}")
        return None
    events = catalog.find(slug).timeline()
    if as_json:
        return emit_json(events)
    return say("\n".join(f"{local_time(event['time'])}  {event.get('text', '')}" for event in events))
