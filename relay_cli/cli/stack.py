"""`relay stack`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from relay_cli.actions import handlers
from relay_cli.cli import options
from relay_cli.cli.agent_option import AgentOption
from relay_cli.cli.options import complete_slug
from relay_cli.cli.output import JsonOption, emit_json, notice, say, table
from relay_cli.errors import RelayError, UsageError
from relay_cli.projects import catalog, create
from relay_cli.sessions import presence
from relay_cli.stacks import arranging, records, views
from relay_cli.text import one_line
from relay_cli.views import summary
from relay_cli.views.model import WatchView

app = typer.Typer(help='Work on a stack of pull requests.\n\nExample: relay --workflow stack-ship "Add billing"')

StackArgument = Annotated[
    str, typer.Argument(metavar="STACK", help="The stack's project.", autocompletion=complete_slug)
]
LayerArgument = Annotated[str, typer.Argument(help="The layer's project.", autocompletion=complete_slug)]
BeforeOption = Annotated[
    str | None, typer.Option(metavar="LAYER", help="Put it just below this layer.", autocompletion=complete_slug)
]


@app.command()
def add(
    stack: StackArgument,
    task: Annotated[str, typer.Argument(help="What the layer is to do; - reads it from stdin.")],
    name: Annotated[str | None, typer.Option("--name", "-n", help="The layer's name.")] = None,
    branch: options.BranchOption = None,
    before: BeforeOption = None,
    agent: AgentOption = None,
    workflow: options.WorkflowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a layer, by default on top: an ordinary project, with every gate."""
    order = {"task": options.text_or_stdin(task, create.TASK_LIMIT), "name": name, "agent": agent, "workflow": workflow}
    layer = catalog.get(
        handlers.perform("stack-add", notice, slug=records.find(stack).slug, branch=branch, before=before, **order)
    )
    emit_json(summary.view(layer)) if as_json else say(f"Added {layer.slug}, on {layer.manifest.base_branch}.")


@app.command()
def deliver(
    stack: StackArgument,
    headless: Annotated[bool, typer.Option("--headless", help="Open no tabs, even under tmux or Herdr.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Have each layer's own agent do what is due: deliver it, resolve a conflict, or answer feedback."""
    found = records.find(stack)
    handlers.perform("stack-deliver", notice, slug=found.slug, in_tabs=not headless)
    handlers.revive_watcher(notice)
    status(found.slug, as_json)


@app.command()
def sync(
    stack: StackArgument,
    go_on: Annotated[bool, typer.Option("--continue", help="Go on after resolving a conflict.")] = False,
    abort: Annotated[bool, typer.Option("--abort", help="Restore every branch after a conflict.")] = False,
    rebase: Annotated[bool, typer.Option("--rebase", help="Move onto the newest base, needed or not.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Record merges, move each layer onto the one below, retarget, check and push. Safe at any time."""
    if go_on and abort:
        raise UsageError("choose one of --continue and --abort")
    slug = records.find(stack).slug
    if abort:
        handlers.perform("stack-abort", notice, slug=slug)
        return status(slug, as_json)
    synced = handlers.perform("stack-sync", notice, slug=slug, go_on=go_on, onto_newest=rebase)
    handlers.revive_watcher(notice)
    emit_json({**views.view(records.find(slug)), "sync": synced}) if as_json else status(slug)
    if failed := "\n".join(f"{layer} was not pushed: {why}" for layer, why in synced["failed"].items()):
        raise RelayError(failed, f"relay stack deliver {slug}")
    return None


@app.command()
def drop(
    stack: StackArgument,
    layer: LayerArgument,
    as_json: JsonOption = False,
) -> None:
    """Remove a layer: close its pull request, archive it with its work, and sync."""
    handlers.perform("stack-drop", notice, slug=records.find(stack).slug, layer=layer)
    sync(stack, as_json=as_json)


@app.command()
def restore(
    stack: StackArgument,
    layer: Annotated[str, typer.Argument(help="A dropped layer.", autocompletion=options.complete_archived)],
    as_json: JsonOption = False,
) -> None:
    """Put a dropped layer back where it was, reopen its pull request, and sync."""
    handlers.perform("stack-restore", notice, slug=records.find(stack).slug, layer=layer)
    sync(stack, as_json=as_json)


@app.command()
def move(
    stack: StackArgument,
    layer: LayerArgument,
    before: BeforeOption = None,
    top: Annotated[bool, typer.Option("--top", help="Put it above all the others.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Give a layer another place in the order, and sync."""
    if top == bool(before):
        raise UsageError("choose one of --before LAYER and --top")
    handlers.perform("stack-move", notice, slug=records.find(stack).slug, layer=layer, before=before)
    sync(stack, as_json=as_json)


@app.command()
def adopt(
    branches: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BRANCH...",
            help="Bottom first. One alone, by default the current one, brings the branches below it.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    name: Annotated[str | None, typer.Option("--name", "-n", help="The stack's name.")] = None,
    agent: AgentOption = None,
    base: options.BaseOption = None,
    trust: options.TrustOption = False,
    yes: options.YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a stack of a chain of your own branches, with their pull requests. Each layer starts at review."""
    spec = create.ProjectSpec("", name, agent, base=base)
    confirmations = partial(options.confirm_trust, trust=trust), options.confirm_setup(yes)
    stack = arranging.adopt_chain(Path.cwd(), branches or [], spec, notice, *confirmations)
    handlers.revive_watcher(notice)
    status(stack.slug, as_json)
    notice(f"To have each layer reviewed and published: relay stack deliver {stack.slug}")


@app.command(hidden=True)
def advance(stack: StackArgument) -> None:
    """Sync for the watcher, and tell somebody only what needs them."""
    handlers.perform("stack-advance", notice, slug=records.find(stack).slug)
    handlers.revive_watcher(notice)


@app.command()
def status(stack: StackArgument, as_json: JsonOption = False) -> None:
    """Draw the stack, with each layer's phase, pull request, checks, approval and open feedback."""
    view = views.view(records.find(stack))
    if as_json:
        return emit_json(view)
    say(f"{view['slug']}: {view['title']}\n")
    rows = [*map(_row, reversed(view["layers"])), [f"┴ {view['base_branch']}", "", "", "", "", ""]]
    table(("LAYER", "PHASE", "PULL REQUEST", "CHECKS", "APPROVAL", "SESSION"), rows)
    for layer in reversed(view["layers"]):
        if (seen := _open_pull(layer)) and (feedback := [*seen["attention"], *seen["for_person"]]):
            say("\n  ".join([f"\n{layer['slug']} needs attention:", *map(one_line, feedback)]))
    for slug in view["dropped"]:
        say(f"\n{slug} was dropped. To bring it back: relay stack restore {view['slug']} {slug}")
    if conflict := view["conflict"]:
        say(f"\n{conflict['layer']} has stopped at a conflict in {', '.join(conflict['files'])}.")
    return None


def _open_pull(layer: views.LayerView) -> WatchView | None:
    """Return what was last seen of a layer's pull request, if that is open."""
    seen = layer["watch"]
    return seen if seen and seen["state"] == "open" and not (layer["merged"] or layer["inside"]) else None


def _row(layer: views.LayerView) -> list[str]:
    seen = _open_pull(layer)
    return [
        f"{'●' if layer['merged'] else '○'} {layer['slug']}",
        views.standing(layer),
        (layer["pr"] and layer["pr"]["url"]) or "",
        (seen and seen["checks"]) or "",
        ("approved" if seen["approved"] else "not yet") if seen else "",
        "" if layer["session"] == "gone" else presence.describe(layer),
    ]
