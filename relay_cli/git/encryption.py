"""Encrypt what a branch committed as plain text, before it moves onto a base where git-crypt covers those files."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay_cli.git import changes, trees
from relay_cli.git.run import common_dir, git, scratch_index
from relay_cli.git.trees import Entry

_MARK = b"\0GITCRYPT\0"


def covered(worktree: Path, fork: str, commits: Sequence[str], base: str) -> dict[str, str]:
    """Return the files that these commits touch, and that only `base` encrypts. Each comes with its filter's name."""
    if not (common_dir(worktree) / "git-crypt" / "keys").is_dir():
        return {}
    touched = sorted({path for commit in commits for path in changes.paths(worktree, fork, commit)})
    before = _filters(worktree, fork, touched)
    return {path: name for path, name in _filters(worktree, base, touched).items() if path not in before}


def encrypt(worktree: Path, tree: str, filters: Mapping[str, str]) -> str:
    """Return the tree with these files encrypted. The same text always gives git-crypt the same result."""
    entries = {}
    with tempfile.TemporaryDirectory(prefix="relay-attributes-") as scratch:
        attributes = Path(scratch, "attributes")
        store = ("-c", f"core.attributesFile={attributes}", "hash-object", "-w", "--stdin", "--path=relay-encrypted")
        for path, entry in trees.files(worktree, tree, among=filters).items():
            if path in filters and entry.is_file and not (data := trees.read(worktree, entry)).startswith(_MARK):
                attributes.write_text(f"* filter={filters[path]} -text\n")
                entries[path] = Entry(entry.mode, git(worktree, *store, stdin=os.fsdecode(data)))
    return trees.edit(worktree, tree, entries, {})


def _filters(worktree: Path, commit: str, paths: Sequence[str]) -> dict[str, str]:
    with scratch_index() as env:
        git(worktree, "read-tree", commit, env=env)
        listing = "".join(f"{path}\0" for path in paths)
        fields = git(worktree, "check-attr", "--cached", "-z", "--stdin", "filter", env=env, stdin=listing).split("\0")
    return {path: name for path, name in zip(fields[::3], fields[2::3], strict=False) if name.startswith("git-crypt")}
