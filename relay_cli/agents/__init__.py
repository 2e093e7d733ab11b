"""The agent programs, one adapter each behind `protocol.AgentAdapter`, and the permission mode that the user chose."""

import os
import shutil
from functools import cache

from relay_cli.agents import acp, claude, codex, copilot
from relay_cli.agents.protocol import AgentAdapter, AgentCommand, InteractiveAgent, is_interactive
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.text import closest

_AGENTS: dict[str, AgentAdapter] = {agent.name: agent for agent in (claude, codex, copilot)}
NAMES = tuple(_AGENTS)  # of those that have an adapter of their own
_added = cache(acp.AcpAgent)  # one object for each agent, since callers compare them with `is`


def get(name: str) -> AgentAdapter:
    name = name.strip().lower()
    if agent := _AGENTS.get(name) or _over_acp().get(name):
        return agent
    raise RelayError(f"unknown agent {name!r}: choose from {', '.join(available())}")


def or_default(name: str | None) -> str:
    """Return the name, or else that of the user's default agent."""
    return name or user.load().default_agent


def known() -> list[str]:
    """Return every name that stands for an agent, installed or not."""
    return list({**_AGENTS, **_over_acp()})


def available() -> list[str]:
    """Return the names to offer: `NAMES`, and those of the other agents that are installed or in the settings."""
    added = [name.lower() for name in user.load().acp]
    return [name for name in known() if name in (*NAMES, *added) or shutil.which(get(name).program)]


def _over_acp() -> dict[str, AgentAdapter]:
    found: dict[str, AgentAdapter] = {agent.name: agent for agent in acp.KNOWN}
    for title, entry in user.load().acp.items():
        if (name := title.lower()) in NAMES:
            raise RelayError(f"{user.path()}: acp.{title}: that name is taken, so choose another, such as {name}-acp")
        command = (os.path.expanduser(entry.command[0]), *entry.command[1:])
        found[name] = _added(name, title, command, "relay doctor", entry.timeout, tuple(entry.variables))
    return found


def require(name: str, for_terminal: bool = False) -> AgentAdapter:
    """Return the agent if its program is installed and, with `for_terminal`, it can run interactively."""
    agent = interactive(get(name)) if for_terminal else get(name)
    if not shutil.which(agent.program):
        message = f"{agent.title} is not installed: there is no `{agent.program}` on PATH"
        raise RelayError(message, agent.install_command)
    return agent


def interactive(agent: AgentAdapter) -> InteractiveAgent:
    """Return the agent for use in a terminal, or raise if it is headless only."""
    if is_interactive(agent):
        return agent
    raise RelayError(f"{agent.title} is headless only: use --headless, or choose {names(for_terminal=True)}")


def names(for_terminal: bool = False) -> str:
    """List the agents as "a, b or c". With `for_terminal`, leave out those that are headless only."""
    *others, last = NAMES if for_terminal else available()
    return f"{', '.join(others)} or {last}"


def environment(command: AgentCommand) -> dict[str, str]:
    """Return the whole environment for a command. An agent started from another's shell is a session of its own."""
    of_parent = ("AI_AGENT", *(name for agent in _AGENTS.values() for name in agent.session_variables))
    return {name: value for name, value in os.environ.items() if not name.startswith(of_parent)} | command.env


def mode_of(agent: AgentAdapter, config: user.Config) -> str:
    """Return the permission mode to launch in. A misspelt agent name is an error, since the default allows more."""
    if agent.name not in config.permission_modes and (keys := misspellings(agent, config)):
        raise RelayError(
            f"{user.path()}: permission_modes: unknown key {keys[0]}: did you mean {agent.name}?",
            f"relay config permission-mode {agent.name} {agent.modes[:2][-1]}",
        )
    return stored_mode(agent, config)


def misspellings(agent: AgentAdapter, config: user.Config) -> list[str]:
    others = (key for key in config.permission_modes if key not in known())
    return [key for key in others if closest(key, known()) == agent.name]


def stored_mode(agent: AgentAdapter, config: user.Config) -> str:
    mode = config.permission_modes.get(agent.name) or agent.modes[0]
    if mode not in agent.modes:
        raise RelayError(
            f"{user.path()}: permission_modes.{agent.name}: {unknown_mode(agent, mode)}",
            f"relay config permission-mode {agent.name} {agent.modes[0]}",
        )
    return mode


def unknown_mode(agent: AgentAdapter, mode: str) -> str:
    return f"unknown permission mode {mode!r} for {agent.name}: choose from {', '.join(agent.modes)}"
