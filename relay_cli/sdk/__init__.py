"""Compose the agents that the user is already signed in to, from Python."""

from relay_cli.sdk import builtin
from relay_cli.sdk.agent import Agent, AgentError, collect_final_output, create_agent, set_max_agents
from relay_cli.sdk.delegation import create_orchestrator, subagent
from relay_cli.sdk.graph import END, Context, Graph, GraphError, GraphResult
from relay_cli.sdk.tools import Tool

__all__ = [
    "END",
    "Agent",
    "AgentError",
    "Context",
    "Graph",
    "GraphError",
    "GraphResult",
    "Tool",
    "builtin",
    "collect_final_output",
    "create_agent",
    "create_orchestrator",
    "set_max_agents",
    "subagent",
]
