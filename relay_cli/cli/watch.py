"""`relay pr watch`."""

import json
import time
from typing import Annotated

import typer

from relay_cli.actions import handlers
from relay_cli.cli.options import SlugOrHere, complete_slug
from relay_cli.cli.output import JsonOption, emit_json, local_time, notice, say, table
from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError
from relay_cli.projects import catalog, hosting, watches
from relay_cli.projects.records import Project
from relay_cli.pulls import digests
from relay_cli.store import caller, logs, paths
from relay_cli.store.clock import stamp
from relay_cli.views import summary
from relay_cli.views.model import WatchView
from relay_cli.watcher import process

app = typer.Typer(help="Follow a pull request to its merge.\n\nExample: relay pr watch start add-retry --fix")


@app.command()
def start(
    slug: SlugOrHere = None,
    fix: Annotated[
        bool | None, typer.Option("--fix/--no-fix", help="With no live session, let a headless run do the work.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Watch a project's pull request. Opening one does this by itself."""
    project = catalog.find_active(slug)
    last = watches.read(project.slug)
    watches.start(hosting.watch_for(project), fix)
    # A watcher that is failing may hold an expired token, and a new one gets this shell's.
    handlers.perform("ensure-watcher", notice, restart=bool(last and last.error))
    _show(project.slug, as_json)


@app.command()
def stop(slug: SlugOrHere = None, as_json: JsonOption = False) -> None:
    """Stop watching a project's pull request."""
    name = (catalog.find(slug) if slug else catalog.find_active(None)).slug
    stopped = watches.stop(name)
    emit_json({"stopped": stopped}) if as_json else say(
        f"Stopped watching {name}." if stopped else "It was not watched."
    )


@app.command()
def status(
    slug: Annotated[
        str | None, typer.Argument(help="One project; by default all.", autocompletion=complete_slug)
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print the log for as long as the watcher runs.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what is watched, what was last seen, and any fault."""
    name = slug and catalog.find(slug).slug
    if follow:
        return _follow(name, as_json)
    if name:
        return _show(name, as_json)
    found = [summary.watch_view(watch) for watch in watches.active()]
    if as_json:
        return emit_json({"running": process.is_running(), "watches": found})
    return _table(found) if found else say("No pull request is watched.")


@app.command()
def tick(slug: SlugOrHere = None, as_json: JsonOption = False) -> None:
    """Read the pull request now. The schedule stays as it is."""
    project = catalog.find_active(slug)
    _read_now(project)
    _show(project.slug, as_json)


@app.command()
def digest(slug: SlugOrHere = None, as_json: JsonOption = False) -> None:
    """Show what needed attention at the last read, with the feedback and the ends of failed logs."""
    project, for_person = catalog.find_active(slug), caller.is_person()
    if digests.read(project.slug) is None:
        _read_now(project)
    found, watch = digests.read(project.slug), watches.read(project.slug)
    assert found
    found.ready &= not (watch and watch.hold)
    if as_json:
        return emit_json(fields_of(digests.PersonsDigestView if for_person else digests.DigestView, found))
    stale = f"This may be out of date: {watch.error}\n\n" if watch and watch.error else ""
    say(stale + digests.render(found, for_person=for_person))
    if found.items and (owner := project.manifest.owner) and caller.session() == owner:
        say(f"Those steps are for the agent of {project.slug}. To have it take them: relay stack deliver {owner}")
    return None


@app.command(hidden=True)
def serve() -> None:
    """Be the watcher process."""
    process.serve()


def _read_now(project: Project) -> None:
    handlers.on_pull_request("read", project.slug, notice, reader=caller.session())


def _show(slug: str, as_json: bool) -> None:
    watch = watches.read(slug)
    if watch is None:
        raise RelayError(f"{slug} has no watch", f"relay pr watch start {slug}")
    view = summary.watch_view(watch)
    if as_json:
        return emit_json({**view, "running": process.is_running()})
    _table([view])
    for line in (*view["attention"], *view["for_person"]):
        say(f"  {line}")
    return None


def _table(found: list[WatchView]) -> None:
    def row(view: WatchView) -> list[str]:
        next_read = "not watched" if not view["active"] else local_time(view["next_read"] or stamp())
        return [view["slug"], view["url"], view["summary"], local_time(view["last_read"] or ""), next_read]

    table(("PROJECT", "PULL REQUEST", "STATE", "LAST READ", "NEXT READ"), map(row, found))
    for view in found:
        if view["error"]:
            say(f"{view['slug']} cannot be read: {view['error']}")
    if any(view["active"] for view in found) and not process.is_running():
        say(f"The watcher is not running. Start it with: relay pr watch start {found[0]['slug']}")


def _follow(slug: str | None, as_json: bool) -> None:
    entries, offset = logs.read_from(paths.watcher_journal(), 0)
    entries, absent = entries[-20:], 0
    while True:
        for entry in entries:
            if slug in (None, entry["subject"]):
                say(
                    json.dumps(entry)
                    if as_json
                    else f"{local_time(entry['time'])}  {entry['subject']}: {entry['text']}"
                )
        absent = 0 if process.is_running() else absent + 1
        if absent > (20 if absent and process.is_wanted() else 1):  # it is away for a moment when it is replaced
            return
        time.sleep(process.TICK_SECONDS)
        rotated = not paths.watcher_journal().exists() or paths.watcher_journal().stat().st_size < offset
        entries, offset = logs.read_from(paths.watcher_journal(), 0 if rotated else offset)
