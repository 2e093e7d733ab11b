"""Compare trees file by file, and make new ones, without a worktree."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from relay_cli.git.repository import split_paths
from relay_cli.git.run import attempt, blob_reader, blobs, compare, git, scratch_index

_MOST_ARGUMENTS = 100  # the system limits the length of a command


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        """False for a link or a submodule."""
        return self.mode.startswith("100")


class Entries(NamedTuple):
    old: Entry | None
    new: Entry | None


def differences(repo: Path, old: str, new: str) -> dict[str, Entries]:
    """Each file that differs, as it is in either tree."""
    fields, found = split_paths(compare(repo, old, new)), {}
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = about.removeprefix(":").split()
        found[path] = Entries(_entry(old_mode, old_blob), _entry(new_mode, new_blob))
    return found


def read(repo: Path, entry: Entry | None) -> bytes:
    """A file's content. Empty for a link, a submodule or nothing."""
    return attempt(repo, "cat-file", "blob", entry.blob).data if entry and entry.is_file else b""


@contextmanager
def reader(repo: Path) -> Iterator[Callable[[Entry | None], bytes]]:
    """Yield a function like `read`. One git serves every call, and starts at the first."""
    with blob_reader(repo) as blob:
        yield lambda entry: blob(entry.blob) if entry and entry.is_file else b""


def read_each(repo: Path, entries: Sequence[Entry | None]) -> Iterator[bytes]:
    """Yield what `read` gives for each. It is quicker than `reader` where all are known beforehand."""
    with closing(blobs(repo, [entry.blob for entry in entries if entry and entry.is_file])) as contents:
        for entry in entries:
            yield next(contents) if entry and entry.is_file else b""


def files(repo: Path, tree: str, among: Collection[str] = ()) -> dict[str, Entry]:
    """Return a tree's files and links. With `among`, the others may be left out."""
    wanted = [f":(literal){path}" for path in among] if len(among) <= _MOST_ARGUMENTS else []
    found = {}
    for line in split_paths(git(repo, "ls-tree", "-r", "-z", "--full-tree", tree, "--", *wanted)):
        about, _, path = line.partition("\t")
        mode, kind, blob = about.split()
        if kind == "blob":
            found[path] = Entry(mode, blob)
    return found


def edit(repo: Path, tree: str, entries: Mapping[str, Entry | None], contents: Mapping[str, bytes]) -> str:
    """Return the tree with these entries put in or, for None, taken out, and with these files rewritten."""
    wanted = dict(entries)
    if contents:
        present = files(repo, tree, among=contents)
        for path, blob in zip(contents, _store(repo, contents.values()), strict=True):
            is_file = path in present and present[path].is_file
            wanted[path] = Entry(present[path].mode if is_file else "100644", blob)
    if not wanted:
        return tree
    lines = (f"{e.mode} {e.blob}\t{path}\0" if e else f"0 {'0' * len(tree)}\t{path}\0" for path, e in wanted.items())
    with scratch_index() as env:
        git(repo, "read-tree", tree, env=env)
        git(repo, "update-index", "--replace", "-z", "--index-info", env=env, stdin="".join(lines))
        return git(repo, "write-tree", env=env)


def _store(repo: Path, contents: Collection[bytes]) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="relay-blobs-") as scratch:
        paths = [Path(scratch, str(number)) for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        listing = "".join(f"{path}\n" for path in paths)
        return git(repo, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing).split()


def _entry(mode: str, blob: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, blob)
