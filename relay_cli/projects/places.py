"""Choose the folder that a repository's new worktrees go in."""

import os
import zlib
from pathlib import Path

from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.git.repository import Repo, split_paths
from relay_cli.git.run import query
from relay_cli.projects.settings import Settings
from relay_cli.store import paths
from relay_cli.text import Progress

_NOT_ITS_OWN = frozenset(("node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__"))


def for_worktrees(repo: Repo, repo_settings: Settings, commit: str, report: Progress) -> Path:
    """Return the configured folder, or else the default one for a checkout of `commit`."""
    if chosen := configured(repo, repo_settings):
        return chosen
    if not _has_node_package(repo, commit):
        return repo.worktrees_dir
    # Node looks for node_modules in every folder above a file, and would find the main checkout's.
    if _can_write(repo.worktrees_beside):
        return repo.worktrees_beside.resolve()
    instead = paths.worktrees().resolve() / _unique_name(repo)
    report(f"Cannot write {repo.worktrees_beside}, so using {instead}; to choose, run: relay config worktree-dir DIR")
    return instead


def configured(repo: Repo, repo_settings: Settings) -> Path | None:
    """Return the repository's choice, or else the user's, in which each repository has a folder of its own."""
    if text := repo_settings.config.worktree.dir:
        return _checked(repo, _expand(repo, text), f"{repo_settings.source}: worktree.dir", None)
    if text := user.load().worktree_dir:
        folder = _expand(repo, text)
        own = folder if folder.is_relative_to(repo.root) else folder / _unique_name(repo)
        return _checked(repo, own, f"{user.path()}: worktree_dir", "relay config worktree-dir DIR")
    return None


def _expand(repo: Repo, text: str) -> Path:
    expanded = os.path.expanduser(os.path.expandvars(text))
    if expanded.startswith(("~", "$")) or not expanded.isprintable():
        raise RelayError(f"cannot tell which folder {text!r} means for worktrees: write the path out")
    return (repo.root / expanded).resolve()


def _checked(repo: Repo, folder: Path, source: str, fix: str | None) -> Path:
    if folder.is_relative_to(repo.common_dir):
        raise RelayError(f"{source}: {folder} is in git's own folder: choose another", fix)
    if not _can_write(folder):
        raise RelayError(f"{source}: {folder} is not a folder that you can write: choose another", fix)
    return folder


def _can_write(folder: Path) -> bool:
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)


def _unique_name(repo: Repo) -> str:
    return f"{repo.root.name}-{zlib.crc32(os.fsencode(repo.root)):08x}"


def _has_node_package(repo: Repo, commit: str) -> bool:
    names = split_paths(query(repo.root, "ls-tree", "-r", "-z", "--name-only", commit) or "")
    packages = (name.split("/") for name in names if f"/{name}".endswith("/package.json"))
    return any(map(_NOT_ITS_OWN.isdisjoint, packages))
