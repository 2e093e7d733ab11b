"""Bring files that git ignores from the main checkout into a worktree."""

import os
import shutil
import subprocess
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from relay_cli.checkouts.repointing import Relocation, files_in, repoint
from relay_cli.errors import RelayError
from relay_cli.git.repository import file_at, split_paths
from relay_cli.git.run import query
from relay_cli.store import files

INCLUDE_FILE = ".worktreeinclude"
_WORTH_CLONING = 1 << 20  # a smaller file is copied in less time than `cp` takes to start
_CLONE = ("cp", "-cpRP") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")


def copy_ignored(source: Path, target: Path, patterns: Sequence[str], trunk: str) -> None:
    """Copy what `copy` and `.worktreeinclude` name and `target` lacks.

    Only files that git ignores: any other would make the worktree dirty, and end up in a commit.
    """
    move = Relocation(source.resolve(), target.resolve(), source)
    names = set(named_files(source, target, patterns, trunk, source))
    while names:
        names = {name for name in names if not name.startswith(".worktrees/")}
        wanted = {name for name in _copy_missing(move, "", sorted(names)) if not os.path.lexists(target / name)}
        # A link such as .env -> .env.local is of no use without its file.
        names = set(_ignored(source, [f":(literal){name}" for name in wanted])) - names if wanted else set()


def copy_installed(source_checkout: Path, target_checkout: Path, name: str) -> None:
    """Copy one folder, such as `.venv`, whole or not at all, and re-point it. It replaces what the target has there."""
    source = source_checkout / name
    if not source.is_dir():
        raise RelayError(f"cannot copy {source}: it is not a folder")
    move = Relocation(source_checkout.resolve(), target_checkout.resolve(), source_checkout, (source.resolve(), name))
    if not _stays_inside(move.target, name):
        raise RelayError(f"cannot copy {name}: in {target_checkout}, a link on the way to it leads outside")
    _copy(move, source.resolve(), name)


def named_files(main: Path, worktree: Path, patterns: Sequence[str], trunk: str, folder: Path) -> list[str]:
    """The ignored files in `folder` that `copy` or `.worktreeinclude` names."""
    names = ignored_files(folder, patterns)
    text = files.read_text(main / INCLUDE_FILE)
    if text is None and (worktree / INCLUDE_FILE).exists():  # the main checkout is behind, or on another branch
        text = file_at(main, trunk, INCLUDE_FILE)
    return sorted({*names, *_included_files(folder, text or "")})


def ignored_files(folder: Path, patterns: Sequence[str]) -> list[str]:
    globs = [f":(glob){pattern.rstrip('/')}{below}" for pattern in patterns for below in ("", "/**")]
    return _ignored(folder, globs) if globs else []


def copy_file(source: Path, target: Path) -> None:
    """Copy a file whole or not at all. A link keeps its text, so it works again once it is copied back."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.relay-partial")
    partial.unlink(missing_ok=True)
    shutil.copy2(source, partial, follow_symlinks=False)
    partial.replace(target)


def _ignored(folder: Path, pathspecs: Sequence[str], rules: Sequence[str] = ("--exclude-standard",)) -> list[str]:
    listing = query(folder, "ls-files", "-z", "--others", "--ignored", *rules, "--", *pathspecs)
    return [name for name in split_paths(listing or "") if not name.endswith("/")]


def _included_files(folder: Path, text: str) -> set[str]:
    patterns = [line.rstrip() for line in text.split("\n") if line.strip() and not line.startswith("#")]
    if not patterns:
        return set()
    # `.env` does not mean the one that some dependency ships, which would leave a stump of node_modules.
    where = [] if any("node_modules" in each for each in patterns) else [":(exclude,glob)**/node_modules/**"]
    matching = set(_ignored(folder, where, [f"--exclude={pattern}" for pattern in patterns]))
    return matching and matching.intersection(_ignored(folder, where))


def _copy_missing(move: Relocation, folder: str, names: Sequence[str]) -> Iterator[str]:
    """Copy the files `names`, all below `folder`, a whole subfolder at once where possible. Yields what links name."""
    groups = defaultdict(list)
    for name in names:
        groups[folder + name[len(folder) :].partition("/")[0]].append(name)
    for name, group in groups.items():
        source, target = move.source / name, move.target / name
        if not os.path.lexists(target) and (group == [name] or len(group) == sum(1 for _ in files_in(source))):
            yield from _copy(move, source, name)
        elif group != [name] and not target.is_symlink() and not target.is_file():
            yield from _copy_missing(move, f"{name}/", group)


def _copy(move: Relocation, source: Path, name: str) -> list[str]:
    """Put a re-pointed copy of a file or folder at `name`, by one rename. Returns what its links name."""
    target = move.target / name
    try:
        with _staging(move.target, name) as staging:
            clone(source, staging / "new")
            linked = repoint(move, source, staging / "new", name)
            target.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(target):
                target.rename(staging / "old")
            (staging / "new").rename(target)
    except OSError as error:
        raise RelayError(f"cannot copy {source} to {move.target}: {error}") from None
    return linked


@contextmanager
def _staging(checkout: Path, name: str) -> Iterator[Path]:
    """A folder on the checkout's disk that git does not see, even when a kill leaves it behind."""
    folder = checkout / f".relay-partial-{zlib.crc32(os.fsencode(name)):08x}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        (folder / ".gitignore").write_text("*\n")
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clone(source: Path, target: Path) -> None:
    """Copy with `cp`, which shares the data on a disk that has copy-on-write."""
    is_folder = source.is_dir() and not source.is_symlink()
    is_large = is_folder or source.lstat().st_size >= _WORTH_CLONING
    if is_large and subprocess.run([*_CLONE, source, target], capture_output=True).returncode == 0:
        return
    if is_folder:  # BusyBox's cp has no such flag
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _stays_inside(checkout: Path, name: str) -> bool:
    return (checkout / name).parent.resolve().is_relative_to(checkout)
