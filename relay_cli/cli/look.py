"""`relay diff` and `relay open`."""

import os
import shlex
import subprocess
from typing import Annotated

import typer

from relay_cli.cli.options import SlugOrHere
from relay_cli.cli.output import JsonOption, emit_json, say
from relay_cli.errors import RelayError
from relay_cli.git import changes
from relay_cli.git.run import git
from relay_cli.projects import catalog, workspace
from relay_cli.projects.records import Project
from relay_cli.views import details

app = typer.Typer()


@app.command()
def diff(
    slug: SlugOrHere = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only which files changed, and by how much.")] = False,
    since_review: Annotated[
        bool, typer.Option("--since-review", help="Only what the last review did not see.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a project's change, uncommitted work included, through git's pager.

    Example: relay diff add-retry --stat
    """
    project = _find(slug, "diff")
    old, new = details.sides(project, since_review)
    if as_json:
        patch = None if stat else git(project.repo, "diff", "--no-color", "--no-ext-diff", old, new)
        emit_json({"from": old, "to": new, "files": changes.line_counts(project.repo, old, new), "patch": patch})
    else:
        folder = project.worktree if workspace.has_checkout(project) else project.repo
        os.execvp("git", ["git", "-C", str(folder), "diff", *["--stat"] * stat, old, new, "--"])


@app.command("open")
def open_(
    slug: SlugOrHere = None,
    editor: Annotated[bool, typer.Option("--editor", help="Open the worktree in $VISUAL or $EDITOR instead.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Open a project's pull request in the browser, or its worktree in your editor.

    Example: relay open add-retry --editor
    """
    project = _find(slug, "open")
    pull = project.state().pr
    if not (target := str(workspace.require(project)) if editor else pull and pull.url):
        raise RelayError(f"{project.slug} has no pull request yet", f"relay open {project.slug} --editor")
    if as_json:
        return emit_json({"worktree" if editor else "url": target})
    if not editor:
        import webbrowser

        say(target)
        webbrowser.open(target)
    elif command := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        raise typer.Exit(
            1 if subprocess.run(f"{command} {shlex.quote(target)}", shell=True, cwd=target).returncode else 0
        )
    else:
        raise RelayError("neither $VISUAL nor $EDITOR is set", f"EDITOR=code relay open {project.slug} --editor")
    return None


def _find(slug: str | None, command: str) -> Project:
    if slug is None and catalog.here() is None:
        raise RelayError("this folder is not in a project's worktree", f"relay {command} SLUG")
    return catalog.find_active(slug)
