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
    every = {phase.name: phase for phase in of(project)}
    workflows.check_phase(name, list(every))
    return every[name]


@cache
def _built_in(workflow: str, name: str) -> Phase:
    if name not in workflows.phase_names():  # a stored project may name any
        return Phase(name)
    candidates = (workflows.of_project(workflow), *workflows.BUILT_IN.values())
    package = next(each.package for each in candidates if name in each.phases)
    phase: Phase = import_module(f"{package}.{name.replace('-', '_')}").PHASE
    return phase
