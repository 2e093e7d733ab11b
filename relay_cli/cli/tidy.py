"""`relay archive`, `relay restore` and `relay gc`."""

from dataclasses import asdict
from itertools import chain
from typing import Annotated

import typer

from relay_cli.checkouts import ignored, mirrors, warm
from relay_cli.cli import options
from relay_cli.cli.options import YesOption
from relay_cli.cli.output import JsonOption, emit_json, has_terminal, notice, say
from relay_cli.errors import RelayError
from relay_cli.projects import archive as archives
from relay_cli.projects import catalog
from relay_cli.reviews import upkeep
from relay_cli.store import paths
from relay_cli.text import listed
from relay_cli.views import summary

app = typer.Typer()


@app.command()
def archive(
    slugs: Annotated[list[str], typer.Argument(metavar="SLUG...", autocompletion=options.complete_slug)],
    force: Annotated[bool, typer.Option("--force", "-f", help="Stop its session, and save unmerged work.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove each project's worktree and file it away. Refuses one that holds unmerged work.

    Example: relay archive add-retry --force
    """
    names = list(dict.fromkeys(catalog.folder_of(slug).name for slug in slugs))  # a typo stops them all
    archived, refusals = [], []
    for name in names:
        try:
            archived.append(summary.view(archives.archive_named(name, notice, force)))
        except RelayError as error:
            refusals.append(error)
        else:
            if not as_json:
                say(f"Archived {name}. Bring it back with: relay restore {name}")
    if as_json and archived:
        emit_json(archived)
    for refusal in refusals[:-1]:
        notice(f"error: {refusal}")
    if refusals:
        raise refusals[-1]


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
    project = archives.restore(found, notice, options.confirm_setup(yes))
    return emit_json(summary.view(project)) if as_json else say(f"{project.slug} is active, in {project.worktree}")


@app.command()
def gc(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only say what would be archived.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete archived copies of dependencies unasked.")] = False,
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
    if not dry_run:
        warm.sweep()
        mirrors.remove(paths.comparisons())
    _reclaim(dry_run, yes)
    if failed := [entry["slug"] for entry in swept if entry.get("has_failed")]:
        raise RelayError(f"{listed(failed)} could not be cleared away whole: see above", "relay gc")


def _reclaim(dry_run: bool, yes: bool) -> None:
    if not (folders := archives.wasted_space()):
        return
    size = sum(map(ignored.size_of, folders)) / 1e6
    notice(f"Archived projects hold {size:,.1f} MB of dependencies and build output: {listed([*map(str, folders)])}")
    if not dry_run and (yes or (has_terminal() and typer.confirm("Delete these copies?", err=True))):
        ignored.delete(folders)
        notice("Deleted them.")
    else:
        notice("To delete them: relay gc --yes")
