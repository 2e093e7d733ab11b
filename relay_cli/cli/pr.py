"""`relay pr`."""

from dataclasses import asdict
from typing import Annotated

import typer

from relay_cli.cli.options import ProjectOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.projects import catalog, publish
from relay_cli.projects.records import Project

app = typer.Typer(help="Open a project's pull request.\n\nExample: relay pr open --draft")


@app.command("open")
def open_(
    draft: Annotated[bool, typer.Option("--draft", help="Open it as a draft.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Push the branch and open its pull request with the evidence, or update the one that is open."""
    found = catalog.find_active(project)
    opened = publish.open_pull_request(found, notice, draft)
    if as_json:
        emit_json(asdict(opened))
    elif opened.url:
        say(f"{'Opened' if opened.created else 'Updated'} {opened.url}")
    else:
        show_unpublished(found)


def show_unpublished(project: Project) -> None:
    """Without GitHub, the user takes the branch and its description on from here."""
    if sent := project.state().published:
        say(
            f"Done. With no GitHub remote there is no pull request: {project.manifest.branch} is ready, with this description:\n"
        )
        say(f"{sent.title}\n\n{sent.description}\n\n{sent.evidence}")
