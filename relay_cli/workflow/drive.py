"""Put an agent to work on a project: in the user's terminal, in a tab, or headless."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from relay_cli import agents
from relay_cli.agents import choices as agent_choices
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.checkouts.consent import Confirm, nobody_to_ask
from relay_cli.config import user, workflows
from relay_cli.errors import RelayError, Waiting
from relay_cli.mail import mailbox
from relay_cli.projects import access, catalog, choices, create, hosting, questions, workspace
from relay_cli.projects.records import Project
from relay_cli.runs import limits
from relay_cli.sessions import launcher, launches, registry, tabs
from relay_cli.sessions.launcher import Handlers, LiveSession, PeriodicTask
from relay_cli.store.processes import lines, tethered
from relay_cli.text import Progress
from relay_cli.workflow import agent_runs, headless, phases, transitions


def interactive(
    project: Project, agent: AgentAdapter, fresh: bool, handlers: Handlers, report: Progress, confirm: Confirm | None
) -> int:
    """Reopen the project's conversation; where that is gone or unwanted, go on from what is on disk."""

    def prepare(resumed: bool) -> Launch:
        launch = access.launch(project, agent, _prompt(project, agent, resumed))
        project.log("launched", f"{agent.title} {'resumed' if resumed else 'launched'}")
        return agent_choices.apply(replace(launch, context=_context(project, agent)), choices.of(project, agent))

    with session(project, agent, handlers, report, confirm) as held:
        _warn_of_unused_choices(project, agent, report)
        held.periodic_tasks.append(launcher.on_change(project.dir / "state.json", _question_alert(project, held)))
        return launcher.resume_or_start(held, agent, fresh, prepare)


def unattended(
    project: Project, agent: AgentAdapter, handlers: Handlers, report: Progress, confirm: Confirm | None
) -> None:
    with session(project, agent, handlers, report, confirm) as held, agent_runs.keeping_failure(project):
        launcher.note_headless(held, agent, project.worktree)
        try:
            if project.state().published and mailbox.count(project.slug):
                questions.stop_if_waiting(project)
                headless.act_on_mail(project, report)
            else:
                headless.deliver(project, report)
        except KeyboardInterrupt:
            report(f"Interrupted. To go on: relay resume {project.slug} --headless")
            raise


def in_subprocess(
    project: Project, report: Progress, parent_run_id: str = "", cancelled: threading.Event | None = None
) -> None:
    """Run the project headless in a child process that ends if this one does. Raises `Waiting` on a question."""
    argv = [*launches.RELAY, "resume", project.slug, "--headless"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    inherited = {"RELAY_PARENT_RUN": parent_run_id, limits.WAIT_VARIABLE: str(int(limits.should_wait()))}
    with tethered(argv, env=launches.outside_session() | inherited, **streams) as child:
        for line in lines(child, lambda: not (cancelled and cancelled.is_set())):
            report(f"  {line.decode(errors='replace').rstrip()}")
        if (code := child.poll()) is None:
            raise KeyboardInterrupt
    questions.stop_if_waiting(project)
    if code not in (0, Waiting.exit_code):
        raise RelayError(f"{project.slug} did not get through; see above", f"relay resume {project.slug}")


def detached(
    project: Project, report: Progress, agent_name: str | None = None, fresh: bool = False, unless_live: bool = False
) -> bool:
    """Start the session in a tab. What could fail or warn happens here first, where the user will see it."""
    if not registry.is_live(project.slug):
        agent = agents.require(agent_name or project.manifest.agent)
        if not project.worktree.exists():
            workspace.ensure(project, report, nobody_to_ask)
        _check_launch(project, agent, report)
        _warn_of_unused_choices(project, agent, report)
    arguments = ["resume", project.slug, "--skip-setup", *(["--agent", agent_name] if agent_name else [])]
    return tabs.start(project.slug, project.slug, [*arguments, *["--fresh"] * fresh], project.worktree, unless_live)


@contextmanager
def session(
    project: Project, agent: AgentAdapter, handlers: Handlers, report: Progress, confirm: Confirm | None
) -> Iterator[LiveSession]:
    """Hold the project's session for the block, with its worktree and its agent made ready.

    With no `confirm`, the worktree has just been made ready and the user has had their say on its set-up.
    """
    with launcher.hold(project.slug, handlers) as held:
        if confirm:
            workspace.ensure(project, report, confirm)
        _check_launch(project, agent, report)
        _record_agent(project, agent)
        agent_runs.forget_stop(project)
        yield held


def _check_launch(project: Project, agent: AgentAdapter, report: Progress) -> None:
    agents.mode_of(agent, user.load())
    workspace.hand_to_agent(project)
    choices.check_settings(project, agent)
    setup.before_launch(agent, report)
    if problem := hosting.missing_token(project):
        report(f"warning: the pull request cannot be opened yet: {problem}")


def _warn_of_unused_choices(project: Project, agent: AgentAdapter, report: Progress) -> None:
    for note in choices.not_honoured_in_terminal(project, agent):
        report(f"warning: {note}")


def _question_alert(project: Project, held: LiveSession) -> PeriodicTask:
    told = {question.id for question in project.state().questions}

    def periodic_task() -> None:
        for question in project.state().open_questions:
            if question.id not in told:
                told.add(question.id)
                if not project.manifest.questions_to:
                    held.notify(question.text)

    return periodic_task


def _record_agent(project: Project, agent: AgentAdapter) -> None:
    previous = transitions.launched_agent(project)
    if previous and previous != agent.name and (due := project.state().phase) and phases.get(project, due).edits_code:
        present = workspace.change(project)
        if present.head != present.base:
            with project.edit() as state:
                transitions.credit(state, previous)
    with project.edit_manifest() as manifest:
        manifest.agent = agent.name
        manifest.port = manifest.port or create.free_port(project.slug, {p.manifest.port for p in catalog.readable()})


def _prompt(project: Project, agent: AgentAdapter, resumed: bool) -> str:
    if project.state().phase is None:  # it is published, and whatever is left to do comes as mail
        return mailbox.render(mail) if (mail := mailbox.take(project.slug)) else ""
    if resumed:
        return f"Carry on with Relay project {project.slug}: run `relay phase next`."
    if skills.is_linked(agent, skill := workflows.of_project(project.manifest.workflow).skill):
        return agent.invoke(skill, project.slug)
    return f"Read {skills.path(agent, skill)} and follow it for Relay project {project.slug}."


def _context(project: Project, agent: AgentAdapter) -> str:
    """Return the agent's standing instructions, which outlast a compacted conversation."""
    skill = skills.path(agent, workflows.of_project(project.manifest.workflow).skill)
    return (
        f"You are working on Relay project {project.slug}, whose files are in {project.dir}. "
        f"`relay phase next` says what to do now, and {skill} how to go about it."
    )
