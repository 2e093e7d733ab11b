"""`relay pr`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from relay_cli import forges
from relay_cli.actions import handlers
from relay_cli.cli import options, watch
from relay_cli.cli.details_output import show_unpublished
from relay_cli.cli.options import ProjectOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say, table
from relay_cli.errors import UsageError
from relay_cli.projects import catalog
from relay_cli.projects.records import Project
from relay_cli.store import caller
from relay_cli.text import one_line

app = typer.Typer(help="Open a project's pull request, and see it through.\n\nExample: relay pr open --draft")
app.add_typer(watch.app, name="watch")


@app.command("open")
def open_(
    draft: Annotated[bool, typer.Option("--draft", help="Open it as a draft.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Push the branch and open its pull request with the evidence, or update the one that is open."""
    found = catalog.find_active(project)
    _show(found, handlers.on_pull_request("open", found.slug, notice, draft=draft), as_json)


@app.command()
def push(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Put a fix through the review and check gates, push it, and refresh the evidence."""
    found = catalog.find_active(project)
    _show(found, handlers.on_pull_request("push", found.slug, notice), as_json)


@app.command()
def rebase(
    everything: Annotated[bool, typer.Option("--all", help="Every idle project, with its checks run again.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring the branch up to date, and push it if its review still holds and its checks pass."""
    if everything and project:
        raise UsageError("give a project or --all, not both", "relay pr rebase --all")
    if everything:
        return _rebase_all(as_json)
    found = catalog.find_active(project)
    if opened := handlers.on_pull_request("rebase", found.slug, notice):
        return _show(found, opened, as_json)
    return emit_json({"branch": found.manifest.branch, "pushed": False}) if as_json else None


def _rebase_all(as_json: bool) -> None:
    from relay_cli.actions import updating  # with every gate, which `relay pr watch` must not wait for

    caller.require_person("rebase every project")
    updates = updating.update_all(notice)
    handlers.revive_watcher(notice)
    if as_json:
        emit_json([asdict(each) for each in updates])
    elif updates:
        rows = ([u.slug, u.branch, u.checks, "yes" if u.pushed else "no", one_line(u.note, 300)] for u in updates)
        table(("PROJECT", "BRANCH", "CHECKS", "PUSHED", "NOTE"), rows)
    else:
        say("There are no projects.")
    raise typer.Exit(1 if any(each.has_failed for each in updates) else 0)


@app.command()
def rerun(
    check: Annotated[str, typer.Argument(help="The check's name, or its id in the digest.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have the forge's own CI run a failed job again."""
    outcome = handlers.on_pull_request("rerun", catalog.find_active(project).slug, notice, check=check)
    emit_json({"check": check, "outcome": outcome}) if as_json else say(outcome)


@app.command()
def reply(
    item: Annotated[str, typer.Argument(help="The item's id in the digest.")],
    body_file: Annotated[str, typer.Option(metavar="FILE", help="The reply; - reads it from stdin.")],
    resolve: Annotated[bool, typer.Option("--resolve", help="Resolve the thread too.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a thread, comment or review, marked as written by an agent. A rerun posts once."""
    found = catalog.find_active(project)
    body = options.file_or_stdin(body_file, 4 * forges.at(forges.USUAL_HOST).body_limit)
    sent = handlers.on_pull_request("reply", found.slug, notice, item=item, body=body, resolve=resolve)
    if sent["note"]:
        notice(sent["note"])
    emit_json(sent) if as_json else say(f"{'Replied' if sent['posted'] else 'Already answered'}: {sent['url']}")


def _show(project: Project, opened: dict[str, Any], as_json: bool) -> None:
    handlers.revive_watcher(notice)
    if as_json:
        emit_json(opened)
    elif opened["url"]:
        say(f"{'Opened' if opened['created'] else 'Updated'} {opened['url']}")
    else:
        show_unpublished(project)
