"""Check a choice of model and effort, and work out which of several choices holds for an agent."""

import re
from collections.abc import Iterable
from dataclasses import replace

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.config.choices import Assignment, Choice
from relay_cli.errors import RelayError

DEFAULT = "default"  # as a model or an effort: leave it to the agent's own settings


def check(agent: AgentAdapter, choice: Choice | Assignment) -> None:
    """Raise if the agent cannot take the choice. Only its service knows which models there are."""
    if choice.model is not None and not re.fullmatch(r"\w[!-~]{0,299}", choice.model):
        raise RelayError(f"{choice.model!r} is not the name of a model")
    if choice.effort not in (None, DEFAULT, *agent.efforts):
        known = f"choose from {', '.join(agent.efforts)}" if agent.efforts else "it takes none"
        raise RelayError(f"unknown effort {choice.effort!r} for {agent.name}: {known}")


def check_maker(agent: AgentAdapter, choice: Choice) -> None:
    """Raise if the model is another agent's. Naming the agent skips this, since a gateway may serve any model."""
    if other := other_maker(agent, choice.model):
        raise RelayError(f"{choice.model} is a model for {other.title}, not {agent.title}: add --agent {other.name}")


def other_maker(agent: AgentAdapter, model: str | None) -> AgentAdapter | None:
    """Return the agent that a model belongs to, if this one runs only models of another make."""
    if not (model and agent.model_pattern) or re.match(agent.model_pattern, model):
        return None
    others = map(agents.get, agents.NAMES)
    return next((other for other in others if other.model_pattern and re.match(other.model_pattern, model)), None)


def suits(agent: AgentAdapter, assignment: Assignment) -> bool:
    """Whether a phase's setting is meant for this agent."""
    return agents.get(assignment.agent) is agent if assignment.agent else not other_maker(agent, assignment.model)


def combine(choices: Iterable[Choice]) -> Choice:
    """Take the model, the effort and the arguments each from the first choice that has them."""
    given = [choice.model_dump(exclude_none=True) for choice in choices]
    return Choice(**{key: value for each in reversed(given) for key, value in each.items()})


def apply(launch: Launch, choice: Choice) -> Launch:
    model, effort = (None if value == DEFAULT else value for value in (choice.model, choice.effort))
    return replace(launch, model=model, effort=effort, arguments=choice.arguments or ())
