"""A pull request's files on disk, fetched so that nothing in them runs."""

import base64
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from relay_cli.checkouts import ignored
from relay_cli.errors import RelayError
from relay_cli.forges.github import auth
from relay_cli.forges.model import PullId, Repository
from relay_cli.git import nested, remotes, repository, snapshots, worktrees
from relay_cli.git.repository import Repo, commit_of
from relay_cli.git.run import attempt, git
from relay_cli.projects import places, settings
from relay_cli.reviews import reference
from relay_cli.store.locks import locked
from relay_cli.text import Progress

CLONE_TIMEOUT = 1800


@dataclass(frozen=True)
class PullCheckout:
    repo: Repo
    remote: str
    path: Path
    head: str
    base_tip: str


@contextmanager
def inert_git(host: str) -> Iterator[None]:
    """Keep git from running or fetching anything that a pull request names, during the block.

    A relative `core.hooksPath` would run the pull request's hooks, and its `.lfsconfig` may name any server.
    """
    settings = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "submodule.recurse": "false"}
    settings["core.symlinks"] = "false"  # or reading one of its files could read any of the user's
    if token := auth.token(host):  # by the environment, so that it is in no file and no argument list
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        settings[f"http.https://{host}/.extraHeader"] = f"Authorization: Basic {basic}"
    before, first = dict(os.environ), int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings.items(), first):
        os.environ.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
    os.environ.update(GIT_CONFIG_COUNT=str(first + len(settings)), GIT_LFS_SKIP_SMUDGE="1")
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def prepare(pull: PullId, base: str, folder: Path, known_heads: list[str], report: Progress) -> PullCheckout:
    """Check the pull request out: in the clone that holds `folder` if it is of that repository, else in Relay's own."""
    own = own_clone(pull.repository)
    if (found := reference.clone_of(pull.repository, folder)) and found[0].root != own:
        return _update(*found, pull, base, known_heads, report)
    with locked(own.with_name(f"{own.name}.lock")):
        repo = Repo(own, own / ".git")
        if not _is_sound(repo):
            _clone(pull.repository, own, report)
        return _update(repo, "origin", pull, base, known_heads, report)


def own_clone(of: Repository) -> Path:
    return _private_folder() / of.host / of.full_name.lower()


def edits(path: Path, known_heads: list[str]) -> list[str]:
    """Return what someone has changed in a checkout.

    A missing file is not that: cleaners of temporary folders cause it.
    """
    if not worktrees.is_whole(path):
        return []
    commits = [] if commit_of(path, "HEAD") in known_heads or not known_heads else ["a commit"]
    return [*commits, *(name for name in worktrees.uncommitted(path) if _differs(path, name))]


def unseen_work(path: Path) -> list[str]:
    """Return what someone has put in a checkout that `git status` does not show, and that no tool makes again."""
    if not worktrees.is_whole(path):
        return []
    return list(dict.fromkeys([*worktrees.overlooked_edits(path), *ignored.sort(path).kept, *nested.with_work(path)]))


def remove(pull: PullId, clone: Path, path: Path) -> None:
    if clone.is_dir():
        with suppress(RelayError):  # the clone itself has been half wiped
            worktrees.remove(repo := repository.locate(clone), path)
            for ref in repository.refs(repo.root, _refs(pull)):
                git(repo.root, "update-ref", "-d", ref)
        if clone == own_clone(pull.repository) and not any(clone.glob(".worktrees/*")):
            shutil.rmtree(clone)


def _update(repo: Repo, remote: str, pull: PullId, base: str, known_heads: list[str], report: Progress) -> PullCheckout:
    ours, path = _refs(pull), _place(repo, pull, known_heads)
    with locked(repo.lock):
        refspecs = (f"+refs/pull/{pull.number}/head:{ours}/head", f"+refs/heads/{base}:{ours}/base")
        remotes.fetch_refs(repo.root, remote, *refspecs)
        head, base_tip = git(repo.root, "rev-parse", f"{ours}/head", f"{ours}/base").split()
        if not attempt(repo.root, "merge-base", head, base_tip).ok:  # a shallow clone stops short of the fork
            remotes.fetch_refs(repo.root, remote, *refspecs, unshallow=(repo.common_dir / "shallow").exists())
        git(repo.root, "update-ref", f"{ours}/rounds/{head}", head)  # a force-push must not take it away
    if changed := edits(path, [*known_heads, head]):
        raise RelayError(f"the checkout {path} has been edited ({', '.join(changed[:5])}): save or undo that first")
    if not worktrees.is_whole(path) and repo.root == own_clone(pull.repository):
        worktrees.remove(repo, path)
    worktrees.add(repo, path, head, None, report, submodules=False)
    snapshots.save_before_overwriting(path, report)
    git(path, "checkout", "--quiet", "--force", "--detach", head)
    return PullCheckout(repo, remote, path, head, base_tip)


def _place(repo: Repo, pull: PullId, known_heads: list[str]) -> Path:
    """Return where the checkout is already, or else where it goes.

    Nothing in it runs, so Node's habits do not matter.
    """
    name, folder = f"review-pr-{pull.number}", None
    if repo.root != own_clone(pull.repository):
        if known_heads and (present := worktrees.named(repo, name)) and commit_of(present, "HEAD") in known_heads:
            return present
        with suppress(RelayError):  # a broken `.relay.toml` must not hold up a review
            folder = places.configured(repo, settings.as_last_fetched(repo))
    return (folder or repo.worktrees_dir) / name


def _differs(path: Path, name: str) -> bool:
    """Return whether a file's content really differs from what was committed.

    Git calls a file modified when it was committed with line ends that its attributes forbid.
    """
    if not os.path.lexists(path / name):
        return False
    committed = attempt(path, "rev-parse", f"HEAD:{name}")
    return not committed.ok or committed.out != attempt(path, "hash-object", "--no-filters", "--", name).out


def _refs(pull: PullId) -> str:
    return f"refs/relay/reviews/{pull.number}"


def _is_sound(repo: Repo) -> bool:
    """Return whether a clone is still whole. Cleaners of temporary folders delete file by file, the oldest first."""
    probes = (("config", "--local", "remote.origin.url"), ("rev-list", "--all", "--max-count=1"))
    return repo.root.is_dir() and all(attempt(repo.root, "--git-dir", ".git", *probe).ok for probe in probes)


def _clone(of: Repository, target: Path, report: Progress) -> None:
    report(f"Cloning {of.full_name}")
    partial = target.with_name(f"{target.name}.partial")
    for folder in (partial, target):
        shutil.rmtree(folder, ignore_errors=True)
    url = f"https://{of.host}/{of.full_name}.git"
    options = ("--quiet", "--filter=blob:none", "--no-checkout", "--no-tags", "--origin=origin")
    result = attempt(target.parent, "clone", *options, "--", url, str(partial), timeout=CLONE_TIMEOUT)
    if not result.ok:
        raise RelayError(f"cannot clone {url}: {result.reason}")
    partial.rename(target)


def _private_folder() -> Path:
    """Return a temporary folder of the user's own.

    Anyone may create names in the temporary folder, so this one is used only if it is truly the user's.
    """
    shared = Path(tempfile.gettempdir()).resolve() / "relay-reviews"
    with suppress(OSError):
        shared.mkdir(mode=0o700, exist_ok=True)
        status = shared.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
            shared.chmod(0o700)
            return shared
    cached = platformdirs.user_cache_path() / "relay-reviews"
    cached.mkdir(mode=0o700, parents=True, exist_ok=True)
    return cached.resolve()
