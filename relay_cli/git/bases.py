"""Choose the commit that new work starts from: the best there is, online or not."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import remotes
from relay_cli.git.remotes import Unreachable, tracking_ref
from relay_cli.git.repository import commit_of, current_branch, is_ancestor, tip_of
from relay_cli.git.run import query

_USUAL_NAMES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    branch: str  # what a pull request targets
    commit: str
    description: str  # for the user


def trunk(repo: Path, remote: str | None, here: Path) -> Base:
    """Return the default branch, freshly fetched if possible. `here` is the folder that the user is in."""
    if remote is None:
        return known_trunk(repo, None, here, "no remote")
    try:
        default = remotes.default_branch(repo, remote)
        if default is None:
            return known_trunk(repo, remote, here, f"{remote} has no default branch")
        branch, commit = default
        if commit_of(repo, tracking_ref(remote, branch)) != commit:
            remotes.fetch(repo, remote, branch)
            commit = commit_of(repo, tracking_ref(remote, branch)) or commit
        return Base(branch, commit, f"{remote}/{branch}")
    except Unreachable as error:
        return known_trunk(repo, remote, here, error.message)


def named(repo: Path, remote: str | None, here: Path, name: str, default: Base) -> Base:
    """Resolve `--base`: a local or remote branch, or any commit, whose pull request then targets the trunk."""
    branch = name.removeprefix(f"{remote}/")
    theirs = None
    if remote and name != "HEAD":
        with suppress(Unreachable):  # offline, or not a branch there
            remotes.fetch(repo, remote, branch)
        theirs = commit_of(repo, tracking_ref(remote, branch))
    ours = tip_of(repo, name)
    if theirs and (not ours or is_ancestor(repo, ours, theirs)):
        return Base(branch, theirs, f"{remote}/{branch}")
    if ours:
        return Base(name, ours, f"local {name}")
    if commit := commit_of(here, name):
        return replace(default, commit=commit, description=name)
    raise RelayError(f"--base {name} is not a branch, tag or commit of this repository", "git branch --all")


def known_ref(repo: Path, remote: str | None, branch: str) -> str | None:
    """Return a branch's remote-tracking ref, or else its local one, without using the network."""
    return next((ref for ref in _refs_of(remote, branch) if commit_of(repo, ref)), None)


def known_commit(repo: Path, remote: str | None, branch: str) -> str | None:
    """Return the commit of `known_ref`."""
    return next(filter(None, (commit_of(repo, ref) for ref in _refs_of(remote, branch))), None)


def _refs_of(remote: str | None, branch: str) -> list[str]:
    return [*([tracking_ref(remote, branch)] if remote else []), f"refs/heads/{branch}"]


def known_trunk(repo: Path, remote: str | None, here: Path, why: str) -> Base:
    remembered = remote and query(repo, "symbolic-ref", "--quiet", tracking_ref(remote, "HEAD"))
    names = [remembered.removeprefix(f"refs/remotes/{remote}/")] if remembered else []
    names += filter(None, (query(repo, "config", "init.defaultBranch"), *_USUAL_NAMES, current_branch(repo)))
    for name in names:
        if (ref := known_ref(repo, remote, name)) and (commit := commit_of(repo, ref)):
            where = f"local {name}" if ref.startswith("refs/heads/") else f"{remote}/{name} as last fetched"
            return Base(name, commit, f"{where} ({why})")
    if commit := commit_of(here, "HEAD"):
        branch = current_branch(here)
        return Base(branch or "main", commit, f"{branch or 'the detached HEAD'} ({why})")
    raise RelayError("this repository has no commits: make a first commit", 'git commit --allow-empty -m "Start"')
