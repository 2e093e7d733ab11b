"""Keep new work from going, unannounced, to a repository other than the one that the user pushes to."""

from collections.abc import Callable
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.forges import remotes as forge_remotes
from relay_cli.git import bases, remotes
from relay_cli.git.remotes import Remotes
from relay_cli.git.repository import Repo
from relay_cli.git.run import attempt, git, query
from relay_cli.projects.records import Project
from relay_cli.store.locks import locked
from relay_cli.text import Progress


def choose_remotes(repo: Repo, folder: Path, report: Progress, ask: Callable[[str], bool] | None = None) -> Remotes:
    """Choose the base remote, skipping one with an unrelated history. With `ask`, the user confirms it once."""
    chosen = remotes.choose(repo.root)
    base, own = chosen.base, chosen.own
    if base is None or own is None or base == own:
        return chosen
    agreed = f"remote.{base}.relay-agreed"
    if _are_unrelated(repo, base, own, folder):
        problem = f"{base} has no history in common with {own}"
        if chosen.set_by:
            raise RelayError(f"{problem}, but {chosen.set_by} names it", _way_to(own))
        git(repo.root, "config", remotes.SETTING, own)
        report(f"{problem}, so projects start from {own}. That is saved as {remotes.SETTING} in git's settings")
    elif not ask or chosen.set_by == remotes.SETTING or query(repo.root, "config", agreed):
        return chosen
    elif where := _elsewhere(repo.root, chosen):
        is_wanted = ask(f"Pull requests from here would open in {where}. Is that right? (No keeps them in {own})")
        git(repo.root, "config", *((agreed, "true") if is_wanted else (remotes.SETTING, own)))
    return remotes.choose(repo.root)


def announce(repo: Path, chosen: Remotes, report: Progress) -> None:
    """Say where a new project's pull request will open, if that is not the user's own remote."""
    if where := _elsewhere(repo, chosen):
        report(f"Its pull request will open in {where}. To use {chosen.own} instead, run: {_way_to(chosen.own)}")


def address(project: Project) -> str | None:
    """Return the repository that the project's pull request would open in, as `host/owner/name`."""
    target = project.destination
    return f"{target.repository.host}/{target.repository.full_name}".lower() if target else None


def refuse_if_changed(project: Project) -> None:
    """Raise if a remote added since the project began would get its pull request only because of its name."""
    chosen, at_creation = project.remotes, project.manifest.opens_in
    if not at_creation or chosen.set_by or address(project) == at_creation:
        return
    if where := _elsewhere(project.repo, chosen):
        raise RelayError(
            f"this project began in {at_creation}, but its pull request would now open in {where}. The user must say",
            f"{_way_to(chosen.own)}, or: {_way_to(chosen.base)}",
        )


def _way_to(remote: str | None) -> str:
    return f"git config {remotes.SETTING} {remote}"


def _elsewhere(repo: Path, chosen: Remotes) -> str | None:
    """Describe where pull requests open, or return None if that is the user's own remote."""
    base, own = chosen.base, chosen.own
    if own is None or base == own or (target := forge_remotes.destination(repo, chosen)) is None:
        return None
    ours = forge_remotes.repository_of(repo, own)
    if ours == target.repository:
        return None
    return f"{target.repository.full_name} (the remote {base}), not in {ours.full_name if ours else own}"


def _are_unrelated(repo: Repo, one: str, other: str, folder: Path) -> bool:
    if (repo.common_dir / "shallow").exists():  # the shared commits may only be out of sight
        return False
    with locked(repo.lock):
        tips = [bases.trunk(repo.root, remote, folder).commit for remote in (one, other)]
    return attempt(repo.root, "merge-base", *tips).code == 1
