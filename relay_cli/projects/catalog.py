"""List the projects on disk, and find the one that the user means."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from relay_cli.errors import NoSuchProject, RelayError
from relay_cli.mail import mailbox
from relay_cli.projects import moves, naming
from relay_cli.projects.records import REPAIR, Manifest, Project, read_record
from relay_cli.store import paths
from relay_cli.store.records import Damaged
from relay_cli.text import suggestion

STATUSES = ("active", "archived")


def status_dir(name: str) -> Path:
    return paths.projects() / name


def slugs(name: str) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(status_dir(name)) if entry.is_dir() and entry.name[0] != ".")
    except FileNotFoundError:
        return []


def load(folder: Path) -> Project:
    manifest = read_record(folder, "manifest.json", Manifest)
    if manifest is None:
        raise Damaged(f"{folder}/manifest.json is missing", REPAIR)
    return Project(folder, manifest)


def lookup(slug: str | None, statuses: tuple[str, ...] = STATUSES) -> Project | None:
    """Return the project with exactly this slug, if there is one. Unlike `find`, it lists no folder."""
    folders = (status_dir(name) / slug for name in statuses if slug)
    return next((moves.follow(load(folder)) for folder in folders if folder.is_dir()), None)


def get(slug: str) -> Project:
    if project := lookup(slug):
        return project
    raise NoSuchProject(slug)


def taken() -> set[str]:
    """Return the names in use, in lower case, as a file system may ignore case. A slug is also an address for mail."""
    return {slug.lower() for slug in (*slugs("active"), *slugs("archived"), *mailbox.addresses())}


def free_slug(wanted: str) -> str:
    used = taken()
    return next(slug for slug in naming.variants(wanted) if slug.lower() not in used)


def readable(name: str = "active") -> Iterator[Project]:
    """Yield the active or the archived projects, less the damaged ones, which `relay status` names."""
    folder = status_dir(name)
    for slug in slugs(name):
        try:
            yield load(folder / slug)
        except (RelayError, OSError):
            continue


def find(name: str, statuses: tuple[str, ...] = STATUSES) -> Project:
    """Find a project, active or archived, by its slug or by a prefix that only one has."""
    return moves.follow(load(folder_of(name, statuses)))


def folder_of(name: str, statuses: tuple[str, ...] = STATUSES) -> Path:
    listed = {status: slugs(status) for status in statuses}
    if found := pick(name, listed):
        return status_dir(found[0]) / found[1]
    hint = suggestion(name, listed["active"])
    raise NoSuchProject(name, hint if hint.endswith("?") else "")


def pick(name: str, listed: Mapping[str, Sequence[str]]) -> tuple[str, str] | None:
    """Return the status and the slug that a name, or the start of one, stands for. Earlier statuses win."""
    for matches in (str.__eq__, str.startswith):
        for status, present in listed.items():
            found = [slug for slug in present if name and matches(slug, name)]
            if len(found) > 1:
                raise RelayError(f"{name} could be {', '.join(found[:8])}: type more of it")
            if found:
                return status, found[0]
    return None


def find_active(name: str | None) -> Project:
    """Return the named project; with no name, the one whose worktree holds the current folder."""
    project = here() if name is None else find(name)
    if project is None:
        raise RelayError("this folder is not in a project's worktree: name the project, as in -p SLUG", "relay status")
    if project.is_archived:
        raise RelayError(f"{project.slug} is archived", f"relay restore {project.slug}")
    return project


def here() -> Project | None:
    folder = Path.cwd()
    # A worktree's name holds its slug. Trying those first is quick, and lets a damaged record speak for itself.
    names = [part for above, part in pairwise(folder.parts) if above.endswith(".worktrees")][-1:] or folder.parts
    likely = [slug for slug in slugs("active") if any(name.endswith((f"_{slug}", f"-{slug}")) for name in names)]
    for slug in sorted(likely, key=len, reverse=True):
        if _holds(project := moves.follow(load(status_dir("active") / slug)), folder):
            return project
    return next((project for project in map(moves.follow, readable()) if _holds(project, folder)), None)


def _holds(project: Project, folder: Path) -> bool:
    top = project.worktree.resolve()
    if project.is_in_users_checkout:  # which may have other worktrees inside it
        return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None) == top
    return folder.is_relative_to(top)
