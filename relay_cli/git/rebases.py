"""Rebase the branch that a worktree has checked out, and lose nothing of its change."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import changes, encryption, flattening, snapshots, trees, untracked, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.repository import current_branch, head_of, locate, split_paths, tree_of, unlock_ref
from relay_cli.git.run import GitResult, attempt, git, git_dir, git_dir_has, is_hash, query
from relay_cli.text import Progress, listed, silent

# Whatever the user's settings say: a rebase here moves one branch, and neither stashes, squashes nor stages.
_PLAIN = (
    *("--merge", "--quiet", "--no-update-refs", "--no-autostash"),
    *("--no-autosquash", "--no-fork-point", "--no-rerere-autoupdate"),
)
_BY_LIST = ("--interactive", "--force-rebase", "--empty=drop")
_STATE_FOLDERS = ("rebase-merge", "rebase-apply")
_SEARCHED = 50  # of a branch's first commits, for those that its base has squashed


def onto(worktree: Path, base: str, since: str, report: Progress, holding: int | None = None) -> bool:
    """Replay the commits after `since` on `base`. False when it stopped at a conflict, and is left there.

    After Ctrl-C or any other failure, the branch is back where it was. Either way its old tip stays under a ref.
    """
    tip = head_of(worktree, worktree) or "HEAD"
    base = base if is_hash(base) else git(worktree, "rev-parse", f"{base}^{{commit}}")
    worktrees.share_keys(worktree)
    history = flattening.commits(worktree, since, tip)
    has_merges = any(commit.is_merge for commit in history)
    is_straight = not has_merges and [each.parents for each in history[:1]] == [[since]]
    forks = since if is_straight else query(worktree, "merge-base", "--all", tip, since) or since
    fork = changes.combine(worktree, forks.split())
    line, steps = [commit.hash for commit in history], []
    if has_merges:
        line = flattening.flatten(worktree, fork, history)
        steps = _picks(line)
    elif squashed := _last_squashed(worktree, fork, line, base):
        since = fork = squashed
        line = line[line.index(squashed) + 1 :]
    if filters := encryption.covered(worktree, fork, line, base):
        fork, *line = flattening.rewrite(worktree, fork, line, lambda tree: encryption.encrypt(worktree, tree, filters))
        steps = _picks(line)
    before = Change(fork, tip, tree_of(worktree, line[-1] if line else fork))
    is_one_commit = len(history) == 1 and history[0].parents == [since]
    with untracked.protected(worktree, _added_paths(worktree, tip, base, since, not is_one_commit), report):
        if not _run(worktree, tip, base, since, steps, report, holding):
            return False
        _require_same_change(worktree, before, base, report)
    return True


def take_in(worktree: Path, theirs: str, since: str, report: Progress, holding: int | None = None) -> bool:
    """Put the commits after `since` on those that others pushed. Returns as `onto` does.

    A merge among them cannot be replayed on a branch that lacks its other side, so then the two are merged.
    """
    tip = git(worktree, "rev-parse", "HEAD")
    if not any(commit.is_merge for commit in flattening.commits(worktree, since, tip)):
        return onto(worktree, theirs, since, report, holding)
    worktrees.share_keys(worktree)
    with untracked.protected(worktree, _added_paths(worktree, tip, theirs, tip), report):
        return _run(worktree, tip, tip, tip, [f"merge {theirs} # Merge the remote branch"], report, holding)


def proceed(worktree: Path, report: Progress) -> bool:
    """Continue a stopped rebase. Returns False if conflicts remain unstaged, or it stops at new ones."""
    if conflicts(worktree):
        return False
    if is_merging(worktree):
        git(worktree, "commit", "--quiet", "--no-edit")
    return _ended(worktree, attempt(worktree, "rebase", "--continue"), report)


def is_merging(worktree: Path) -> bool:
    """Whether a rebase has stopped in a merge. Unless that is committed, git drops it if it changes no file."""
    return git_dir_has(worktree, "MERGE_HEAD")


def undo(worktree: Path, branch: str, report: Progress) -> None:
    """Give up a rebase, after saving what that overwrites. `--abort` fails on the remains of a git that was killed."""
    if (admin := git_dir(worktree)) is None or not in_progress(worktree):
        return
    for lock in (admin / "index.lock", *admin.glob("*HEAD.lock"), *admin.glob("[A-Z]*_*.lock")):
        lock.unlink(missing_ok=True)
    unlock_ref(locate(worktree), f"refs/heads/{branch}")
    snapshots.save_before_overwriting(worktree, report)
    git(worktree, "checkout", "--quiet", "--force", branch, "--")
    for name in _STATE_FOLDERS:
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


def in_progress(worktree: Path | str) -> bool:
    return git_dir_has(worktree, *_STATE_FOLDERS)


def conflicts(worktree: Path) -> list[str]:
    return split_paths(git(worktree, "diff", "--name-only", "-z", "--diff-filter=U"))


def _picks(commits: Sequence[str]) -> list[str]:
    return [f"pick {commit}" for commit in commits] or ["noop"]


def _run(
    worktree: Path, tip: str, base: str, since: str, steps: Sequence[str], report: Progress, holding: int | None
) -> bool:
    """Run the rebase, by git's own list of steps unless there are `steps`."""
    branch, env = current_branch(worktree) or "HEAD", {}
    snapshots.save_commit(worktree, branch, tip)
    command = ["rebase", *_PLAIN]
    if steps:
        command = ["-c", "rebase.missingCommitsCheck=ignore", *command, *_BY_LIST]
        env = {"GIT_SEQUENCE_EDITOR": f"printf '%s\\n' {shlex.join(steps)} >"}
    try:
        return _ended(worktree, attempt(worktree, *command, "--onto", base, since, env=env, holding=holding), report)
    except (KeyboardInterrupt, RelayError):
        if in_progress(worktree):
            has_work = has_later_work(worktree) or worktrees.overlooked_edits(worktree)
            undo(worktree, branch, report if has_work else silent)
        raise


def _last_squashed(worktree: Path, fork: str, commits: Sequence[str], base: str) -> str | None:
    """Return the last commit up to which the base has the whole change. One by one, those would conflict with it."""
    changed, found = set(changes.paths(worktree, fork, base)), None
    for commit in commits[:_SEARCHED]:
        touched = changes.paths(worktree, fork, commit)
        if not changed.issuperset(touched):
            break
        change = Change(fork, commit, tree_of(worktree, commit))
        if touched and changes.replay(worktree, change, base) == tree_of(worktree, base):
            found = commit
    return found


def _added_paths(worktree: Path, tip: str, base: str, since: str, has_several_commits: bool = False) -> set[str]:
    """Return the paths that `tip` lacks, and that the base has or a replayed commit adds on the way."""
    own, by_base = trees.differences(worktree, since, tip), trees.differences(worktree, since, base)
    found = {path for path, entries in by_base.items() if not entries.old}
    found |= {path for path in own if path not in by_base or by_base[path].new}
    if has_several_commits:
        added = ("--no-show-signature", "--format=", "-z", "--name-only", "--no-renames", "--diff-filter=A")
        found.update(split_paths(git(worktree, "log", *added, tip, f"^{since}")))
    return found - {path for path, entries in own.items() if entries.new}


def _require_same_change(worktree: Path, before: Change, base: str, report: Progress) -> None:
    """Put the branch back, if a rebase that met no conflict has altered its change all the same."""
    head = head_of(worktree, worktree) or "HEAD"
    after = Change(base, head, tree_of(worktree, head))
    if changes.same(worktree, before, after) or (expected := changes.replay(worktree, before, base)) is None:
        return
    if altered := changes.paths(worktree, expected, after.tree):
        branch = current_branch(worktree) or "HEAD"
        ref = snapshots.save_commit(worktree, branch, after.head)
        git(worktree, "reset", "--quiet", "--keep", before.head)
        _update_submodules(worktree, report)
        in_worktree = f"git -C {shlex.quote(str(worktree))}"
        raise RelayError(
            f"a rebase would alter what {branch} does to {listed(altered)}, so it is back where it was",
            f"{in_worktree} diff {expected[:12]} {ref}, and to accept that: {in_worktree} reset --keep {ref}",
        )


def _update_submodules(worktree: Path, report: Progress) -> None:
    if (worktree / ".gitmodules").exists():  # or one that the base moved would look like an edit that undoes that
        worktrees.update_submodules(locate(worktree), worktree, report)


def _ended(worktree: Path, result: GitResult, report: Progress) -> bool:
    if result.ok:
        _update_submodules(worktree, report)
        return True
    if in_progress(worktree) and conflicts(worktree):
        return False
    raise RelayError(f"git rebase failed in {worktree}: {result.reason}")
