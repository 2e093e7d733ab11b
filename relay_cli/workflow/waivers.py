"""A person's word in place of a gate."""

from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.projects.records import Project, State, Waiver
from relay_cli.store.clock import stamp
from relay_cli.workflow.phase import Phase


def add(project: Project, state: State, phase: Phase, reason: str, present: Change) -> None:
    given = Waiver(phase=phase.name, reason=reason, change=present, requirements=project.requirements(), time=stamp())
    same = (phase.name, reason, present.tree)
    state.evidence.waivers = [*(w for w in state.evidence.waivers if (w.phase, w.reason, w.change.tree) != same), given]


def find(project: Project, state: State, phase: Phase, present: Change) -> Waiver | None:
    """The waiver that holds for a phase now. One lasts as long as the evidence that it replaces would."""
    for given in reversed(state.evidence.waivers):
        if given.phase != phase.name:
            continue
        if phase.evidence == "tree" and given.change.tree == present.tree:
            return given
        is_current = phase.evidence == "change" and not project.has_new_requirements(given.requirements)
        if is_current and (given.change.tree == present.tree or changes.same(project.repo, given.change, present)):
            return given
    return None
