"""The workflows: each is a list of phases' names. No I/O."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from relay_cli.errors import RelayError
from relay_cli.text import suggestion


class Workflow(NamedTuple):
    phases: Sequence[str]
    package: str = "relay_cli.workflow.phases"  # which has a module for each phase
    skill: str = "deliver-pr"  # that a session is launched with

    @property
    def opens_pull_request(self) -> bool:
        return _PUBLISHING in self.phases


DEFAULT = "deliver-pr"
_CORE = {
    DEFAULT: Workflow(("clarify", "plan", "implement", "simplify", "review", "validate", "open-pr")),
    "quick": Workflow(("implement", "review", "validate", "open-pr")),
    "thorough": Workflow(("clarify", "plan", "implement", "simplify", "challenge", "review", "validate", "open-pr")),
}
STACK = "stack-ship"
BUILT_IN = {**_CORE, STACK: Workflow(("outline", "ship", "verify"), "relay_cli.stacks.phases", skill=STACK)}
_PUBLISHING = "open-pr"
# What must come before a phase, in a workflow that a repository defines
_NEEDS = {
    "simplify": ("implement",),
    "challenge": ("implement",),
    "review": ("implement",),
    "validate": ("implement",),
    _PUBLISHING: ("review", "validate"),
}
FINISHED = ("done", "skipped")


def phase_names() -> list[str]:
    return list(dict.fromkeys(name for workflow in BUILT_IN.values() for name in workflow.phases))


def find(name: str, own: Mapping[str, Sequence[str]]) -> Workflow:
    """The workflow of that name, among Relay's and a repository's `own`."""
    if name in own:
        return Workflow(own[name])
    if name not in BUILT_IN:
        raise RelayError(f"unknown workflow {name}: {suggestion(name, [*BUILT_IN, *own])}", "relay workflows")
    return BUILT_IN[name]


def of_project(name: str) -> Workflow:
    """The built-in workflow that a project follows, or else the one whose phases and skill its own is made of."""
    return BUILT_IN.get(name, BUILT_IN[DEFAULT])


def check_definition(name: str, phases: Sequence[str], own_phases: Collection[str]) -> None:
    """Raise unless a repository may define this workflow."""
    check_name(name, BUILT_IN)
    if not phases:
        raise RelayError("it has no phases")
    usable = [*dict.fromkeys(each for workflow in _CORE.values() for each in workflow.phases), *own_phases]
    for place, phase in enumerate(phases):
        check_phase(phase, usable)
        if phase in phases[:place]:
            raise RelayError(f"{phase} is listed twice")
        if missing := [needed for needed in _NEEDS.get(phase, ()) if needed not in phases[:place]]:
            raise RelayError(f"{' and '.join(missing)} must come before {phase}")


def check_name(name: str, taken: Collection[str]) -> None:
    if not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise RelayError("a name has up to 40 lower-case letters, digits, - and _")
    if name in taken:
        raise RelayError(f"Relay has its own {name}: choose another name")


def check_phase(name: str, order: Sequence[str]) -> None:
    if name not in order:
        raise RelayError(f"unknown phase {name}: {suggestion(name, order)}")


def next_phase(order: Sequence[str], statuses: Mapping[str, str]) -> str | None:
    return next((name for name in order if statuses.get(name) not in FINISHED), None)
