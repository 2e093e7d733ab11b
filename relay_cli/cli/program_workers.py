"""`relay program worker` and `patrol`."""

import time
from typing import Annotated

import typer

from relay_cli.actions import handlers
from relay_cli.cli import options
from relay_cli.cli.options import ItemArgument, ProgramArgument
from relay_cli.cli.output import JsonOption, emit, emit_json, notice, say, table
from relay_cli.config.models import fields_of
from relay_cli.programs import children, patrols, planning, records, views, workers
from relay_cli.programs.records import TEXT_LIMIT
from relay_cli.programs.view_model import LeadNeedView
from relay_cli.sessions import presence, tabs
from relay_cli.watcher.patrol import Patroller

worker = typer.Typer(help="The agents that build the items.")
patrol = typer.Typer(help="Wake the idle lead when the program needs it.")


@worker.command("list")
def list_(program: ProgramArgument, as_json: JsonOption = False) -> None:
    """Show the workers of the items under way."""
    active = views.view(records.find(program))["active"]
    if as_json:
        return emit_json(active)
    cells = ((i["id"], i["project"], i["agent"], presence.standing(i), i["phase"], i["warning"]) for i in active)
    rows = [[cell or "" for cell in row] for row in cells]
    return table(("ITEM", "PROJECT", "AGENT", "SESSION", "PHASE", ""), rows) if rows else say("There are no workers.")


@worker.command("start")
def start_worker(program: ProgramArgument, item: ItemArgument, as_json: JsonOption = False) -> None:
    """Start a dispatched item's worker, unless it is running."""
    planning.authority(found := records.find(program))
    children.project_of(found.read().item(item))
    slug = handlers.perform("program-dispatch", notice, slug=found.slug, item=item, launch=True)
    emit({"project": slug}, f"{slug} is running.", as_json)


@worker.command()
def focus(program: ProgramArgument, item: ItemArgument) -> None:
    """Go to a worker's tab."""
    tabs.attach(children.project_of(records.find(program).read().item(item)).slug)


@worker.command("request-change")
def request_change(
    program: ProgramArgument,
    item: ItemArgument,
    body: Annotated[str, typer.Option(help="The change; - reads it from stdin.")],
    as_json: JsonOption = False,
) -> None:
    """Ask for a change: of the same worker, or as a follow-up item once the pull request is approved or merged."""
    planning.authority(found := records.find(program))
    text = options.text_or_stdin(body, TEXT_LIMIT)
    routed = handlers.perform(
        "program-change", notice, slug=found.slug, item=item, body=text, sender=workers.sender(found)
    )
    emit(routed, routed["text"], as_json)


@worker.command()
def cleanup(program: ProgramArgument, item: ItemArgument, as_json: JsonOption = False) -> None:
    """For a merged or cancelled item: stop its watch and worker, and archive its project. No work is lost."""
    planning.authority(found := records.find(program))
    handlers.perform("program-cleanup", notice, slug=found.slug, item=item)
    emit({"item": item, "cleaned": True}, f"Cleaned up {item}.", as_json)


@patrol.command("start")
def start_patrol(program: ProgramArgument, as_json: JsonOption = False) -> None:
    """Patrol a program. Launching its lead does this by itself."""
    planning.authority(found := records.find(program))
    with found.edit():  # which refuses one that has ended
        patrols.start(found.slug)
    handlers.perform("ensure-watcher", notice, restart=False)
    status(found.slug, as_json)


@patrol.command()
def stop(program: ProgramArgument, as_json: JsonOption = False) -> None:
    """Stop patrolling."""
    planning.authority(found := records.find(program))
    patrols.stop(found.slug)
    status(program, as_json)


@patrol.command()
def status(program: ProgramArgument, as_json: JsonOption = False) -> None:
    """Show whether the patrol runs."""
    seen = patrols.view(records.find(program).slug)
    state = "running" if seen["running"] else "wanted, but the watcher is not running" if seen["active"] else "stopped"
    emit(seen, f"The patrol is {state}; wakes so far: {seen['wakes']}. {seen['error'] or ''}".strip(), as_json)


@patrol.command()
def tick(program: ProgramArgument, as_json: JsonOption = False) -> None:
    """Look now, and wake the lead if it is due."""
    found = Patroller(time.time).look(records.find(program))
    emit(
        [fields_of(LeadNeedView, need) for need in found],
        "\n".join(need.text for need in found) or "All is quiet.",
        as_json,
    )
