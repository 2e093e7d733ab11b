"""Save all that a worktree holds as one commit, and lay it out again."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from relay_cli.git import changes, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.repository import commit_of, current_branch, tree_of
from relay_cli.git.run import git, query
from relay_cli.text import Progress


@dataclass(frozen=True)
class Snapshot:
    """`files` has the working tree, untracked files too, and the other three as its ancestors, as a stash would."""

    files: str
    index: str
    head: str
    tip: str  # of the project's branch, which is `head` unless the worktree had left it


def save(repo: Path, worktree: Path, tip: str, ref: str) -> Snapshot:
    whole = worktrees.is_whole(worktree)
    head = (whole and commit_of(worktree, "HEAD")) or tip
    staged = (whole and query(worktree, "write-tree")) or tree_of(repo, head)  # an index in conflict has no tree
    index = changes.scratch_commit(repo, staged, head, *({tip} - {head}), message="Staged files")
    tree = worktrees.working_tree(repo, worktree) if whole else staged
    files = changes.scratch_commit(repo, tree, head, index, message="Uncommitted files")
    git(repo, "update-ref", ref, files)
    return Snapshot(files, index, head, tip)


def save_before_overwriting(worktree: Path, report: Progress) -> None:
    """Put a worktree's uncommitted files, and its commits that are on no branch, under a ref. Call before any force."""
    has_branchless_commits = query(
        worktree, "rev-list", "-1", "HEAD", "--not", "--branches", "--remotes", "--glob=refs/relay/*"
    )
    if has_branchless_commits or worktrees.uncommitted(worktree):
        ref = f"refs/relay/saved/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        save(worktree, worktree, git(worktree, "rev-parse", "HEAD"), ref)
        report(f"Saved what {worktree} held as {ref}. Its edits: git stash apply {ref}. Its commits: git log {ref}^")


def lay_out(worktree: Path, branch: str, snapshot: Snapshot, report: Progress) -> bool:
    """Put a snapshot into a fresh worktree. False if the branch has moved since, in a way that conflicts with it."""
    tip = commit_of(worktree, f"refs/heads/{branch}") or snapshot.tip
    files, index = snapshot.files, snapshot.index
    if tip != snapshot.tip:
        replayed = changes.replay(worktree, Change(snapshot.head, files, tree_of(worktree, files)), tip)
        if replayed is None or snapshot.head != snapshot.tip:
            return False
        files, index = replayed, tip
    if worktrees.working_tree(worktree, worktree) != tree_of(worktree, files):  # edited after a killed attempt
        save_before_overwriting(worktree, report)
    if tip == snapshot.tip and snapshot.head != tip and current_branch(worktree):
        git(worktree, "checkout", "--quiet", "--force", "--detach", snapshot.head)
    git(worktree, "read-tree", "--reset", "-u", files)
    git(worktree, "read-tree", "--reset", index)
    return True
