"""Launch a project's agent, with the watcher and the launcher's actions in place."""

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.checkouts.consent import Confirm
from relay_cli.projects.records import Project
from relay_cli.stacks import records as stacks
from relay_cli.stacks import shipping
from relay_cli.text import Progress
from relay_cli.workflow import drive


def interactive(
    project: Project, agent_name: str | None, fresh: bool, report: Progress, confirm: Confirm | None
) -> int:
    """Run the agent in this terminal, and return its exit code."""
    agent = agents.require(agent_name or project.manifest.agent, for_terminal=True)
    handlers.revive_watcher(report)
    tasks = [shipping.periodic_task(stack)] if (stack := stacks.of(project)) else []
    return drive.interactive(project, agent, fresh, handlers.for_launcher(*tasks), report, confirm)


def headless(project: Project, agent_name: str | None, report: Progress, confirm: Confirm | None) -> None:
    """Take the project as far as it goes with no terminal. Raises `Waiting` when a person is needed."""
    agent = agents.require(agent_name or project.manifest.agent)
    handlers.revive_watcher(report)
    try:
        drive.unattended(project, agent, handlers.for_launcher(), report, confirm)
    finally:
        handlers.revive_watcher(report)
