"""Which remotes a project uses; fetching from them and pushing to them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from relay_cli.errors import RelayError
from relay_cli.git.repository import commit_of, file_at, is_ancestor, split_settings
from relay_cli.git.run import NETWORK_TIMEOUT, GitResult, attempt, git, query
from relay_cli.store import files
from relay_cli.text import listed, plain, quoted

SETTING = "relay.remote"  # in git's settings, so that it holds for one clone
LISTING_TIMEOUT = 20
PUSH_TIMEOUT = 1800  # a pre-push hook may run the whole test suite
_REASON_END = 6_000  # characters kept from each end of what a refused push printed


class Unreachable(RelayError):
    """The remote could not be read."""


class Remotes(NamedTuple):
    base: str | None  # where the trunk lives
    push: str | None  # where branches go; another one in a fork
    own: str | None  # the user's own, which is usually `origin`
    set_by: str | None = None  # the setting that names the base; None for a guess


class Update(NamedTuple):
    """A commit for a remote branch. It may replace only `last_pushed`, or history that the local branch once held."""

    branch: str
    commit: str
    last_pushed: str | None = None


def choose(repo: Path) -> Remotes:
    """Choose the base and push remotes. The base is a setting's, else gh's default, else `upstream` or `origin`."""
    names = names_in(repo)
    if len(names) <= 1:
        only = names[0] if names else None
        return Remotes(only, only, only)
    settings = _settings(repo, r"^(remote\.|relay\.remote$)")
    if base := settings.get(SETTING):
        set_by: str | None = SETTING
    elif base := _in_repository_settings(repo):
        set_by = "`remote` in .relay.toml"
    elif base := _default_of_gh(names, settings):
        set_by = "`gh repo set-default`"
    else:
        base, set_by = next((name for name in ("upstream", "origin") if name in names), names[0]), None
    if base not in names:
        message = f"{set_by} names the remote {base}, but {repo} has only {listed(names)}"
        raise RelayError(message, f"git config {SETTING} NAME")
    preferred = (settings.get("remote.pushdefault"), "origin", "fork")
    push = next((name for name in preferred if name in names), base)
    return Remotes(base, push, "origin" if "origin" in names else push, set_by)


def names_in(repo: Path) -> list[str]:
    return git(repo, "remote").split()


def _settings(repo: Path, pattern: str) -> dict[str, str]:
    return dict(split_settings(query(repo, "config", "-z", "--get-regexp", pattern)))


def _in_repository_settings(repo: Path) -> str | None:
    """Return `remote` from the user's own `.relay.toml`. The trunk's cannot be read until the base is chosen."""
    import tomllib

    pushed = (file_at(repo, tracking_ref("origin", name), ".relay.toml") for name in ("HEAD", "main", "master"))
    text = files.read_text(repo / ".relay.toml") or next(filter(None, pushed), "")
    try:
        name = tomllib.loads(text).get("remote")
    except tomllib.TOMLDecodeError:  # named where the settings are read
        return None
    return name.strip() if isinstance(name, str) else None


def _default_of_gh(names: list[str], settings: dict[str, str]) -> str | None:
    """Return the remote that `gh repo set-default` chose. gh marks it with `base`, or with an `owner/name`."""
    for name in names:
        if resolved := settings.get(f"remote.{name}.gh-resolved"):
            ending = re.compile(rf"[:/]{re.escape(resolved)}(\.git)?/?$", re.IGNORECASE)
            return next((other for other in names if ending.search(settings.get(f"remote.{other}.url", ""))), name)
    return None


def track(repo: Path, remote: str, *branches: str) -> None:
    """Make each branch follow its namesake on the remote, so that `git pull` works."""
    settings = _settings(repo, r"^branch\.")
    for branch in branches:
        for key, value in ((f"branch.{branch}.remote", remote), (f"branch.{branch}.merge", f"refs/heads/{branch}")):
            if settings.get(key) != value:
                attempt(repo, "config", "--replace-all", key, value)  # if the file is locked, the next push does it


def folder_pushed_to(repo: Path) -> Path | None:
    """Return the push remote's path, if it is a folder on this machine."""
    remote = choose(repo).push
    url = remote and query(repo, "remote", "get-url", "--push", "--", remote)
    folder = repo / url.removeprefix("file://") if url else None
    return folder.resolve() if folder and os.path.isdir(folder) else None


def tracking_ref(remote: str, branch: str) -> str:
    return f"refs/remotes/{remote}/{branch}"


def default_branch(repo: Path, remote: str) -> tuple[str, str] | None:
    """Ask the remote for its default branch and that branch's commit. None if it has none."""
    lines = [line.split() for line in _list(repo, remote, "--symref", ["HEAD"]) if line.endswith("\tHEAD")]
    return (lines[0][1].removeprefix("refs/heads/"), lines[1][0]) if len(lines) == 2 else None


def tip(repo: Path, remote: str, branch: str) -> str | None:
    """Return a branch's present commit on the remote."""
    return branches(repo, remote, branch).get(branch)


def branches(repo: Path, remote: str, *names: str) -> dict[str, str]:
    """Return the present commit of these branches on the remote, or with no names, of every branch."""
    patterns = [f"refs/heads/{name}" for name in names]
    listed = (line.split("\t") for line in _list(repo, remote, "--heads", patterns) if line)
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in listed}


def delete(repo: Path, remote: str, branch: str, commit: str) -> None:
    """Delete a remote branch, if it is still at that commit."""
    ref = f"refs/heads/{branch}"
    if tip(repo, remote, branch) == commit:
        lease = f"--force-with-lease={ref}:{commit}"
        result = attempt(repo, "push", "--quiet", lease, "--", remote, f":{ref}", timeout=PUSH_TIMEOUT)
        if not result.ok:
            raise _refusal(f"cannot delete {branch} on {remote}", result)


def fetch(repo: Path, remote: str, *branches: str) -> None:
    """Fetch branches by explicit refspecs, since bare and single-branch clones have none that would match."""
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
    """Push the updates atomically, refusing to overwrite commits that were never local."""
    tips = branches(repo, remote, *(update.branch for update in updates))
    leases = {update: _lease(repo, remote, update, tips.get(update.branch, "")) for update in updates}
    due = [update for update in updates if leases[update] != update.commit]
    if not due:
        return
    options = ["--quiet", "--no-follow-tags", "--recurse-submodules=no", *["--atomic"] * (len(due) > 1)]
    options += [f"--force-with-lease=refs/heads/{update.branch}:{leases[update]}" for update in due]
    refspecs = [f"{update.commit}:refs/heads/{update.branch}" for update in due]
    result = attempt(repo, "push", *options, "--", remote, *refspecs, timeout=PUSH_TIMEOUT)
    if not result.ok:
        raise _refusal(f"cannot push {', '.join(update.branch for update in due)} to {remote}", result)


def _refusal(what: str, result: GitResult) -> RelayError:
    """Return an error with all that the push printed. A pre-push hook may give its reason on either stream."""
    lines = plain(f"{result.data.decode(errors='replace')}\n{result.err}").splitlines()
    text = "\n".join(line.rstrip() for line in lines if line.strip() and not line.startswith("hint:"))
    if len(text) > 2 * _REASON_END:
        text = f"{text[:_REASON_END]}\n[{len(text) - 2 * _REASON_END:,} characters left out]\n{text[-_REASON_END:]}"
    return RelayError(f"{what}:\n{quoted(text or result.reason)}")


def _lease(repo: Path, remote: str, update: Update, present: str) -> str:
    """Return `present`, the remote commit that the update replaces. Raises if that holds someone else's work."""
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


def _list(repo: Path, remote: str, option: str, patterns: list[str]) -> list[str]:
    result = attempt(repo, "ls-remote", option, "--", remote, *patterns, timeout=LISTING_TIMEOUT)
    if not result.ok:
        way_out = f"the same command, once this works: git ls-remote {remote}"
        raise Unreachable(f"cannot reach {remote}: {result.reason}", way_out)
    return result.out.split("\n")
