"""Carry a headless run through a busy service and usage limits: back off, hand over to another agent, or wait."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.errors import RelayError
from relay_cli.runs import limits
from relay_cli.runs.limits import Limit
from relay_cli.runs.runner import Outcome
from relay_cli.text import Progress, one_line

PAUSES = (1, 5, 20, 60, 120)  # seconds, after each passing fault in a row
CARRY_ON = "The model's service interrupted you. Carry on with the same task from where you stopped."


class LimitReached(RelayError):
    """Every agent that could do the work is at its usage limit, and the run does not wait."""


@dataclass(frozen=True)
class Policy:
    """What one piece of work does when its agent cannot go on."""

    report: Progress
    wait: bool
    fallback: Sequence[str] = ()
    deadline: float = math.inf  # by `time.time()`; no pause or wait goes past it
    cancelled: threading.Event = field(default_factory=threading.Event)
    on_wait: Callable[[Limit], None] = lambda limit: None


def run(
    first: Agent, prepare: Callable[[Agent], Launch], attempt: Callable[[Agent, Launch], Outcome], policy: Policy
) -> tuple[Agent, Outcome]:
    """Call `attempt` until it succeeds or really fails, and return the agent that ran last with its outcome.

    An agent that was cut off in the middle of its work goes on in the same conversation.
    """
    candidates = list({agent.name: agent for agent in (first, *map(agents.get, policy.fallback))}.values())
    begun: dict[str, str] = {}  # the conversation of the agent that ran last
    faults = 0
    while True:
        agent = _free_agent(candidates, policy)
        launch = prepare(agent)
        if conversation := begun.get(agent.name):
            launch = replace(launch, prompt=CARRY_ON, conversation=conversation, resume=True)
        else:
            begun = {}
        outcome = attempt(agent, launch)
        if not outcome.fault:
            return agent, outcome
        has_begun = outcome.output_tokens or outcome.used_tools  # not every agent counts its tokens
        if has_begun and outcome.conversation and agent.has_conversation(outcome.conversation):
            begun, faults = {agent.name: outcome.conversation}, 0
        said = one_line(outcome.error or "", 200)
        if outcome.fault.kind == "limit":
            limits.note(agent.name, agent.title, outcome.fault.resets, said)
        elif faults < len(PAUSES) and time.time() + PAUSES[faults] < policy.deadline:
            policy.report(f"{agent.title} met a passing fault, so trying again in {PAUSES[faults]} s: {said}")
            _pause(PAUSES[faults], policy)
            faults += 1
        elif len(candidates) > 1 and time.time() < policy.deadline:
            policy.report(f"{agent.title} keeps failing, so another agent takes over: {said}")
            candidates, faults = [other for other in candidates if other is not agent], 0
        else:
            return agent, outcome


def _free_agent(candidates: Sequence[Agent], policy: Policy) -> Agent:
    """Return the first agent that is not at its limit, waiting for one if the policy allows."""
    told = None
    while True:
        reached: list[Limit] = []
        for agent in candidates:
            if not (limit := limits.on(agent.name)):
                if reached:
                    policy.report(f"going on with {agent.title} because of {reached[0]}")
                return agent
            reached.append(limit)
        soonest = min(reached, key=lambda limit: limit.until)
        if not policy.wait:
            raise LimitReached(f"stopped by {soonest}")
        if soonest.until >= policy.deadline:
            raise LimitReached(f"stopped by {soonest}, which is past this run's time limit")
        if soonest != told:
            told = soonest
            policy.report(f"waiting for {soonest}")
            policy.on_wait(soonest)
        _pause(0.5, policy)  # the clock jumps when a laptop wakes, and the user may clear the limit


def _pause(seconds: float, policy: Policy) -> None:
    if policy.cancelled.wait(seconds):
        raise KeyboardInterrupt
