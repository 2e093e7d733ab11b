"""A ready checkout outside the repository, which can show any tree, for as long as it is needed."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from relay_cli.checkouts import consent, copies, layout, leftovers, mirrors, preparation
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.preparation import Unready
from relay_cli.config.repo import RepoConfig, WorktreeConfig
from relay_cli.errors import RelayError
from relay_cli.git import changes, repository, worktrees
from relay_cli.git.repository import Repo
from relay_cli.git.run import git, git_dir
from relay_cli.store.locks import locked
from relay_cli.text import Progress

_PREFIX = "relay-scratch-"


@dataclass(frozen=True)
class Blueprint:
    """What scratch checkouts are made from."""

    like: Checkout  # they get no more access than it has
    revision: str  # a commit or a tree
    config: WorktreeConfig
    trunk: str
    log: Path  # of the set-up
    report: Progress
    confirm: Confirm = consent.nobody_to_ask
    borrows: bool = False  # copy the dependencies that are installed in `like`, which is quicker than installing

    @property
    def name(self) -> str:
        """The name of a checkout's folder. Some file servers refuse to serve from a hidden one."""
        return self.like.main.name.lstrip(".")

    @cached_property
    def repo(self) -> Repo:
        return repository.locate(self.like.repo)

    def copied_files(self) -> list[str]:
        """The ignored files that a checkout gets from the user's."""
        return copies.named_files(self.like.main, self.like.folder, self.config.copy_, self.trunk, self.like.main)


@dataclass(frozen=True)
class Isolation:
    """What is opened to a checkout that is otherwise kept apart from all that the user has."""

    has_network: bool = False
    writable: Sequence[Path] = ()

    @classmethod
    def of(cls, like: Checkout, config: RepoConfig, has_network: bool) -> "Isolation":
        return cls(has_network, [like.main / os.path.expanduser(folder) for folder in config.proof.writable])


class Worktree:
    """A scratch checkout with a check's usual access: a worktree of the user's repository."""

    def __init__(self, source: Blueprint, checkout: Checkout, commit: str) -> None:
        self.checkout, self._source = checkout, source
        self.layout = layout.of_tree(checkout.repo, commit)
        self.unready = set_up(source, checkout, commit)
        self._shown: str | None = commit
        self._made = leftovers.untracked(checkout.folder)
        self._git = {"GIT_DIR": str(git_dir(checkout.folder)), "GIT_WORK_TREE": str(checkout.folder)}

    def show(self, tree: str) -> None:
        """Check out a commit or a tree, unless it is there already, and install what its manifests now ask for."""
        checkout, source = self.checkout, self._source
        if not self._shown or repository.tree_of(checkout.repo, tree) != repository.tree_of(checkout.repo, self._shown):
            commit = commit_for(checkout.repo, tree)
            kept = ["--exclude=/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", name) for name in self._made]
            git(checkout.folder, "reset", "--quiet", "--hard", commit, env=self._git)
            git(checkout.folder, "clean", "-fdq", *kept, env=self._git)
            self.layout = layout.of_tree(checkout.repo, commit)
            preparation.refresh(
                preparation.Preparation(checkout, self.layout, source.config, source.log, source.report)
            )
        self._shown = tree

    def forget(self) -> None:
        """Have the next `show` check its tree out again, as a command has changed the files."""
        self._shown = None


@contextmanager
def worktree(source: Blueprint) -> Iterator[Worktree]:
    """Check out the revision, and prepare it as a project's worktree would be."""
    repo = source.repo
    commit = commit_for(repo.root, source.revision)
    with holder(repo) as folder:
        checkout = replace(source.like, folder=folder / source.name)
        try:
            worktrees.add(repo, checkout.folder, commit, None, source.report)
            yield Worktree(source, checkout, commit)
        finally:
            worktrees.remove(repo, checkout.folder)


def commit_for(repo: Path, revision: str) -> str:
    return repository.commit_of(repo, revision) or changes.scratch_commit(repo, revision)


def set_up(source: Blueprint, checkout: Checkout, commit: str, with_linters: bool = True) -> Unready | None:
    """Bring the ignored files and the dependencies into a new checkout."""
    copies.copy_ignored(checkout.main, checkout.folder, source.config.copy_, source.trunk)
    packages = layout.of_tree(checkout.repo, commit)
    job = preparation.Preparation(
        checkout, packages, source.config, source.log, source.report, source.confirm, with_linters
    )
    if source.borrows and source.config.is_automatic:
        preparation.borrow(job, source.like.folder)
    return preparation.prepare(job)


@contextmanager
def holder(repo: Repo) -> Iterator[Path]:
    """Yield an empty folder for one scratch checkout, having removed those of processes that were killed.

    It is in the temporary folder: a sandboxed agent may write there, and unlike the path of Relay's home or the
    cache, that one has no hidden folder.
    """
    _remove_abandoned(repo)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with locked(folder / ".lock"):
        try:
            yield folder
        finally:
            mirrors.remove(folder)


def _remove_abandoned(repo: Repo) -> None:
    in_use = RelayError("it is in use")
    for folder in worktrees.every(repo.root):
        if folder.parent.name.startswith(_PREFIX) and folder != repo.root:
            with suppress(RelayError, OSError), locked(folder.parent / ".lock", busy=in_use):
                worktrees.remove(repo, folder)
                mirrors.remove(folder.parent)
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(RelayError, OSError):
            if _holds_a_clone(folder):
                with locked(folder / ".lock", busy=in_use):
                    mirrors.remove(folder)


def _holds_a_clone(folder: Path) -> bool:
    """A new holder is empty until its lock is taken. One with a worktree is left to that worktree's repository."""
    is_ours = not folder.is_symlink() and folder.stat().st_uid == os.getuid()
    has_worktree = any(path.is_file() for path in folder.glob("*/.git"))
    return is_ours and not has_worktree and bool(set(os.listdir(folder)) - {".lock"})
