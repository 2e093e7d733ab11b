"""Rebase the branch that a worktree has checked out."""

import shutil
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import snapshots, worktrees
from relay_cli.git.repository import current_branch, git_dir, locate, split_paths, unlock_ref
from relay_cli.git.run import Result, attempt, git, query
from relay_cli.text import Progress, silent

# Whatever the user's settings say: a rebase here moves one branch, and neither stashes, squashes nor stages.
_PLAIN = (
    *("--merge", "--quiet", "--no-update-refs", "--no-autostash"),
    *("--no-autosquash", "--no-fork-point", "--no-rerere-autoupdate"),
)


def onto(worktree: Path, base: str, since: str, report: Progress, holding: int | None = None) -> bool:
    """Replay the commits after `since` on `base`. False when it stopped at a conflict, and is left there.

    After Ctrl-C or any other failure, the branch is back where it was.
    """
    branch = current_branch(worktree) or "HEAD"
    try:
        result = attempt(worktree, "rebase", *_PLAIN, "--onto", base, since, holding=holding)
        return _ended(worktree, result, report)
    except (KeyboardInterrupt, RelayError):
        if in_progress(worktree):
            undo(worktree, branch, report if has_later_work(worktree) else silent)
        raise


def proceed(worktree: Path, report: Progress) -> bool:
    """Continue a stopped rebase. Returns False if conflicts remain unstaged, or it stops at new ones."""
    return not conflicts(worktree) and _ended(worktree, attempt(worktree, "rebase", "--continue"), report)


def undo(worktree: Path, branch: str, report: Progress) -> None:
    """Give up a rebase, after saving what that overwrites. `--abort` fails on the remains of a git that was killed."""
    if (admin := git_dir(worktree)) is None or not in_progress(worktree):
        return
    for lock in (admin / "index.lock", *admin.glob("*HEAD.lock"), *admin.glob("[A-Z]*_*.lock")):
        lock.unlink(missing_ok=True)
    unlock_ref(locate(worktree), f"refs/heads/{branch}")
    snapshots.save_before_overwriting(worktree, report)
    git(worktree, "checkout", "--quiet", "--force", branch, "--")
    for name in ("rebase-merge", "rebase-apply"):
        shutil.rmtree(admin / name, ignore_errors=True)
    for name in ("REBASE_HEAD", "CHERRY_PICK_HEAD", "MERGE_MSG"):
        (admin / name).unlink(missing_ok=True)


def has_later_work(worktree: Path) -> bool:
    """Whether somebody has committed or edited in a worktree since its rebase stopped."""
    last = query(worktree, "log", "--walk-reflogs", "-1", "--format=%gs", "HEAD") or ""
    if last.startswith(("commit", "cherry-pick", "revert", "am")) and current_branch(worktree) is None:
        return True
    admin = git_dir(worktree) or worktree
    stopped = max((path.stat().st_mtime_ns for path in admin.glob("rebase-*/*")), default=0)
    edited = (worktree / name for name in worktrees.uncommitted(worktree))
    return any(path.exists() and path.stat().st_mtime_ns > stopped for path in edited)


def in_progress(worktree: Path) -> bool:
    admin = git_dir(worktree)
    return admin is not None and any((admin / name).exists() for name in ("rebase-merge", "rebase-apply"))


def conflicts(worktree: Path) -> list[str]:
    return split_paths(git(worktree, "diff", "--name-only", "-z", "--diff-filter=U"))


def _ended(worktree: Path, result: Result, report: Progress) -> bool:
    if result.ok:
        if (worktree / ".gitmodules").exists():  # or one that the base moved would look like an edit that undoes that
            worktrees.update_submodules(locate(worktree), worktree, report)
        return True
    if in_progress(worktree) and conflicts(worktree):
        return False
    raise RelayError(f"git rebase failed in {worktree}: {result.reason}")
