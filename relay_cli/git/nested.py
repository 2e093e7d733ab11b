"""Find the repositories inside a worktree that hold work of their own, which no commit of the outer one can save."""

import os
from collections.abc import Iterator
from pathlib import Path

from relay_cli.git import worktrees
from relay_cli.git.repository import made_a_commit, split_paths
from relay_cli.git.run import git, git_dir


def with_work(worktree: Path) -> list[str]:
    """Return the repositories whose own work would be lost if the worktree were deleted, ignored ones too."""
    found = [name for name in worktrees.uncommitted(worktree) if name.endswith("/")]  # git does not look into one
    inner = [worktree / name for name in _checkouts(worktree) if f"{name}/" not in found]
    for path in inner:
        if (admin := git_dir(path)) is None or not (admin / "HEAD").exists():
            continue
        if _has_own_commits(admin) or worktrees.uncommitted(path) or worktrees.overlooked_edits(path):
            found.append(str(path.relative_to(worktree)))
    in_use = {admin.resolve() for admin in map(git_dir, inner) if admin}
    return found + [str(admin) for admin in _modules(worktree) if admin not in in_use and _has_own_commits(admin)]


def submodules(worktree: Path) -> list[str]:
    entries = split_paths(git(worktree, "ls-files", "-z", "--stage"))
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]


def _checkouts(worktree: Path) -> Iterator[str]:
    for folder, subfolders, files in os.walk(worktree):
        if folder != str(worktree) and (".git" in subfolders or ".git" in files):
            yield os.path.relpath(folder, worktree)
        subfolders[:] = [name for name in subfolders if name != ".git"]


def _modules(worktree: Path) -> Iterator[Path]:
    """Yield the submodules' git folders. One outlasts `git submodule deinit`, but not the worktree."""
    for folder, subfolders, files in os.walk((git_dir(worktree) or worktree).resolve() / "modules"):
        if "HEAD" in files and "objects" in subfolders:
            subfolders[:] = ["modules"] if "modules" in subfolders else []
            yield Path(folder)


def _has_own_commits(admin: Path) -> bool:
    """Whether a repository has a stash or an unpushed commit. One under a tag counts if it was made here."""

    def ask(*args: str) -> str:
        return git(admin, "--git-dir=.", "--work-tree=.", *args, "--")

    is_linked = (admin / "commondir").exists()  # its branches and stashes are another repository's
    own, safe = (["HEAD"], ["--branches"]) if is_linked else (["HEAD", "--branches", "--glob=refs/stas[h]"], [])
    if ask("rev-list", "-1", "--ignore-missing", *own, "--not", *safe, "--remotes", "--tags"):
        return True
    if is_linked or not (tagged := set(ask("rev-list", "--tags", "--not", "--remotes").split())):
        return False
    history = ask("log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", "HEAD")
    entries = (line.partition(" ") for line in history.splitlines())
    return any(commit in tagged and made_a_commit(commit, what) for commit, _, what in entries)
