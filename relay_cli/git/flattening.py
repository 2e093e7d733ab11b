"""Turn a history with merges into a straight one with the same result.

`git rebase` leaves merge commits out, and with them each edit that was made in one and each conflict that one resolved.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from relay_cli.git import changes, trees
from relay_cli.git.repository import is_ancestor, tree_of
from relay_cli.git.run import git


class Commit(NamedTuple):
    hash: str
    parents: list[str]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


def commits(repo: Path, since: str, tip: str) -> list[Commit]:
    """Return the commits after `since`, each after its parents."""
    listing = git(repo, "rev-list", "--reverse", "--topo-order", "--parents", tip, f"^{since}")
    return [Commit(name, parents) for name, *parents in map(str.split, listing.splitlines())]


def flatten(repo: Path, fork: str, history: list[Commit]) -> list[str]:
    """Return new commits that lead in a line from `fork` to the last commit's tree.

    A merge's own edits become a commit. A commit whose conflict a merge resolved gets that resolution.
    """
    line, tip = [fork], history[-1].hash
    for position, commit in enumerate(history):
        before, present = _start_of(repo, commit), tree_of(repo, line[-1])
        merged = changes.merge(repo, before, present, commit.hash)
        tree = merged.tree
        if merged.conflicts:
            resolved = trees.differences(repo, tree, _resolution(repo, fork, history[position:]))
            tree = trees.edit(repo, tree, {p: resolved[p].new for p in merged.conflicts if p in resolved}, {})
        was_empty = not commit.is_merge and tree_of(repo, before) == tree_of(repo, commit.hash)
        if tree != present or was_empty:
            line.append(_copy(repo, commit, tree, line[-1]))
    if tree_of(repo, line[-1]) != tree_of(repo, tip):
        last_merge = next(commit for commit in reversed(history) if commit.is_merge)
        line.append(_copy(repo, last_merge, tree_of(repo, tip), line[-1]))
    return line[1:]


def rewrite(repo: Path, fork: str, line: Sequence[str], edit: Callable[[str], str]) -> list[str]:
    """Return a copy of `fork` and of a line of commits on it, each with its tree edited."""
    copies = [changes.scratch_commit(repo, edit(tree_of(repo, fork)))]
    for commit in line:
        copies.append(_copy(repo, Commit(commit, []), edit(tree_of(repo, commit)), copies[-1]))
    return copies


def _start_of(repo: Path, commit: Commit) -> str:
    """Return what a commit's author began with."""
    if commit.parents:
        return changes.combine(repo, commit.parents)
    return git(repo, "mktree", stdin="")


def _resolution(repo: Path, fork: str, rest: list[Commit]) -> str:
    """Return a tree in which the first commit's conflicts with `fork` are resolved."""
    merges = (commit.hash for commit in rest if commit.is_merge and is_ancestor(repo, rest[0].hash, commit.hash))
    replayed = (changes.replay(repo, changes.of(repo, merge, fork), fork) for merge in merges)
    return next(filter(None, replayed), rest[-1].hash)


def _copy(repo: Path, commit: Commit, tree: str, parent: str) -> str:
    """Commit a tree with another commit's author and message."""
    shown = ("--no-show-signature", "--encoding=UTF-8", "--date=raw", "--format=%an%x00%ae%x00%ad%x00%B")
    name, email, date, message = git(repo, "log", "-1", *shown, commit.hash).split("\0", 3)
    if commit.is_merge:
        message = f"Keep the edits made in a merge\n\n{message}"
    author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
    return git(repo, "commit-tree", "--no-gpg-sign", "-p", parent, tree, env=author, stdin=message)
