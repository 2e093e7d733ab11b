"""`relay program`: its lifecycle, its queue, and its lead."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.actions.program import restart
from relay_cli.cli import options, program_plan, program_workers, ui
from relay_cli.cli.agent_option import AgentOption
from relay_cli.cli.options import DetachOption, ItemArgument, ProgramArgument, YesOption
from relay_cli.cli.output import JsonOption, emit, emit_json, local_time, notice, say, table
from relay_cli.errors import RelayError
from relay_cli.programs import lead, planning, records, views
from relay_cli.programs.model import ENDED
from relay_cli.programs.records import TEXT_LIMIT, Program
from relay_cli.programs.view_model import ProgramView
from relay_cli.projects import catalog, workspace
from relay_cli.sessions import launcher, presence, registry
from relay_cli.views import summary as project_views

app = typer.Typer(help='One tech lead, many visible workers.\n\nExample: relay program new "Add billing"')
app.add_typer(program_plan.contract, name="contract")
app.add_typer(program_plan.item, name="item")
app.add_typer(program_plan.decision, name="decision")
app.add_typer(program_workers.worker, name="worker")
app.add_typer(program_workers.patrol, name="patrol")

_CAPACITY = "Building: {building} (at most {max_building}). Open pull requests: {open_prs} (at most {max_open_prs})."
_MOVES = {
    "submit": "Put a draft's plan to the person.",
    "approve": "Approve the plan, so that work can start. This is the person's to say.",
    "hold": "Start no more items. Those under way go on.",
    "release": "Let a held program start items again.",
    "finish": "Complete a program whose items have all merged or been cancelled.",
    "abandon": "End a program, and cancel what is left of it. No work is deleted.",
}


@app.command()
def new(
    goal: Annotated[str, typer.Argument(help="What the program is for; - reads it from stdin.")],
    name: Annotated[str | None, typer.Option("--name", "-n", help="The program's name.")] = None,
    agent: AgentOption = None,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Only create the draft.")] = False,
    detach: DetachOption = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Create a draft program, and launch its tech lead."""
    options.check_way(as_json, no_launch=no_launch, detach=detach)
    if not no_launch:
        agents.require(agents.or_default(agent), for_terminal=True)
    text = options.text_or_stdin(goal, TEXT_LIMIT)
    workspace.ask_ahead(Path.cwd(), options.confirm_setup(yes))
    program = records.create(Path.cwd(), text, name, agent)
    notice(f"Created the program {program.slug}")
    if no_launch:
        return emit(views.view(program), f"Launch its lead with: relay program resume {program.slug}", as_json)
    return resume(program.slug, detach=detach, as_json=as_json)


@app.command()
def resume(
    name: ProgramArgument,
    agent_name: AgentOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start a new conversation.")] = False,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Restart everything but the lead.")] = False,
    detach: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Reopen the lead, and restart missing workers and watches."""
    options.check_way(as_json, no_launch=no_launch, detach=detach)
    program = records.find(name)
    agent = restart(program, agent_name, notice, with_lead=not no_launch)
    if detach:
        lead.start_in_tab(program, fresh)
    if no_launch or registry.is_live(program.slug):
        where = f"The lead is running. Go to it with: relay attach {program.slug}"
        return emit(views.view(program), "The workers are running." if no_launch else where, as_json)
    with launcher.hold(program.slug, handlers.for_launcher()) as held:
        raise typer.Exit(1 if lead.run_agent(held, program, agent, fresh, notice) else 0)


def _mover(verb: str) -> Callable[..., None]:
    def command(name: ProgramArgument, as_json: JsonOption = False) -> None:
        plan = planning.move(program := records.find(name), verb)
        emit(views.view(program), f"{plan.slug} is {plan.status}.", as_json)

    return command


for _verb, _help in _MOVES.items():
    app.command(_verb, help=_help)(_mover(_verb))


@app.command()
def update(
    name: ProgramArgument,
    goal_file: Annotated[str | None, typer.Option(metavar="FILE", help="A new goal.md; - reads stdin.")] = None,
    max_building: Annotated[int | None, typer.Option(min=1, help="Items being built at once.")] = None,
    max_open_prs: Annotated[int | None, typer.Option(min=1, help="Pull requests open at once.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Change a program's goal or its caps."""
    program = records.find(name)
    planning.update(program, goal_file and options.file_or_stdin(goal_file, TEXT_LIMIT), max_building, max_open_prs)
    emit(views.view(program), f"Updated {program.slug}.", as_json)


@app.command()
def dispatch(
    name: ProgramArgument,
    item: ItemArgument,
    no_launch: options.NoLaunchOption = False,
    as_json: JsonOption = False,
) -> None:
    """Create a ready item's project, and start its worker in a tab. Doing it twice gives one worker."""
    planning.authority(program := records.find(name))
    project = catalog.get(
        handlers.perform("program-dispatch", notice, slug=program.slug, item=item, launch=not no_launch)
    )
    emit(
        project_views.view(project),
        f"{item} is the project {project.slug}{'' if no_launch else ', and its worker is running'}.",
        as_json,
    )


@app.command()
def tick(name: ProgramArgument, as_json: JsonOption = False) -> None:
    """Reconcile with git and GitHub, so that a merge unblocks what depends on it."""
    planning.authority(program := records.find(name))
    ticked, view = handlers.perform("program-tick", notice, slug=program.slug), views.view(program)
    if as_json:
        return emit_json({**view, **ticked})
    for item, warning in ticked["warnings"].items():
        notice(f"warning: {item}: {warning}")
    say("\n".join(ticked["changes"]) or "Nothing has changed.")
    return _show_next(view)


@app.command()
def queue(name: ProgramArgument, as_json: JsonOption = False) -> None:
    """Show ready, active and blocked work, with each reason."""
    view = views.view(records.find(name))
    emit_json({key: view[key] for key in ("ready", "active", "blocked", "capacity")}) if as_json else _show_queue(view)


@app.command()
def status(name: ProgramArgument, as_json: JsonOption = False) -> None:
    """Show a program, its queue, and the next action."""
    view = views.view(records.find(name))
    if as_json:
        return emit_json(view)
    say(f"{view['slug']} ({view['status']}, {_progress(view)}): {view['title']}")
    say(f"Goal: {view['dir']}/goal.md\nLead: {view['agent']}, {presence.describe(view['lead'])}")
    if view["lead"]["session"] == "gone" and view["status"] not in ENDED:
        say(f"  To start it, and any missing worker: relay program resume {view['slug']}")
    for contract in view["contracts"]:
        standing = "changed after it was published" if contract["altered"] else contract["status"]
        say(f"Contract {contract['ref']}: {standing}")
    say()
    _show_queue(view)
    return _show_next(view)


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", "-a", help="Ended programs too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the programs."""
    found = []
    for slug in (slug for status in catalog.STATUSES[: 1 + everything] for slug in records.slugs(status)):
        try:
            found.append(views.view(Program(slug)))
        except RelayError as error:
            notice(f"warning: {error.message}")
    if as_json:
        return emit_json(found)
    rows = [
        (v["slug"], v["status"], _progress(v), "" if v["status"] in ENDED else v["next_action"]["text"]) for v in found
    ]
    return table(("PROGRAM", "STATUS", "PROGRESS", "NEXT"), rows) if rows else say("There are no programs.")


@app.command()
def history(name: ProgramArgument, as_json: JsonOption = False) -> None:
    """Show all that has happened to a program."""
    events = records.find(name).history()
    emit(events, "\n".join(f"{local_time(event['time'])}  {event['text']}" for event in events), as_json)


@app.command("ui")
def ui_(
    name: Annotated[str | None, typer.Argument(metavar="PROGRAM", help="By default, the overview of all.")] = None,
    no_open: ui.NoOpenOption = False,
    port: ui.PortOption = None,
) -> None:
    """Show programs on a local web page."""
    ui.show(f"/programs/{records.find(name).slug}" if name else "/", no_open, port)


def _progress(view: ProgramView) -> str:
    states = [item["status"] for item in view["items"] if item["status"] != "cancelled"]
    return f"{states.count('merged')} of {len(states)} merged"


def _show_queue(view: ProgramView) -> None:
    """Print the items as plain lines. Laying out a table of hundreds would take longer than all the rest."""
    for lane in ("ready", "active", "blocked"):
        lines = [f"{lane.capitalize()}:{'' if view[lane] else ' none'}"]
        for item in view[lane]:
            doing = [item["status"], item["phase"], presence.standing(item), item["pr"] and item["pr"]["url"]]
            doing += (item["watch"]["attention"] or [item["watch"]["summary"]]) if item["watch"] else []
            notes = [
                *(doing if lane == "active" else ()),
                *item["reasons"],
                item["warning"] and f"warning: {item['warning']}",
            ]
            why = "; ".join(filter(None, notes))
            lines.append(f"  {item['id']:4} {item['priority']}  {item['title']}{f'  ({why})' if why else ''}")
        say("\n".join(lines))
    say(_CAPACITY.format(**view["capacity"]))


def _show_next(view: ProgramView) -> None:
    first = view["next_action"]
    for label, need in (("Next", first), *(("Also", need) for need in view["needs"] if need != first)):
        say(f"{label}: {need['text']}" + (f"\n  {need['command']}" if need["command"] else ""))
