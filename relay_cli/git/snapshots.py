"""Save all that a worktree holds as one commit, and lay it out again."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from relay_cli.git import changes, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.repository import Repo, commit_of, current_branch, locate, tip_of, tree_of, unlock_ref
from relay_cli.git.run import attempt, git, query
from relay_cli.text import Progress


@dataclass(frozen=True)
class SavedWork:
    """`files` has the working tree, untracked files too, and the other three as its ancestors, as a stash would."""

    files: str
    index: str
    head: str
    tip: str  # of the project's branch, which is `head` unless the worktree had left it
    overlooked: dict[str, str]  # see `worktrees.overlooked`


def save(repo: Path, worktree: Path, tip: str, ref: str) -> SavedWork:
    whole = worktrees.is_whole(worktree)
    head = (whole and commit_of(worktree, "HEAD")) or tip
    staged = (whole and query(worktree, "write-tree")) or tree_of(repo, head)  # an index in conflict has no tree
    index = changes.scratch_commit(repo, staged, head, *({tip} - {head}), message="Staged files")
    overlooked = worktrees.overlooked(worktree) if whole else {}
    tree = worktrees.working_tree(repo, worktree, overlooked) if whole else staged
    files = changes.scratch_commit(repo, tree, head, index, message="Uncommitted files")
    git(repo, "update-ref", ref, files)
    return SavedWork(files, index, head, tip, overlooked)


def save_commit(repo: Path, name: str, commit: str) -> str:
    """Put a commit that is about to leave its branch or worktree under a ref, and return that."""
    ref = f"refs/relay/saved/{name.replace('/', '_')}-{commit[:10]}"
    if not attempt(repo, "update-ref", ref, commit).ok:
        unlock_ref(locate(repo), ref)
        git(repo, "update-ref", ref, commit)
    return ref


def save_from_deleted(repo: Repo, worktree: Path, branch: str, report: Progress) -> None:
    """Save the commits of a deleted worktree that are on no branch, before git forgets that worktree."""
    if (last := worktrees.last_commit_made(repo, worktree)) and _is_adrift(repo.root, last):
        ref = save_commit(repo.root, branch, last)
        report(f"The last commit made in {worktree} is on no branch, so it is saved as {ref}")


def _is_adrift(repo: Path, commit: str) -> bool:
    return bool(query(repo, "rev-list", "-1", commit, "--not", "--branches", "--remotes", "--glob=refs/relay/*"))


def save_before_overwriting(worktree: Path, report: Progress) -> None:
    """Put a worktree's uncommitted files, and its commits that are on no branch, under a ref. Call before any force."""
    if _is_adrift(worktree, "HEAD") or worktrees.uncommitted(worktree) or worktrees.overlooked_edits(worktree):
        ref = f"refs/relay/saved/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        save(worktree, worktree, git(worktree, "rev-parse", "HEAD"), ref)
        report(f"Saved what {worktree} held as {ref}. Its edits: git stash apply {ref}. Its commits: git log {ref}^")


def lay_out(worktree: Path, branch: str, snapshot: SavedWork, report: Progress) -> bool:
    """Put a snapshot into a fresh worktree. False if the branch has moved since, in a way that conflicts with it."""
    tip = tip_of(worktree, branch) or snapshot.tip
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
    worktrees.overlook(worktree, snapshot.overlooked)
    return True
