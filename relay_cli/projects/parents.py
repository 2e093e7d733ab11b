"""Ask the feature that a project belongs to, without knowing which it is.

A feature that makes projects of its own has a `parent.py`, whose `PARENT` overrides what it has a say in. Every
`relay status` imports those files, so they import their feature only inside a method.
"""

import shlex
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from relay_cli.projects.records import Project, State


class Parent:
    """The answers for a project that belongs to no feature."""

    manifest_keys: tuple[str, ...] = ()  # that the feature adds to a manifest; status shows them for every project

    def owns(self, project: Project) -> bool:
        """Return whether the project is this feature's."""
        return False

    def claim_turn(self, project: Project) -> str | None:
        """Ask for leave to open the project's pull request. Returns why it must wait, or None."""
        return None

    def check_push(self, project: Project, base: str | None) -> None:
        """Raise if the branch, which starts after the commit `base`, may not be pushed yet."""

    def check_rebase(self, project: Project) -> None:
        """Raise if the branch may not be rebased on its own."""

    def why_kept(self, project: Project, has_commits: bool) -> str | None:
        """Return why `relay gc` must keep the project, whether or not it has merged."""
        return None if has_commits else "no commits yet"

    def rebase_command(self, project: Project) -> str:
        """Return the command that takes --continue or --abort when a rebase has stopped."""
        return f"git -C {shlex.quote(str(project.worktree))} rebase"

    def command_after_merge(self, project: Project) -> str:
        """Return the command for the person to run once the pull request has merged."""
        return "relay gc"

    def replay(self, state: State, event: Mapping[str, Any]) -> None:
        """Apply one event of the timeline to a state that is being rebuilt."""


def of(project: Project) -> Parent:
    """Return the feature that owns a project, or else the default answers."""
    return next((parent for parent in _features() if parent.owns(project)), Parent())


@cache
def manifest_keys() -> tuple[str, ...]:
    """Return the keys that any feature adds to a manifest."""
    return tuple(key for parent in _features() for key in parent.manifest_keys)


@cache
def _features() -> list[Parent]:
    files = sorted(Path(__file__).parents[1].glob("*/parent.py"))
    return [import_module(f"relay_cli.{file.parent.name}.parent").PARENT for file in files]
