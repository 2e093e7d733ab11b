"""Bring files that git ignores from the main checkout into a worktree."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from relay_cli.git.repository import split_paths
from relay_cli.git.run import query
from relay_cli.projects import settings
from relay_cli.projects.records import Project
from relay_cli.projects.settings import Settings


def copy_ignored(project: Project, repo_settings: Settings, target: Path) -> None:
    """Only files that git ignores: any other would make the worktree dirty, and end up in a commit."""
    if patterns := repo_settings.config.worktree.copy_:
        source = settings.main_checkout(project.repo, project.manifest.trunk or project.manifest.base_branch)
        for name in ignored_files(source, patterns):
            if not name.startswith(".worktrees/") and not os.path.lexists(target / name):
                copy_file(source / name, target / name)


def ignored_files(folder: Path, patterns: Sequence[str]) -> list[str]:
    globs = [f":(glob){pattern.rstrip('/')}{below}" for pattern in patterns for below in ("", "/**")]
    listing = query(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *globs)
    return [name for name in split_paths(listing or "") if not name.endswith("/")]


def copy_file(source: Path, target: Path) -> None:
    """Whole or not at all. A link stays a link to the same file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.relay-partial")
    partial.unlink(missing_ok=True)
    if source.is_symlink():
        partial.symlink_to(source.resolve())
    else:
        shutil.copy2(source, partial)
    partial.replace(target)
