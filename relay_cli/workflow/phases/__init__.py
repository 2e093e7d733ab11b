"""The phases, a file each. A file is named for its phase, and its `PHASE` is the object."""

from functools import cache
from importlib import import_module

from relay_cli.config import workflows
from relay_cli.projects.records import Project, State
from relay_cli.workflow.phase import Phase
from relay_cli.workflow.phases import custom


def of(project: Project, state: State | None = None) -> list[Phase]:
    """A project's phases, in order."""
    found: list[Phase] = []
    for name in (state or project.state()).order:
        if definition := project.manifest.own_phases.get(name):
            found.append(custom.build(name, definition, earlier=found))
        else:
            found.append(_built_in(project.manifest.workflow, name))
    return found


def get(project: Project, name: str) -> Phase:
    """Return one of a project's phases, without loading the others' code where that can be helped."""
    state = project.state()
    workflows.check_phase(name, state.order)
    if name in project.manifest.own_phases:
        return of(project, state)[state.order.index(name)]
    return _built_in(project.manifest.workflow, name)


@cache
def _built_in(workflow: str, name: str) -> Phase:
    if name not in workflows.phase_names():  # a stored project may name any
        return Phase(name)
    candidates = (workflows.of_project(workflow), *workflows.BUILT_IN.values())
    package = next(each.package for each in candidates if name in each.phases)
    phase: Phase = import_module(f"{package}.{name.replace('-', '_')}").PHASE
    return phase
