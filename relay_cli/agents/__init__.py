"""The agent programs, one module each behind `protocol.Agent`."""

import shutil

from relay_cli.agents import claude, codex, copilot
from relay_cli.agents.protocol import Agent
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.text import closest

_AGENTS: dict[str, Agent] = {"claude": claude, "codex": codex, "copilot": copilot}
NAMES = tuple(_AGENTS)


def get(name: str) -> Agent:
    name = name.strip().lower()
    if name not in _AGENTS:
        raise RelayError(f"unknown agent {name!r}: choose from {', '.join(NAMES)}")
    return _AGENTS[name]


def require(name: str) -> Agent:
    """The agent, if its program is installed."""
    agent = get(name)
    if not shutil.which(agent.name):
        raise RelayError(f"{agent.title} is not installed: there is no `{agent.name}` on PATH", agent.install_command)
    return agent


def mode_of(agent: Agent, config: user.Config) -> str:
    """The mode to launch in. A misspelt name for the agent must not leave it with the default, which allows more."""
    if agent.name not in config.permission_modes and (keys := misspellings(agent, config)):
        raise RelayError(
            f"{user.path()}: permission_modes: unknown key {keys[0]}: did you mean {agent.name}?",
            f"relay config permission-mode {agent.name} {agent.modes[1]}",
        )
    return stored_mode(agent, config)


def misspellings(agent: Agent, config: user.Config) -> list[str]:
    others = (key for key in config.permission_modes if key not in NAMES)
    return [key for key in others if closest(key, NAMES) == agent.name]


def stored_mode(agent: Agent, config: user.Config) -> str:
    mode = config.permission_modes.get(agent.name) or agent.modes[0]
    if mode not in agent.modes:
        raise RelayError(
            f"{user.path()}: permission_modes.{agent.name}: {unknown_mode(agent, mode)}",
            f"relay config permission-mode {agent.name} {agent.modes[0]}",
        )
    return mode


def unknown_mode(agent: Agent, mode: str) -> str:
    return f"unknown permission mode {mode!r} for {agent.name}: choose from {', '.join(agent.modes)}"
