"""Run an agent headless on a project: with the chosen model, within the budget, and through limits."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import choices as agent_choices
from relay_cli.agents import setup
from relay_cli.agents.protocol import AgentAdapter, Event, Launch
from relay_cli.config.choices import Choice
from relay_cli.errors import RelayError, Waiting
from relay_cli.projects import access, activity, budgets, choices, workspace
from relay_cli.projects.records import Project, Stop, StopKind
from relay_cli.runs import jobs, log
from relay_cli.runs.limits import Limit
from relay_cli.runs.runner import RunOutcome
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


def agent_for(project: Project, phase: str) -> AgentAdapter:
    """Return the agent for a phase: the one just asked for, else the settings', else the project's."""
    asked = (_override.get() or Override()).agent
    return agents.require(asked or choices.assigned_agent(project, phase) or project.manifest.agent)


def run_agent(
    project: Project, first: AgentAdapter, job: str, prompt: str, report: Progress, folder: Path | None = None
) -> None:
    """Have an agent do a job in `folder` or else the worktree. `job` is a phase, or another skill's name."""
    ProjectJob(project, first, job, lambda agent, refusal: prompt, report, folder=folder).run()


class ProjectJob(jobs.AgentJob):
    """An agent's work on a project. `prompt` is given the agent, and the reason why its last work was refused."""

    def __init__(
        self,
        project: Project,
        first: AgentAdapter,
        job: str,
        prompt: Callable[[AgentAdapter, str | None], str],
        report: Progress,
        parent: log.Run | None = None,
        folder: Path | None = None,
    ) -> None:
        self._project, self._prompt, self._folder = project, prompt, folder
        self._override = _override.get() or Override()
        self._resume = f"relay resume {project.slug} --headless"
        super().__init__(
            first=first,
            report=report,
            label=job,
            fallback=choices.fallback(project),
            wait=choices.wait(project) if self._override.wait is None else self._override.wait,
            timeout=jobs.LONGEST_RUN,
            name=job,
            project=project.slug,
            parent_run_id=parent.run_id if parent else None,
        )

    def launch(self) -> Launch:
        project, agent = self._project, self.agent
        if agent is not self.first:
            setup.before_launch(agents.require(agent.name), self.report)
        text = self._prompt(agent, self.refusal)
        if self._folder:
            launch = launches.prepare(project.slug, agent, self._folder, text, {"RELAY_PHASE": self.label})
        else:
            launch = access.launch(project, agent, text, RELAY_PHASE=self.label)
        launch = agent_choices.apply(launch, self._choice(self.agent))
        if not launch.conversation:  # Copilot names its own only at the end, too late to count what the run uses
            launch = replace(launch, conversation=agent.new_conversation())
        left = budgets.left(project)
        if left is None:
            return launch
        if left.unit == "tokens":
            return replace(launch, max_tokens=left.amount)
        if not budgets.reports_money(agent):
            self.report(f"warning: {agent.title} reports no money, so the budget does not count this run")
        return replace(launch, max_budget_usd=left.amount)

    def run(self) -> RunOutcome:
        self.started = time.time()
        try:
            with activity.recording(self._project, self.label) as self._note:
                return super().run()
        except jobs.LimitReached as error:
            raise jobs.LimitReached(f"{self.label} was {error.message}", f"{self._resume} --wait") from None
        except jobs.RunFailed as error:
            budgets.left(self._project)  # a run that is stopped at the budget ends as if it had failed
            raise RelayError(f"{self.agent.title} failed in {self.label}: {error.message}", self._fix()) from None

    def run_once(self, launch: Launch, timeout: float | None) -> RunOutcome:
        project, agent = self._project, self.agent
        running = f"running {agent.title}" + (f" on {launch.model}" if launch.model else "")
        forget_stop(project)
        self.say(running)
        self._note(agent.name, "started", running)
        before = workspace.change(project)
        outcome = super().run_once(launch, timeout)
        text = f"{agent.title} ran {self.label}: {outcome.spent}"
        if outcome.fault:
            text += f"; cut short: {outcome.error}"
        tokens = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
        project.log("ran", text, phase=self.label, run_id=outcome.run_id, **tokens, seconds=outcome.seconds)
        self.say(outcome.spent)
        if workspace.change(project).tree != before.tree:
            with project.edit() as state:
                transitions.credit(state, agent.name)
        return outcome

    def on_event(self, event: Event) -> None:
        if event.kind == "text":
            self._note(self.agent.name, "text", event.text)
        elif event.kind == "tool_call":
            tool = "$" if event.tool == "shell" else event.tool
            self._note(self.agent.name, "tool", f"{tool} {event.text}")

    def on_wait(self, limit: Limit) -> None:
        waiting = f"waiting for {limit}"
        self._note(limit.agent, "waiting", waiting)
        self._project.log("waiting", waiting, phase=self.label)
        _set_stop(self._project, "limit", f"it was stopped while {waiting}", f"{self._resume} --wait")  # if killed

    def model_of(self, agent: AgentAdapter) -> str | None:
        return self._choice(agent).model

    def _choice(self, agent: AgentAdapter) -> Choice:
        stored = choices.of(self._project, agent, self.label)
        return agent_choices.combine([self._override.choice, stored] if agent is self.first else [stored])

    def _fix(self) -> str:
        """Return the command to go on with after a failed run, which may have been given a wrong model."""
        outcome, model = self.outcomes[-1], self._choice(self.agent).model
        if outcome.fault or not model or model not in (outcome.error or ""):
            return self._resume
        if self.agent.name == self._project.manifest.agent and choices.of(self._project, self.agent).model == model:
            return f"{self._resume} --model NAME"
        return f"{self._resume}, after changing the model {shlex.quote(model)}"


@contextmanager
def keeping_failure(project: Project) -> Iterator[None]:
    """Keep the reason for an error of the block in the project's status and log."""
    try:
        yield
    except Waiting:
        raise
    except RelayError as error:
        kind: StopKind = "limit" if isinstance(error, jobs.LimitReached) else "failed"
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
