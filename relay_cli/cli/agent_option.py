"""The options that choose an agent and its model. They load every adapter, so `relay status` does not import them."""

from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.agents import choices
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config.choices import Choice
from relay_cli.projects import catalog
from relay_cli.store import caller


def complete_agent(incomplete: str) -> list[str]:
    return [name for name in agents.available() if name.startswith(incomplete)]


def _complete_model(incomplete: str) -> list[str]:
    """Offer the models that projects have used. No agent's program lists its own."""
    projects = (project for status in catalog.STATUSES for project in catalog.readable(status))
    used = {choice.model for project in projects for choice in project.manifest.choices.values()}
    return sorted(name for name in {choices.DEFAULT, *used} if name and name.startswith(incomplete))


def _complete_effort(incomplete: str) -> list[str]:
    levels = dict.fromkeys(level for name in agents.NAMES for level in agents.get(name).efforts)
    return [level for level in levels if level.startswith(incomplete)]


AgentOption = Annotated[
    str | None, typer.Option("--agent", metavar="AGENT", help=f"{agents.names()}.", autocompletion=complete_agent)
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="The agent's model, or default.", autocompletion=_complete_model),
]
EffortOption = Annotated[
    str | None,
    typer.Option(
        "--effort", metavar="LEVEL", help="How hard it thinks, such as low or high.", autocompletion=_complete_effort
    ),
]
AgentArgOption = Annotated[
    list[str] | None, typer.Option("--agent-arg", metavar="ARG", help="For the agent's program. Repeat for more.")
]


def choice_of(
    agent: AgentAdapter, is_named: bool, model: str | None, effort: str | None, arguments: list[str] | None
) -> Choice:
    """Check the options against the agent, and return them. `is_named` when the user gave --agent too."""
    if arguments:
        caller.require_person("give --agent-arg")
    given = [each for each in arguments if each] if arguments else None  # so "" empties the remembered list
    choice = Choice(model=model, effort=effort and effort.lower(), arguments=given)
    choices.check(agent, choice)
    if not is_named:
        choices.check_maker(agent, choice)
    return choice
