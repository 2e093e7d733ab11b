"""Ask the feature that a project belongs to, without knowing which it is.

A feature that makes projects of its own has a module with a `PARENT`, which overrides what it has a say in.
"""

import shlex
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from relay_cli.projects.records import Project, State

FEATURES = ("relay_cli.programs.parent", "relay_cli.stacks.parent")


class Parent:
    """The answers for a project that belongs to no feature."""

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
    features: list[Parent] = [import_module(name).PARENT for name in FEATURES]
    return next((parent for parent in features if parent.owns(project)), Parent())
