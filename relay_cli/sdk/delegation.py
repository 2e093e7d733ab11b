"""Agents that call agents."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.sdk import lineage
from relay_cli.sdk.agent import Agent, collect_final_output, create_agent
from relay_cli.sdk.tools import Tool

_SUPERVISOR = """\
You supervise a team. Each member is a tool: call it with a task, and it returns its answer. A member knows nothing of \
this conversation, so give it all that it needs. Use the members that the request calls for, check what they return, \
and then give one answer of your own.

Your team:"""


def subagent(name: str, description: str, agent: Agent, max_depth: int = 5) -> Tool:
    """Wrap an agent as a tool that takes a `task`."""

    async def delegate(task: str) -> str:
        if lineage.current.get().depth > max_depth:
            raise RelayError(f"{name} cannot be called more than {max_depth} deep (max_depth): do the task yourself")
        return await collect_final_output(replace(agent, name=name).run(task))

    return Tool(delegate, name, description)


def create_orchestrator(
    model: str = "claude",
    *,
    agents: Mapping[str, Mapping[str, Any]],
    system: str = "",
    extra_tools: Iterable[Tool | Callable[..., Any]] = (),
) -> Agent:
    """Make an agent that supervises others. `agents` gives each member's name its `agent` and its `description`."""
    if not agents:
        raise RelayError("an orchestrator needs at least one agent")
    for name, member in agents.items():
        if not (isinstance(member, Mapping) and isinstance(member.get("agent"), Agent) and member.get("description")):
            raise RelayError(f'the member {name} must be {{"agent": create_agent(...), "description": "..."}}')
    team = [subagent(name, member["description"], member["agent"]) for name, member in agents.items()]
    roster = "\n".join(f"- {tool.name}: {tool.description}" for tool in team)
    return create_agent(
        model, f"{_SUPERVISOR}\n{roster}\n\n{system or ''}".strip(), [*team, *extra_tools], name="orchestrator"
    )
