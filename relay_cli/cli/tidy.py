"""`relay archive`, `relay restore` and `relay gc`."""

from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import Annotated

import typer

from relay_cli.cli import options
from relay_cli.cli.options import SlugArgument, YesOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.projects import archive as archives
from relay_cli.projects import catalog, views
from relay_cli.reviews import upkeep

app = typer.Typer()


@app.command()
def archive(
    slug: SlugArgument,
    force: Annotated[bool, typer.Option("--force", "-f", help="Stop its session, and save unmerged work.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove a project's worktree and file it away. Refuses while it holds unmerged work.

    Example: relay archive add-retry --force
    """
    project = archives.archive(catalog.find(slug), notice, force)
    if as_json:
        return emit_json(views.view(project))
    return say(f"Archived {project.slug}. Bring it back with: relay restore {project.slug}")


@app.command()
def restore(
    slug: Annotated[str, typer.Argument(help="An archived project.", autocompletion=options.complete_archived)],
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Bring back an archived project, with its branch, its worktree and any uncommitted work.

    Example: relay restore add-retry
    """
    found = catalog.find(slug, ("archived", "active"))
    project = archives.restore(found, notice, partial(options.confirm_setup, yes=yes))
    return emit_json(views.view(project)) if as_json else say(f"{project.slug} is active, in {project.worktree}")


@app.command()
def gc(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only say what would be archived.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Fetch, then archive every project that has merged, and clear the reviews of closed pull requests.

    Example: relay gc --dry-run
    """
    swept = []
    for entry in chain(archives.sweep(notice, dry_run), upkeep.sweep(dry_run)):
        swept.append(asdict(entry))
        verb = "Kept" if not entry.archived else "Would clear away" if dry_run else "Cleared away"
        (notice if as_json else say)(f"{verb} {entry.slug}: {entry.reason}")
    if as_json:
        emit_json({"dry_run": dry_run, "projects": swept})
    elif not swept:
        say("There are no active projects.")
