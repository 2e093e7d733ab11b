"""Keep a folder like its original, whatever is done to it. No link in the folder is ever followed."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from relay_cli.checkouts import copies
from relay_cli.errors import RelayError

Stamp = tuple[int, ...]  # differs once a file has been changed. A program can set a file's mtime, but not its ctime
Listing = dict[str, Stamp]  # by relative path, each folder before what it holds


class Mirror:
    def __init__(self, original: Path, copy: Path, listing: Listing | None = None) -> None:
        """`listing` is that of an earlier mirror of the same folders."""
        self.original, self.copy = original, copy
        self.listing: Listing = listing or dict.fromkeys(_listing(original), ())

    def restore(self) -> set[str]:
        """Make the copy like the original, times included, and return the names that had to be copied."""
        _make_folder(self.copy)
        self.copy.chmod(0o700)
        found = _listing(self.copy, expected=self.listing)
        if found == self.listing:
            return set()
        intact = {name for name, stamp in found.items() if self.listing.get(name) == stamp}
        copied = _update(self.original, self.listing, self.copy, found, intact)
        self.listing |= {name: _stamp(os.lstat(f"{self.copy}/{name}")) for name in copied}
        return copied

    def save(self, folder: str) -> None:
        """Make what the copy now has in one folder part of the original."""
        path = self.copy / folder
        if not (path.is_dir() and path.resolve() == path and _parent(folder) in self.listing):
            return
        try:
            found = {folder: _stamp(path.lstat()), **_listing(self.copy, folder)}
        except OSError:
            return
        kept = [name for name in self.listing if f"{name}/".startswith(f"{folder}/")]
        _update(self.copy, found, self.original, kept, {n for n in kept if self.listing[n] == found.get(n)})
        for name in kept:
            del self.listing[name]
        self.listing |= found


def link_all(source: Path, target: Path) -> None:
    """Copy a folder by hard links, which is safe where neither side's files are ever written in place."""

    def link(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except OSError:
            shutil.copy2(old, new)

    shutil.copytree(source, target, symlinks=True, copy_function=link)


def clear_place(root: Path, name: str) -> Path:
    """Return the path of `name` with nothing at it, and only real folders on the way to it."""
    parts = Path(name).parts
    if not parts or os.path.isabs(name) or ".." in parts:
        raise RelayError(f"{name} is not a path inside the checkout")
    for count in range(1, len(parts)):
        _make_folder(root.joinpath(*parts[:count]))
    remove(root / name)
    return root / name


def write(root: Path, files: Mapping[str, bytes]) -> None:
    """Write files over those in a folder. A program stays one."""
    for name, content in files.items():
        is_program = os.path.isfile(root / name) and os.access(root / name, os.X_OK)
        path = clear_place(root, name)
        path.write_bytes(content)
        path.chmod(0o755 if is_program else 0o644)


def delete(root: Path, name: str) -> None:
    """Delete a file and, as git does, the folders that this leaves empty."""
    clear_place(root, name)
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()


def remove(path: Path) -> None:
    """Remove whatever is at a path, however deep or read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        # Only folders: a file may be a hard link into a package manager's store.
        unlock = ["find", str(path), "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
        for argv in (["chmod", "u+rwx", str(path)], unlock, ["rm", "-rf", str(path)]):
            subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)


def _update(source: Path, wanted: Iterable[str], target: Path, present: Iterable[str], intact: set[str]) -> set[str]:
    """Remove from `target` what is not intact, and copy what it then lacks. Returns the names that were copied."""
    removed: set[str] = set()
    for name in present:
        if _parent(name) in removed:
            removed.add(name)
        elif name not in intact:
            remove(target / name)
            removed.add(name)
    copied: set[str] = set()
    for name in wanted:
        if _parent(name) in copied:
            copied.add(name)
        elif name in removed or name not in intact:
            copies.clone(source / name, target / name)
            copied.add(name)
    return copied


def _listing(root: Path, below: str = "", expected: Listing | None = None) -> Listing:
    """List a folder. With `expected`, a folder that is not as expected is not looked into."""
    found: Listing = {}
    waiting = [f"{below}/" if below else ""]
    while waiting:
        prefix = waiting.pop()
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                name, stamp = prefix + entry.name, _stamp(entry.stat(follow_symlinks=False))
                if expected is not None or _can_be_copied(stamp):
                    found[name] = stamp
                if stat.S_ISDIR(stamp[0]) and (expected is None or expected.get(name) == stamp):
                    waiting.append(f"{name}/")
    return found


def _stamp(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _can_be_copied(stamp: Stamp) -> bool:
    return stat.S_IFMT(stamp[0]) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def _make_folder(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()
