"""A change as content: what a tree does to its base, whichever commits carry it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.git.repository import is_ancestor, split_paths, tree_of
from relay_cli.git.run import about, attempt, compare, git, resolve

# Scratch commits must not need the user's identity, and the same input must give the same commit.
_SCRATCH = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Relay"), ("EMAIL", "relay@localhost"), ("DATE", "946684800 +0000"))
}


@dataclass(frozen=True)
class Change:
    base: str
    head: str
    tree: str


@dataclass(frozen=True)
class Merge:
    tree: str  # with conflict markers, where there are conflicts
    is_clean: bool
    conflicts: list[str]


def of(repo: Path, head: str, *bases: str) -> Change:
    """Return what `head` adds to the newest commit that it shares with any of `bases`."""
    try:
        fork = about(repo, ("merge-base",), head, *bases)
    except RelayError:  # they share no commit
        fork = bases[-1]
    return Change(fork, head, tree_of(repo, head))


def paths(repo: Path, old: str, new: str, *pathspecs: str) -> list[str]:
    return _edits(repo, old, new, *pathspecs)[1::2]


def renames(repo: Path, old: str, new: str) -> dict[str, str]:
    """Return each moved file's new path, by its old one."""
    fields = git(repo, "diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=False))


def line_counts(repo: Path, old: str, new: str, finds_renames: bool = False) -> list[dict[str, Any]]:
    """List each changed file with the lines added and removed, which are None for a binary one."""
    option = "--find-renames" if finds_renames else "--no-renames"
    fields, found = iter(split_paths(git(repo, "diff-tree", "-r", "-z", "--numstat", option, old, new))), []
    for row in fields:
        added, removed, path = row.split("\t", 2)
        names = {"path": path} if path else {"renamed_from": next(fields), "path": next(fields)}
        counts = {"added": None if added == "-" else int(added), "removed": None if removed == "-" else int(removed)}
        found.append({**names, **counts})
    return found


def _edits(repo: Path, old: str, new: str, *pathspecs: str) -> list[str]:
    """List each changed file's modes and hashes before and after, followed by its path."""
    return split_paths(compare(repo, old, new, *pathspecs))


def replay(repo: Path, change: Change, onto: str) -> str | None:
    """Return the tree that the change gives on another base; None on a conflict, or if its objects are gone."""
    if onto == change.base:
        return change.tree
    if not resolve(repo, f"{change.tree}^{{tree}}"):
        return None
    merged = _merge_from(repo, change.base, onto, change.tree)
    return merged.tree if merged and merged.is_clean else None


def merge(repo: Path, base: str, ours: str, theirs: str) -> Merge:
    """Merge what two trees or commits did to `base`, whatever their histories."""
    if merged := _merge_from(repo, base, ours, theirs):
        return merged
    raise RelayError(f"git cannot merge {ours} and {theirs} in {repo}", "git fsck")


def combine(repo: Path, commits: Sequence[str]) -> str:
    """Return a commit with what git alone makes of merging these, conflict markers included."""
    combined = commits[0]
    for other in commits[1:]:
        merged = _merge(repo, combined, other)
        combined = scratch_commit(repo, merged.tree if merged else f"{combined}^{{tree}}", combined, other)
    return combined


def _merge_from(repo: Path, base: str, ours: str, theirs: str) -> Merge | None:
    # Before 2.40, merge-tree cannot be told the merge base, so it gets a history with only that one.
    root = scratch_commit(repo, f"{base}^{{tree}}")
    return _merge(repo, *(scratch_commit(repo, f"{side}^{{tree}}", root) for side in (ours, theirs)))


def _merge(repo: Path, *sides: str) -> Merge | None:
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    result = attempt(repo, "merge-tree", *options, *sides)
    fields = list(takewhile(bool, result.out.split("\0")))
    return Merge(fields[0], result.ok, fields[1:]) if fields else None


def same(repo: Path, old: Change, new: Change) -> bool:
    """Whether two changes make the same edits. A reword or a clean rebase keeps them the same; any edit does not."""
    has_moved = old.base != new.base and resolve(repo, f"{old.tree}^{{tree}}")
    if has_moved and _edits(repo, old.base, old.tree) == _edits(repo, new.base, new.tree):
        return True  # the base did not touch these files, so there is nothing to merge
    return replay(repo, old, new.base) == new.tree


def comparable(repo: Path, earlier: Change, present: Change) -> str | None:
    """Return the tree whose difference from the present one is only the edits made after `earlier`."""
    replayed = replay(repo, earlier, present.base)
    return replayed or (earlier.tree if attempt(repo, "cat-file", "-e", earlier.tree).ok else None)


def edited_since(repo: Path, earlier: Change, present: Change) -> list[str]:
    tree = comparable(repo, earlier, present)
    edited = paths(repo, tree, present.tree) if tree else []
    if edited and tree == earlier.tree and earlier.base != present.base:  # after a conflict, which brings in the base's
        own = {path for each in (earlier, present) for path in paths(repo, each.base, each.tree)}
        edited = [path for path in edited if path in own]
    return edited


def landed(repo: Path, change: Change, target: str) -> bool:
    """Whether `target` took in the whole change at some point, by a squash or a rebase as well."""
    touched = paths(repo, change.base, change.tree)
    if not touched:
        return False
    # Later commits may have changed the same lines again, so each commit that touches these files is a candidate.
    wanted = "\n".join([f"{change.base}..{target}", "--", *(f":(literal){path}" for path in touched[:200])])
    candidates = git(repo, "rev-list", "--first-parent", "--reverse", "--stdin", stdin=wanted + "\n").split()
    tried = [target, *candidates] if candidates or len(touched) > 200 else []
    return any(replay(repo, change, commit) == tree_of(repo, commit) for commit in tried)


def has_merged(repo: Path, tip: str, target: str) -> bool:
    """Whether `target` holds a commit, or has taken in all that it changes."""
    return is_ancestor(repo, tip, target) or landed(repo, of(repo, tip, target), target)


def scratch_commit(repo: Path, tree: str, *parents: str, message: str = "Relay") -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    return git(repo, "commit-tree", "--no-gpg-sign", "-m", message, *options, tree, env=_SCRATCH)
