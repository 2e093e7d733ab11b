"""A stack's say in its own project and in its layers, and the keys that it adds to their records."""

from collections.abc import Mapping
from typing import Any

from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.git import remotes
from relay_cli.git.repository import is_ancestor
from relay_cli.projects import catalog, workspace
from relay_cli.projects.parents import Parent
from relay_cli.projects.records import Project, State


def stacked_on(layer: Project) -> str | None:
    """Return the slug of the layer whose branch is this one's base."""
    return getattr(layer.manifest, "stacked_on", None)


def parts(state: State) -> dict[str, bool]:
    """Return a stack's layers, bottom first, and whether each has merged. Changing the result changes `state`."""
    assert state.model_extra is not None
    layers: dict[str, bool] = state.model_extra.setdefault("parts", {})
    return layers


def base_is_pushed(layer: Project, base: str | None = None) -> bool:
    """Return whether the layer below is on the remote. Until it is, a pull request would show its commits too."""
    if not (stacked_on(layer) and (remote := layer.remotes.push)):
        return True
    pushed = remotes.tip(layer.repo, remote, layer.manifest.base_branch)
    return pushed is not None and is_ancestor(layer.repo, base or workspace.change(layer).base, pushed)


class StackParent(Parent):
    def owns(self, project: Project) -> bool:
        return project.manifest.workflow == STACK or _is_layer(project)

    def check_push(self, project: Project, base: str | None) -> None:
        if not base_is_pushed(project, base):
            raise RelayError(f"{stacked_on(project)}, which this is based on, has to be pushed first", _sync(project))

    def check_rebase(self, project: Project) -> None:
        if stacked_on(project):
            raise RelayError(f"{project.slug} is a layer, and moves with its stack", _sync(project))

    def why_kept(self, project: Project, has_commits: bool) -> str | None:
        if _awaits_stack(project):
            return f"{project.manifest.parent} has not seen it merge"
        if not has_commits and parts(state := project.state()):
            return "its layers are not all shipped" if state.phase else None
        return super().why_kept(project, has_commits)

    def rebase_command(self, project: Project) -> str:
        return _sync(project) if _is_layer(project) else super().rebase_command(project)

    def command_after_merge(self, project: Project) -> str:
        return _sync(project) if _awaits_stack(project) else super().command_after_merge(project)

    def replay(self, state: State, event: Mapping[str, Any]) -> None:
        if event["event"] == "layer":
            parts(state).clear()
            parts(state).update(event["parts"])


def _is_layer(project: Project) -> bool:
    return bool(project.manifest.owner) and project.manifest.owner == project.manifest.parent


def _awaits_stack(layer: Project) -> bool:
    """Return whether the project is a layer of a stack that has not yet seen it merge."""
    stack = catalog.lookup(layer.manifest.parent, ("active",))
    return stack is not None and parts(stack.state()).get(layer.slug) is False


def _sync(layer: Project) -> str:
    return f"relay stack sync {layer.manifest.parent}"


PARENT = StackParent()
