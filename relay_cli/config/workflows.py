"""The workflows, their phases, and which phase is next. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relay_cli.config.models import suggestion
from relay_cli.errors import RelayError


@dataclass(frozen=True)
class Phase:
    """A phase has a gate in `gates.py`, and a skill: the one of the same name, unless it names another."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    skill: str | None = None


# The reviewer reads neither the plan nor the notes: it judges the change, not the author's account of it.
PHASES = {
    "clarify": Phase(writes=("requirements.md",)),
    "plan": Phase(("requirements.md", "notes.md"), ("plan.md",)),
    "implement": Phase(("requirements.md", "plan.md", "review.json", "notes.md")),
    "simplify": Phase(("requirements.md",)),
    "review": Phase(("requirements.md", "review.json"), ("review.json",)),
    "validate": Phase(("requirements.md", "notes.md")),
    "open-pr": Phase(("requirements.md", "plan.md", "notes.md", "pr.md"), ("pr.md",)),
    "outline": Phase((), ("requirements.md", "plan.md"), "stack-ship"),
    "ship": Phase(("requirements.md", "plan.md"), (), "stack-ship"),
    "verify": Phase(("requirements.md",), ("verification.md",), "stack-ship"),
}
DEFAULT = "deliver-pr"
WORKFLOWS = {
    "deliver-pr": ("clarify", "plan", "implement", "simplify", "review", "validate", "open-pr"),
    "quick": ("implement", "review", "validate", "open-pr"),
    "stack-ship": ("outline", "ship", "verify"),
}
FINISHED = ("done", "skipped")  # the Go implementation could skip a phase


def phases_of(workflow: str) -> Sequence[str]:
    if workflow not in WORKFLOWS:
        raise RelayError(f"unknown workflow {workflow}: {suggestion(workflow, WORKFLOWS)}")
    return WORKFLOWS[workflow]


def skill_of(workflow: str) -> str:
    """The skill that a session is launched with."""
    return PHASES[WORKFLOWS.get(workflow, WORKFLOWS[DEFAULT])[0]].skill or DEFAULT


def check_phase(name: str, order: Sequence[str]) -> None:
    if name not in order:
        raise RelayError(f"unknown phase {name}: {suggestion(name, order)}")


def next_phase(order: Sequence[str], statuses: Mapping[str, str]) -> str | None:
    return next((name for name in order if statuses.get(name) not in FINISHED), None)
