"""Rebase the branch that a worktree has checked out."""

import shutil
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git.repository import git_dir, locate, split_paths, unlock_ref
from relay_cli.git.run import attempt, git

# Whatever the user's settings say: a rebase here moves one branch, and neither stashes nor squashes.
_PLAIN = ("--merge", "--quiet", "--no-update-refs", "--no-autostash", "--no-autosquash", "--no-fork-point")


def onto(worktree: Path, base: str, since: str, holding: int | None = None) -> bool:
    """Replay the commits after `since` on `base`. False when it stopped at a conflict, and is left there."""
    return _ended(worktree, "rebase", *_PLAIN, "--onto", base, since, holding=holding)


def proceed(worktree: Path) -> bool:
    """Go on with a stopped rebase. The files must have been staged, which is how one says that they are resolved."""
    return not conflicts(worktree) and _ended(worktree, "rebase", "--continue")


def abort(worktree: Path) -> None:
    if in_progress(worktree):
        git(worktree, "rebase", "--abort")


def recover(worktree: Path, branch: str) -> None:
    """Undo a rebase whose git was killed. `--abort` fails on its locks, and on state that it had half written."""
    admin = git_dir(worktree)
    assert admin
    for lock in admin.glob("*.lock"):
        lock.unlink()
    unlock_ref(locate(worktree), f"refs/heads/{branch}")
    git(worktree, "checkout", "--quiet", "--force", branch, "--")
    shutil.rmtree(admin / "rebase-merge", ignore_errors=True)


def in_progress(worktree: Path) -> bool:
    admin = git_dir(worktree)
    return admin is not None and any((admin / name).exists() for name in ("rebase-merge", "rebase-apply"))


def conflicts(worktree: Path) -> list[str]:
    return split_paths(git(worktree, "diff", "--name-only", "-z", "--diff-filter=U"))


def _ended(worktree: Path, *args: str, holding: int | None = None) -> bool:
    result = attempt(worktree, *args, holding=holding)
    if not result.ok and not in_progress(worktree):
        raise RelayError(f"git rebase failed in {worktree}: {result.reason}")
    return result.ok
