"""Compare trees file by file, and make new ones, without a worktree."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from relay_cli.git.repository import split_paths
from relay_cli.git.run import attempt, compare, git


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str


def differences(repo: Path, old: str, new: str) -> dict[str, tuple[Entry | None, Entry | None]]:
    """Each file that differs, as it is in either tree."""
    fields, found = split_paths(compare(repo, old, new)), {}
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = about.removeprefix(":").split()
        found[path] = _entry(old_mode, old_blob), _entry(new_mode, new_blob)
    return found


def read(repo: Path, entry: Entry | None) -> bytes:
    """A file's content. Empty for a link, a submodule or nothing."""
    return attempt(repo, "cat-file", "blob", entry.blob).data if entry and entry.mode.startswith("100") else b""


def edit(repo: Path, tree: str, entries: Mapping[str, Entry | None], contents: Mapping[str, bytes]) -> str:
    """Return the tree with these entries put in or, for None, taken out, and with these files rewritten."""
    wanted = dict(entries)
    for path, data in contents.items():
        mode = git(repo, "ls-tree", "--full-tree", tree, "--", f":(literal){path}")[:6] or "100644"
        wanted[path] = Entry(mode, git(repo, "hash-object", "-w", "--stdin", stdin=os.fsdecode(data)))
    if not wanted:
        return tree
    lines = (f"{e.mode} {e.blob}\t{path}\0" if e else f"0 {'0' * len(tree)}\t{path}\0" for path, e in wanted.items())
    with tempfile.TemporaryDirectory(prefix="relay-index-") as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git(repo, "read-tree", tree, env=env)
        git(repo, "update-index", "--replace", "-z", "--index-info", env=env, stdin="".join(lines))
        return git(repo, "write-tree", env=env)


def _entry(mode: str, blob: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, blob)
