"""Which remotes a project uses; fetching from them and pushing to them."""

import os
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


@dataclass(frozen=True)
class Update:
    """A commit for a remote branch. It may replace only `last_pushed`, or history that the local branch once held."""

    branch: str
    commit: str
    last_pushed: str | None = None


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


def push(repo: Path, remote: str, *updates: Update) -> None:
    """All of them or none."""
    leases = {update: _lease(repo, remote, update) for update in updates}
    due = [update for update in updates if leases[update] != update.commit]
    if not due:
        return
    options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", *["--atomic"] * (len(due) > 1)]
    options += [f"--force-with-lease=refs/heads/{update.branch}:{leases[update]}" for update in due]
    refspecs = [f"{update.commit}:refs/heads/{update.branch}" for update in due]
    result = attempt(repo, "push", *options, "--", remote, *refspecs, timeout=PUSH_TIMEOUT)
    if not result.ok:
        raise RelayError(f"cannot push {', '.join(update.branch for update in due)} to {remote}: {result.reason}")
    answers.remote_tips().update({(remote, update.branch): update.commit for update in due})


def _lease(repo: Path, remote: str, update: Update) -> str:
    """The commit that the update replaces, if there is one."""
    present = tip(repo, remote, update.branch) or ""
    if present in ("", update.commit, update.last_pushed) or was_local(repo, update.branch, present, update.commit):
        return present
    raise RelayError(
        f"{remote}/{update.branch} has commits that this worktree lacks, and Relay will not overwrite them",
        "relay pr rebase",
    )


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
