"""The actions on a program that make worktrees or start agents, and so are a launcher's to carry out."""

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.programs import children, patrols, planning, workers
from relay_cli.programs.records import Program
from relay_cli.text import Progress


def restart(program: Program, agent_name: str | None, report: Progress, with_lead: bool) -> AgentAdapter:
    """Restart a program's missing workers, its watches and its patrol. Returns the agent that is to be its lead."""
    planning.authority(program)
    with program.edit() as edit:
        agent = (agents.require if with_lead else agents.get)(agent_name or edit.plan.agent)
        edit.plan.agent = agent.name
    handlers.perform("program-tick", report, slug=program.slug)
    handlers.perform("program-revive", report, slug=program.slug)
    patrols.start(program.slug)
    handlers.revive_watcher(report)
    return agent


def dispatch(report: Progress, slug: str, item: str, launch: bool) -> str:
    return workers.dispatch(Program(slug), item, launch, report).slug


def revive(report: Progress, slug: str) -> None:
    workers.revive(Program(slug), report)


def tick(report: Progress, slug: str) -> children.TickResult:
    return children.tick(Program(slug), report)


def change(report: Progress, slug: str, item: str, body: str, sender: str) -> workers.RoutedChange:
    return workers.request_change(Program(slug), item, body, sender, report)


def cleanup(report: Progress, slug: str, item: str) -> None:
    workers.clean_up(Program(slug), item, report)
