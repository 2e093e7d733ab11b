"""Which remotes a project uses; fetching from them and pushing to them."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import answers
from relay_cli.git.repository import commit_of, is_ancestor
from relay_cli.git.run import NETWORK_TIMEOUT, attempt, git, query

LISTING_TIMEOUT = 20
PUSH_TIMEOUT = 1800  # a pre-push hook may run the whole test suite


class Unreachable(RelayError):
    """The remote could not be read."""


@dataclass(frozen=True)
class Remotes:
    base: str | None  # where the trunk lives
    push: str | None  # where branches go; another one in a fork


def choose(repo: Path) -> Remotes:
    names = git(repo, "remote").split()
    if len(names) <= 1:
        only = names[0] if names else None
        return Remotes(only, only)
    base = next((name for name in ("upstream", "origin") if name in names), names[0])
    preferred = (query(repo, "config", "remote.pushDefault"), "origin", "fork")
    return Remotes(base, next((name for name in preferred if name in names), base))


def folder_pushed_to(repo: Path) -> Path | None:
    """The push remote, where that is a folder on this machine."""
    remote = choose(repo).push
    url = remote and query(repo, "remote", "get-url", "--push", "--", remote)
    folder = repo / url.removeprefix("file://") if url else None
    return folder.resolve() if folder and os.path.isdir(folder) else None


def tracking_ref(remote: str, branch: str) -> str:
    return f"refs/remotes/{remote}/{branch}"


def default_branch(repo: Path, remote: str) -> tuple[str, str] | None:
    """The remote's default branch and its commit right now; None when it has none."""
    lines = [line.split() for line in _list(repo, "--symref", "--", remote, "HEAD") if line.endswith("\tHEAD")]
    return (lines[0][1].removeprefix("refs/heads/"), lines[1][0]) if len(lines) == 2 else None


def tip(repo: Path, remote: str, branch: str) -> str | None:
    """A branch's commit on the remote right now."""
    if known := answers.remote_tips().get((remote, branch)):
        return known
    ref = f"refs/heads/{branch}"
    return next((line.split()[0] for line in _list(repo, "--", remote, ref) if line.endswith(f"\t{ref}")), None)


def branches(repo: Path, remote: str) -> dict[str, str]:
    """Each branch's commit on the remote right now."""
    listed = (line.split("\t") for line in _list(repo, "--heads", "--", remote, "*") if line)
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in listed}


def delete(repo: Path, remote: str, branch: str, commit: str) -> None:
    """Only while the remote branch is still at that commit."""
    ref = f"refs/heads/{branch}"
    answers.remote_tips().pop((remote, branch), None)
    if tip(repo, remote, branch) == commit:
        git(
            repo, "push", "--quiet", f"--force-with-lease={ref}:{commit}", "--", remote, f":{ref}", timeout=PUSH_TIMEOUT
        )


def fetch(repo: Path, remote: str, *branches: str) -> None:
    """The refspec is spelt out because bare and single-branch clones have none that would match."""
    refspecs = [f"+refs/heads/{branch}:{tracking_ref(remote, branch)}" for branch in branches]
    fetch_refs(repo, remote, *refspecs)


def fetch_refs(repo: Path, remote: str, *refspecs: str, unshallow: bool = False) -> None:
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    result = attempt(
        repo, "fetch", *quietly, *["--unshallow"] * unshallow, "--", remote, *refspecs, timeout=NETWORK_TIMEOUT
    )
    if not result.ok:
        raise Unreachable(f"cannot fetch from {remote}: {result.reason}")


def push(repo: Path, remote: str, branch: str, commit: str, ours: Collection[str] = ()) -> None:
    """Put one commit on one remote branch, replacing only history that the local branch once held, or `ours`."""
    present = tip(repo, remote, branch)
    if present == commit:
        return
    if present and present not in ours and not was_local(repo, branch, present, commit):
        raise RelayError(
            f"{remote}/{branch} has commits that this worktree lacks, and Relay will not overwrite them",
            "relay pr rebase",
        )
    ref = f"refs/heads/{branch}"
    only_this = ("--no-follow-tags", "--recurse-submodules=no", f"--force-with-lease={ref}:{present or ''}")
    result = attempt(repo, "push", "--quiet", *only_this, "--", remote, f"{commit}:{ref}", timeout=PUSH_TIMEOUT)
    if not result.ok:
        raise RelayError(f"cannot push {branch} to {remote}: {result.reason}")
    answers.remote_tips()[remote, branch] = commit


def was_local(repo: Path, branch: str, theirs: str, commit: str) -> bool:
    if not commit_of(repo, theirs):
        return False
    former_tips = (query(repo, "rev-list", "--walk-reflogs", f"refs/heads/{branch}") or "").split()
    return any(is_ancestor(repo, theirs, held) for held in dict.fromkeys([commit, *former_tips]))


def _list(repo: Path, *args: str) -> list[str]:
    result = attempt(repo, "ls-remote", *args, timeout=LISTING_TIMEOUT)
    if not result.ok:
        raise Unreachable(f"cannot reach {args[-2]}: {result.reason}")
    return result.out.split("\n")
