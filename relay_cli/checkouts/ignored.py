"""Sort a worktree's ignored files into those worth keeping and those that a tool can make again."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from relay_cli.checkouts import copies
from relay_cli.git.repository import split_paths
from relay_cli.git.run import git
from relay_cli.text import listed

FILE_LIMIT = 10 << 20
TOTAL_LIMIT = 100 << 20
FOLDER_LIMIT = 1000  # files; nobody writes more than that by hand

_MADE_FOLDERS = (
    *("node_modules", "bower_components", ".yarn", ".pnpm-store", ".next", ".nuxt", ".turbo", ".svelte-kit"),
    *("__pycache__", "__pypackages__", ".venv", "venv", ".tox", ".nox", ".hypothesis", "*.egg-info", ".eggs"),
    *("target", "build", "_build", "dist", "out", "obj", "vendor", "Pods", ".gradle", ".terraform"),
    *(".*cache", "coverage", "htmlcov", ".nyc_output", ".relay-partial-*"),
)
_MADE_FILES = ("*.pyc", "*.o", "*.so", "*.class", "*.tsbuildinfo", ".coverage", ".eslintcache", ".DS_Store")


@dataclass
class Sorted:
    kept: list[str] = field(default_factory=list)
    generated: list[str] = field(default_factory=list)  # folders of dependencies and build output
    too_large: list[str] = field(default_factory=list)

    def losses(self) -> str:
        """Name what goes with the worktree. Empty if nothing does."""
        named = [name for name in self.generated if not name.endswith(("cache/", "__pycache__/"))]
        parts = [f"ignored files that are too large to keep: {listed(self.too_large, 50)}"] * bool(self.too_large)
        parts += [f"dependencies and build output: {listed(named, 20)}"] * bool(named)
        return "; ".join(parts)


def sort(worktree: Path) -> Sorted:
    listing = git(worktree, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    found = Sorted()
    sizes: dict[str, int] = {}
    folder = "\0"
    for entry in sorted(split_paths(listing)):
        if entry.startswith(folder):  # git lists a folder that ignores itself, such as `.venv`, and its content too
            continue
        folder = entry if entry.endswith("/") else folder
        names = list(islice(_own_files(worktree, entry, found.generated), FOLDER_LIMIT + 1))
        if len(names) > FOLDER_LIMIT:
            found.too_large.append(entry)
        else:
            sizes |= {name: (worktree / name).lstat().st_size for name in names}
    total = 0
    for name in sorted(sizes, key=sizes.__getitem__):
        total += sizes[name]
        (found.kept if sizes[name] <= FILE_LIMIT and total <= TOTAL_LIMIT else found.too_large).append(name)
    found.generated = sorted(set(found.generated))
    return found


def keep(worktree: Path, names: Iterable[str], store: Path) -> None:
    """Copy files out of a worktree. They may be secret, so they stay out of git."""
    for name in names:
        copies.copy_file(worktree / name, store / name)


def put_back(store: Path, worktree: Path) -> None:
    """Copy kept files into a worktree. A file that is there already is newer, and stays."""
    for folder, subfolders, names in os.walk(store):
        for path in (Path(folder, name) for name in (*names, *subfolders)):
            target = worktree / path.relative_to(store)
            if (path.is_symlink() or path.is_file()) and not os.path.lexists(target):
                copies.copy_file(path, target)


def generated_in(store: Path) -> list[Path]:
    """The dependencies and build output among kept files, which the first release copied too."""
    generated: list[str] = []
    for entry in os.scandir(store) if store.is_dir() else ():
        list(_own_files(store, entry.name, generated))
    return [store / name for name in generated]


def size_of(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)


def delete(folders: Iterable[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder)


def _own_files(root: Path, name: str, generated: list[str]) -> Iterator[str]:
    """Yield the files at or below `name` that no tool made, and add the folders that one did to `generated`."""
    path, name = root / name, name.rstrip("/")
    if not path.is_dir() or path.is_symlink():
        if (path.is_symlink() or path.is_file()) and not any(fnmatch(path.name, each) for each in _MADE_FILES):
            yield name
    elif any(fnmatch(path.name, each) for each in _MADE_FOLDERS) or any(
        (path / marker).exists() for marker in ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "conda-meta")
    ):
        generated.append(f"{name}/")
    else:
        for child in sorted(os.listdir(path)):
            yield from _own_files(root, f"{name}/{child}", generated)
