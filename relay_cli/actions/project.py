"""The actions on a project that start an agent, and so are a launcher's to carry out."""

from typing import Any

from relay_cli import agents
from relay_cli.config.choices import Choice
from relay_cli.projects import catalog, choices
from relay_cli.text import Progress
from relay_cli.workflow import agent_runs, drive, headless, phases, transitions
from relay_cli.workflow.agent_runs import Override


def run_phase(
    report: Progress,
    slug: str,
    phase: str,
    agent: str | None = None,
    choice: dict[str, Any] | None = None,
    wait: bool | None = None,
) -> None:
    project = catalog.find_active(slug)
    named, override = phases.get(project, phase), Override(agent, Choice(**choice or {}), wait)
    choices.check_settings(project, agents.get(project.manifest.agent))
    transitions.reopen_lapsed(project)
    transitions.check_turn(project, named)  # asking for the wrong phase is no failure of the project's
    with agent_runs.keeping_failure(project), agent_runs.overriding(override):
        headless.run_phase(project, named, report)


def detach(report: Progress, slug: str, agent: str | None, fresh: bool) -> None:
    drive.detached(catalog.find_active(slug), report, agent, fresh)
