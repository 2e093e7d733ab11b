"""A ready checkout of any tree, outside the repository, for as long as it is needed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from relay_cli.checkouts import consent, copies, layout, preparation
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.preparation import Unready
from relay_cli.config.repo import WorktreeConfig
from relay_cli.errors import RelayError
from relay_cli.git import changes, repository, worktrees
from relay_cli.git.repository import Repo
from relay_cli.store.locks import locked
from relay_cli.text import Progress

_PREFIX = "relay-scratch-"


@contextmanager
def ready(
    like: Checkout,
    revision: str,
    config: WorktreeConfig,
    trunk: str,
    log: Path,
    report: Progress,
    confirm: Confirm = consent.nobody_to_ask,
    borrows: bool = False,
) -> Iterator[tuple[Checkout, Unready | None]]:
    """Check out a commit or a tree, and prepare it as a project's worktree would be, with the access of `like`.

    With `borrows`, it gets a copy of the dependencies installed in `like`, which is much quicker than installing.

    It goes in the temporary folder: a sandboxed agent may write there, and unlike the path of Relay's home or the
    cache, that one has no hidden folder, which some file servers refuse to serve from.
    """
    repo = repository.locate(like.repo)
    _remove_abandoned(repo)
    commit = repository.commit_of(repo.root, revision) or changes.scratch_commit(repo.root, revision)
    holder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    checkout = replace(like, folder=holder / like.main.name.lstrip("."))
    with locked(holder / ".lock"):
        try:
            worktrees.add(repo, checkout.folder, commit, None, report)
            copies.copy_ignored(checkout.main, checkout.folder, config.copy_, trunk)
            job = preparation.Job(checkout, layout.of_tree(repo.root, commit), config, log, report, confirm)
            if borrows and config.is_automatic:
                preparation.borrow(job, like.folder)
            yield checkout, preparation.prepare(job)
        finally:
            _remove(repo, checkout.folder)


def _remove_abandoned(repo: Repo) -> None:
    """Remove the scratch checkouts of processes that were killed."""
    for folder in worktrees.every(repo.root):
        if folder.parent.name.startswith(_PREFIX) and folder != repo.root:
            with suppress(RelayError, OSError), locked(folder.parent / ".lock", busy=RelayError("it is in use")):
                _remove(repo, folder)


def _remove(repo: Repo, folder: Path) -> None:
    worktrees.remove(repo, folder)
    shutil.rmtree(folder.parent, ignore_errors=True)
