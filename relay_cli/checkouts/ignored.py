"""Sort a worktree's ignored files into those that a tool is known to make again, and the rest, which are kept."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.git import nested
from relay_cli.git.repository import split_paths
from relay_cli.git.run import git, git_dir
from relay_cli.store import records
from relay_cli.text import listed

# Only names that belong to one tool. People also keep their own files in `build`, `out`, `vendor` and the like.
_MADE_FOLDERS = (
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".turbo", ".svelte-kit", ".parcel-cache"),
    *("__pycache__", "__pypackages__", ".tox", ".nox", ".hypothesis", "*.egg-info", ".eggs", "htmlcov"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".sass-cache", ".nyc_output", ".gradle", "CMakeFiles"),
    *(".yarn/cache", ".yarn/unplugged", ".terraform/providers", ".relay-partial-*"),
    *(".relay-gems", "cmake-build-relay", ".phpunit.cache", "target/test-classes", "target/surefire-reports"),
)
_MADE_FILES = ("*.pyc", "*.tsbuildinfo", ".coverage", ".eslintcache", ".DS_Store")
_ENVIRONMENT = ("bin/", "lib/", "lib64", "lib64/", "include/", "share/", "etc/", "man/", ".lock", "CACHEDIR.TAG")
# By the mark that a tool leaves in its folder, what else in there is that tool's. A folder's name ends in a slash.
_MARKED = {
    "pyvenv.cfg": _ENVIRONMENT,
    "conda-meta": ("*/",),
    "CACHEDIR.TAG": ("*/", ".rustc_info.json", ".rustdoc_fingerprint.json"),
}


class Installed(Record):
    """Each ignored folder that set-up made, with when that began and ended. Kept in the checkout's git folder."""

    folders: dict[str, tuple[int, int]] = Field(default_factory=dict)


@dataclass
class Sorted:
    kept: list[str] = field(default_factory=list)  # files, links, and whole repositories
    generated: list[str] = field(default_factory=list)  # dependencies and caches; a folder's name ends in a slash

    def losses(self) -> str:
        """Name what goes with the worktree. Empty if nothing does."""
        named = [name for name in self.generated if name.endswith("/") and not name.endswith(("cache/", "cache__/"))]
        return f"dependencies and build output: {listed(named, 20)}" if named else ""


def listing(worktree: Path) -> list[str]:
    """Return the ignored files. A folder that holds nothing else is one entry, which ends in a slash."""
    found: list[str] = []
    entries = git(worktree, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for entry in sorted(split_paths(entries)):
        # Git lists a folder that ignores itself, such as `.venv`, and its content too.
        if not (found and found[-1].endswith("/") and entry.startswith(found[-1])):
            found.append(entry)
    return found


def sort(worktree: Path) -> Sorted:
    found, installed = Sorted(), (records.read(_record(worktree), Installed) or Installed()).folders
    for entry in _with_submodules(worktree):
        names = list(_own_files(worktree, entry.rstrip("/"), found.generated))
        if names and entry in installed:
            began, ended = installed[entry]
            names = [name for name in names if not _is_from(worktree / name, began, ended)]
            if not names:
                found.generated.append(entry)
        found.kept += names
    return found


@contextmanager
def noting_installs(worktree: Path) -> Iterator[None]:
    """Record the ignored folders that appear during the block. What nobody touches afterwards is made again."""
    before, began = listing(worktree), _file_time(worktree)
    yield
    made = [
        entry
        for entry in listing(worktree)
        if entry.endswith("/") and not any(old.startswith(entry) or entry.startswith(old) for old in before)
    ]
    with records.update(_record(worktree), Installed, Installed()) as installed:
        installed.folders |= dict.fromkeys(made, (began, _file_time(worktree)))


def generated_in(store: Path) -> list[Path]:
    """The dependencies and build output among kept files."""
    generated: list[str] = []
    for entry in os.scandir(store) if store.is_dir() else ():
        list(_own_files(store, entry.name, generated))
    return [store / name for name in generated if name.endswith("/") and not _holds_a_repository(store / name)]


def size_of(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)


def delete(folders: Iterable[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder)


def _with_submodules(worktree: Path) -> Iterator[str]:
    yield from listing(worktree)
    for name in nested.submodules(worktree) if (worktree / ".gitmodules").exists() else ():
        if (worktree / name / ".git").exists():
            yield from (f"{name}/{entry}" for entry in _with_submodules(worktree / name))
        else:  # git sees nothing in the folder of one that is not checked out
            yield name


def _own_files(root: Path, name: str, generated: list[str]) -> Iterator[str]:
    """Yield what is at or below `name` that no tool made, and add the folders that one did to `generated`."""
    path = root / name
    if not _is_folder(path):
        if (path.is_symlink() or path.is_file()) and not _matches(path.name, _MADE_FILES):
            yield name
        return
    if any(Path(name).match(pattern) for pattern in _MADE_FOLDERS):
        generated.append(f"{name}/")
        return
    children = sorted(os.listdir(path))
    if ".git" in children:
        yield name
        return
    if mark := next((mark for mark in _MARKED if mark in children), None):
        shown = {child: f"{child}/" if _is_folder(path / child) else child for child in children}
        children = [child for child in children if not _matches(shown[child], (mark, *_MARKED[mark]))]
        if set(children) <= {".gitignore", ".DS_Store"}:
            generated.append(f"{name}/")
            return
        generated += [f"{name}/{shown[child]}" for child in shown if child not in children]
    for child in children:
        yield from _own_files(root, f"{name}/{child}", generated)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _holds_a_repository(folder: Path) -> bool:
    return any(".git" in subfolders for _, subfolders, _ in os.walk(folder))


def _is_from(path: Path, began: int, ended: int) -> bool:
    """Whether a file was last written or moved between two times."""
    return not _is_folder(path) and began <= path.lstat().st_ctime_ns <= ended


def _file_time(worktree: Path) -> int:
    """Return the time that a file written now would get. That clock lags behind the system's."""
    (probe := _record(worktree).with_suffix(".time")).touch()
    return probe.stat().st_ctime_ns


def _record(worktree: Path) -> Path:
    return (git_dir(worktree) or worktree) / "relay-installed.json"
