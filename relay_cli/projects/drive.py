"""Put an agent to work on a project, in the user's terminal or headless."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import Agent
from relay_cli.projects import access, catalog, create, headless, phases, publish, settings, workflows, workspace
from relay_cli.projects.records import Project, Report
from relay_cli.projects.workspace import Confirm
from relay_cli.sessions import launcher
from relay_cli.sessions.requests import Handler


def interactive(
    project: Project,
    agent: Agent,
    fresh: bool,
    handlers: Mapping[str, Handler],
    report: Report,
    confirm: Confirm | None,
) -> int:
    """Reopen the project's conversation; where that is gone or unwanted, go on from what is on disk."""
    with _session(project, agent, handlers, report, confirm) as lock:
        conversation = None if fresh else launcher.conversation(project.slug, agent)
        launch = access.launch(project, agent, _prompt(project, agent, resumed=bool(conversation)))
        launch = replace(launch, conversation=conversation, resume=bool(conversation), context=_context(project, agent))
        project.log("launched", f"{agent.title} {'resumed' if conversation else 'launched'}")
        return launcher.converse(project.slug, lock, agent, launch)


def unattended(
    project: Project, agent: Agent, handlers: Mapping[str, Handler], report: Report, confirm: Confirm | None
) -> None:
    with _session(project, agent, handlers, report, confirm):
        launcher.note_headless(project.slug, agent, project.worktree)
        headless.deliver(project, report)


@contextmanager
def _session(
    project: Project, agent: Agent, handlers: Mapping[str, Handler], report: Report, confirm: Confirm | None
) -> Iterator[int]:
    with launcher.hold(project.slug, handlers) as lock:
        if confirm:  # else the project was created a moment ago, and the user has had their say on its set-up
            workspace.ensure(project, report, confirm)
        for name in settings.of(project).config.agents.values():
            agents.require(name)
        _hand_over(project, agent)
        for line in (*setup.ensure(agent), agent.guard_gap()):
            if line:
                report(line)
        if problem := publish.missing_token(project):
            report(f"warning: the pull request cannot be opened yet: {problem}")
        yield lock


def _hand_over(project: Project, agent: Agent) -> None:
    previous = project.manifest.agent
    if previous != agent.name and project.state().phase == "implement":
        present = workspace.change(project)
        if present.head != present.base:
            with project.edit() as state:
                phases.credit(state, previous)
    with project.edit_manifest() as manifest:
        manifest.agent = agent.name
        manifest.port = manifest.port or create.free_port(project.slug, {p.manifest.port for p in catalog.readable()})


def _prompt(project: Project, agent: Agent, resumed: bool) -> str:
    if resumed:
        return f"Carry on with Relay project {project.slug}: run `relay phase next`." if project.state().phase else ""
    if skills.is_linked(agent, workflows.DEFAULT):
        return agent.invoke(workflows.DEFAULT, project.slug)
    return f"Read {skills.path(agent, workflows.DEFAULT)} and follow it for Relay project {project.slug}."


def _context(project: Project, agent: Agent) -> str:
    """Standing instructions outlast a compacted conversation."""
    return (
        f"You are working on Relay project {project.slug}, whose files are in {project.dir}. "
        f"`relay phase next` says what to do now, and {skills.path(agent, workflows.DEFAULT)} how to go about it."
    )
