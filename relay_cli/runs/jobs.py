"""Run an agent to an accepted result: through a busy service, usage limits, and work that is refused."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Event, Launch
from relay_cli.errors import RelayError
from relay_cli.runs import limits, log, runner
from relay_cli.runs.limits import Limit
from relay_cli.runs.runner import RunOutcome
from relay_cli.text import Progress, one_line

ATTEMPTS = 3  # at work that is refused
PAUSES = (1, 5, 20, 60, 120)  # seconds, after each passing fault in a row
LONGEST_RUN = 4 * 3600  # seconds, for a phase or a review
CARRY_ON = "The model's service interrupted you. Carry on with the same task from where you stopped."

Accepted = TypeVar("Accepted")


class LimitReached(RelayError):
    """Every agent that could do the work is at its usage limit, and the job does not wait."""


class RunFailed(RelayError):
    """A run failed, and trying again would not help or has not helped."""


class Refused(RelayError):
    """The agent's work is not accepted. The message tells the agent why."""


@dataclass(kw_only=True)
class AgentJob(ABC):
    """One piece of work for an agent, over as many headless runs as it takes. A subclass says how to launch it."""

    first: AgentAdapter
    report: Progress
    label: str = ""  # starts each line of progress
    fallback: Sequence[str] = ()
    wait: bool | None = None  # for a usage limit to reset; None leaves it to `limits.should_wait`
    timeout: float | None = None  # seconds, for one run
    timeout_covers_waits: bool = False  # and so the runs that follow a pause or a wait too
    max_retries: int = 0  # fresh starts after a timeout, or after a fault that outlasted the pauses
    cancelled: threading.Event = field(default_factory=threading.Event)
    # For the run log
    name: str | None = None  # by default, the agent's
    project: str | None = None
    workflow_id: str | None = None
    parent_run_id: str | None = None
    # What has happened so far
    agent: AgentAdapter = field(init=False)  # of the latest run, which may be a fallback
    run_id: str = field(init=False, default_factory=log.new_id)  # of the latest run
    refusal: str | None = field(init=False, default=None)  # why the latest work was refused
    outcomes: list[RunOutcome] = field(init=False, default_factory=list)

    @abstractmethod
    def launch(self) -> Launch:
        """Return how to start `agent`, with the `refusal` in its prompt if there is one."""

    def model_of(self, agent: AgentAdapter) -> str | None:
        """Return the model that `launch` would ask of an agent, since a usage limit may be for one model."""
        return None

    def on_event(self, event: Event) -> None:  # noqa: B027
        """Hear of something that the agent did."""

    def on_wait(self, limit: Limit) -> None:  # noqa: B027
        """Hear that the job starts to wait for a usage limit."""

    def say(self, line: str) -> None:
        self.report(f"{self.label}: {line}" if self.label else line)

    def run_until_accepted(self, accept: Callable[[RunOutcome], Accepted]) -> Accepted:
        """Return what `accept` makes of a run. While it raises `Refused`, run again, up to `ATTEMPTS` in all."""
        for _ in range(ATTEMPTS - 1):
            try:
                return accept(self.run())
            except Refused as refusal:
                self.refusal = refusal.message
        return accept(self.run())

    def run(self) -> RunOutcome:
        """Return the outcome of a run that succeeded, or raise `RunFailed` or `LimitReached`."""
        retries = 0
        while not (outcome := self._run_through_faults()).ok:
            if retries == self.max_retries or not (outcome.fault or outcome.timed_out):
                raise RunFailed(outcome.error or "the agent failed")
            self.say(f"{outcome.error}; trying again ({retries + 1} of {self.max_retries})")
            self._pause(min(2**retries, 30))
            retries += 1
        return outcome

    def run_once(self, launch: Launch, timeout: float | None) -> RunOutcome:
        """Run `agent` one time. A subclass may do more before and after."""
        if self.outcomes:
            self.run_id = log.new_id()
        outcome = runner.run(
            self.agent,
            launch,
            name=self.name or self.agent.name,
            workflow_id=self.workflow_id,
            parent_run_id=self.parent_run_id,
            run_id=self.run_id,
            project=self.project,
            timeout=timeout,
            on_event=self.on_event,
            cancelled=self.cancelled,
        )
        self.outcomes.append(outcome)
        if outcome.advice:
            self.report(f"warning: {outcome.advice}")
        return outcome

    def _run_through_faults(self) -> RunOutcome:
        """Run until the work itself succeeds or fails: back off, hand over to another agent, or wait.

        An agent that was cut off in the middle of its work goes on in the same conversation.
        """
        candidates = list({agent.name: agent for agent in (self.first, *map(agents.get, self.fallback))}.values())
        deadline = time.time() + self.timeout if self.timeout is not None and self.timeout_covers_waits else math.inf
        begun: dict[str, str] = {}  # the conversation of the agent that ran last
        faults = 0
        while True:
            self.agent = agent = self._free_agent(candidates, deadline)
            launch = self.launch()
            if conversation := begun.get(agent.name):
                launch = replace(launch, prompt=CARRY_ON, conversation=conversation, resume=True)
            else:
                begun = {}
            outcome = self.run_once(launch, self._time_for_run(deadline))
            if not outcome.fault:
                return outcome
            has_begun = outcome.output_tokens or outcome.used_tools  # not every agent counts its tokens
            if has_begun and outcome.conversation and agent.has_conversation(outcome.conversation):
                begun, faults = {agent.name: outcome.conversation}, 0
            said = one_line(outcome.error or "", 200)
            if outcome.fault.kind == "limit":
                limits.note(agent, outcome.fault, self.model_of(agent), said)
            elif faults < len(PAUSES) and time.time() + PAUSES[faults] < deadline:
                self.say(f"{agent.title} met a passing fault, so trying again in {PAUSES[faults]} s: {said}")
                self._pause(PAUSES[faults])
                faults += 1
            elif len(candidates) > 1 and time.time() < deadline:
                self.say(f"{agent.title} keeps failing, so another agent takes over: {said}")
                candidates.remove(agent)
                faults = 0
            else:
                return outcome

    def _time_for_run(self, deadline: float) -> float | None:
        if self.timeout is None or deadline == math.inf:
            return self.timeout
        return min(self.timeout, max(1, math.ceil(deadline - time.time())))

    def _free_agent(self, candidates: Sequence[AgentAdapter], deadline: float) -> AgentAdapter:
        """Return the first agent that is not at its limit, waiting for one if the job may."""
        told = None
        while True:
            reached: list[Limit] = []
            for agent in candidates:
                if not (limit := limits.on(agent.name, self.model_of(agent))):
                    if reached:
                        self.say(f"going on with {agent.title} because of {reached[0]}")
                    return agent
                reached.append(limit)
            soonest = min(reached, key=lambda limit: limit.until)
            if soonest != told:
                if not limits.should_wait(self.wait):
                    raise LimitReached(f"stopped by {soonest}")
                if soonest.until >= deadline:
                    raise LimitReached(f"stopped by {soonest}, which is past this run's time limit")
                told = soonest
                self.say(f"waiting for {soonest}")
                self.on_wait(soonest)
            self._pause(0.5)  # the clock jumps when a laptop wakes, and the user may clear the limit

    def _pause(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise KeyboardInterrupt
