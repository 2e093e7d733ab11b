"""Run an agent headless on a project: with the chosen model, within the budget, and through limits."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import choices as agent_choices
from relay_cli.agents import setup
from relay_cli.agents.protocol import Agent, Event, Launch
from relay_cli.config.choices import Choice
from relay_cli.errors import RelayError, Waiting
from relay_cli.projects import access, activity, budgets, choices, workspace
from relay_cli.projects.records import Project, Stop, StopKind
from relay_cli.runs import limits, log, recovery, runner
from relay_cli.runs.limits import Limit
from relay_cli.sessions import launches
from relay_cli.text import Progress
from relay_cli.workflow import transitions


@dataclass(frozen=True)
class Override:
    """What `relay phase run` was given. It holds for that phase alone."""

    agent: str | None = None
    choice: Choice = field(default_factory=Choice)
    wait: bool | None = None


_override: ContextVar[Override | None] = ContextVar("override", default=None)


@contextmanager
def overriding(override: Override) -> Iterator[None]:
    """Apply the override to every run in the block, including those that a phase starts by itself."""
    token = _override.set(override)
    try:
        yield
    finally:
        _override.reset(token)


def agent_for(project: Project, phase: str) -> Agent:
    """Return the agent for a phase: the one just asked for, else the settings', else the project's."""
    asked = (_override.get() or Override()).agent
    return agents.require(asked or choices.assigned_agent(project, phase) or project.manifest.agent)


def run_agent(
    project: Project,
    first: Agent,
    job: str,
    prompt: str | Callable[[Agent], str],
    report: Progress,
    parent: log.Run | None = None,
    folder: Path | None = None,
) -> Agent:
    """Have an agent do a job in `folder` or else the worktree, and return the agent that finished it.

    That may be a fallback. `job` is a phase, or another skill's name.
    """
    given, resume = _override.get() or Override(), f"relay resume {project.slug} --headless"

    def choice_for(agent: Agent) -> Choice:
        return agent_choices.combine([*[given.choice] * (agent is first), choices.of(project, agent, job)])

    def prepare(agent: Agent) -> Launch:
        if agent is not first:
            setup.before_launch(agents.require(agent.name), report)
        text = prompt if isinstance(prompt, str) else prompt(agent)
        if folder:
            launch = launches.prepare(project.slug, agent, folder, text, {"RELAY_PHASE": job})
        else:
            launch = access.launch(project, agent, text, RELAY_PHASE=job)
        launch, left = agent_choices.apply(launch, choice_for(agent)), budgets.left(project)
        if left is None:
            return launch
        if left.unit == "tokens":
            return replace(launch, max_tokens=left.amount)
        if not budgets.reports_money(agent):
            report(f"warning: {agent.title} reports no money, so the budget does not count this run")
        return replace(launch, max_budget_usd=left.amount)

    def on_wait(limit: Limit) -> None:
        note(limit.agent, "waiting", f"waiting for {limit}")
        project.log("waiting", f"waiting for {limit}", phase=job)
        _set_stop(project, "limit", f"it was stopped while waiting for {limit}", f"{resume} --wait")  # if it is killed

    def attempt(agent: Agent, launch: Launch) -> runner.Outcome:
        return _run_once(project, agent, launch, job, report, parent, note)

    wait = limits.should_wait(choices.wait(project) if given.wait is None else given.wait)
    policy = recovery.Policy(lambda line: report(f"{job}: {line}"), wait, choices.fallback(project), on_wait=on_wait)
    with activity.recording(project, job) as note:
        try:
            agent, outcome = recovery.run(first, prepare, attempt, policy)
        except recovery.LimitReached as error:
            raise recovery.LimitReached(f"{job} was {error.message}", f"{resume} --wait") from None
    if not outcome.ok:
        budgets.left(project)  # a run that is stopped at the budget ends as if it had failed
        model = choice_for(agent).model
        if model and model in (outcome.error or "") and not outcome.fault:
            is_projects = choices.of(project, agent).model == model and agent.name == project.manifest.agent
            resume = (
                f"{resume} --model NAME" if is_projects else f"{resume}, after changing the model {shlex.quote(model)}"
            )
        raise RelayError(f"{agent.title} failed in {job}: {outcome.error}", resume)
    return agent


def _run_once(
    project: Project,
    agent: Agent,
    launch: Launch,
    job: str,
    report: Progress,
    parent: log.Run | None,
    note: Callable[[str, str, str], None],
) -> runner.Outcome:
    def on_event(event: Event) -> None:
        if event.kind == "text":
            note(agent.name, "text", event.text)
        elif event.kind == "tool_call":
            note(agent.name, "tool", f"$ {event.text}" if event.tool == "shell" else f"{event.tool} {event.text}")

    running = f"running {agent.title}" + (f" on {launch.model}" if launch.model else "")
    forget_stop(project)
    report(f"{job}: {running}")
    note(agent.name, "started", running)
    before = workspace.change(project)
    if not launch.conversation:  # Copilot names its own only at the end, too late to count what the run uses
        launch = replace(launch, conversation=agent.new_conversation())
    outcome = runner.run(
        agent,
        launch,
        name=job,
        parent_run_id=parent.run_id if parent else None,
        project=project.slug,
        timeout=runner.LONGEST_RUN,
        on_event=on_event,
    )
    usage = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens, "seconds": outcome.seconds}
    text = f"{agent.title} ran {job}: {outcome.spent}" + (f"; cut short: {outcome.error}" if outcome.fault else "")
    project.log("ran", text, phase=job, run_id=outcome.run_id, **usage)
    report(f"{job}: {outcome.spent}")
    if outcome.advice:
        report(f"warning: {outcome.advice}")
    if workspace.change(project).tree != before.tree:
        with project.edit() as state:
            transitions.credit(state, agent.name)
    return outcome


@contextmanager
def keeping_failure(project: Project) -> Iterator[None]:
    """Keep the reason for an error of the block in the project's status and log."""
    try:
        yield
    except Waiting:
        raise
    except RelayError as error:
        kind: StopKind = "limit" if isinstance(error, recovery.LimitReached) else "failed"
        with suppress(RelayError, OSError):  # the error at hand matters more than a failure to record it
            _set_stop(project, kind, error.message, error.fix or f"relay resume {project.slug} --headless")
            project.log(kind, error.message)
        raise


def forget_stop(project: Project) -> None:
    if project.state().stopped:
        with project.edit() as state:
            state.stopped = None


def _set_stop(project: Project, kind: StopKind, text: str, command: str) -> None:
    with project.edit() as state:
        state.stopped = Stop(kind=kind, phase=state.phase, text=text, command=command)
