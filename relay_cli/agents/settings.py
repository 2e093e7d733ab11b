"""Check and change the settings that `relay setup` and `relay config` offer."""

from collections.abc import Mapping
from typing import Any

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.git.run import attempt
from relay_cli.text import suggestion


def effective() -> dict[str, Any]:
    """Return the settings with every default filled in."""
    config = user.load()
    if config.default_agent.strip().lower() not in agents.known():
        raise RelayError(
            f"{user.path()}: default_agent: unknown agent {config.default_agent!r}",
            f"relay config default-agent {agents.NAMES[0]}",
        )
    modes = {name: agents.stored_mode(agents.get(name), config) for name in agents.available()}
    return {**config.model_dump(mode="json"), "permission_modes": modes}


def ignored() -> list[str]:
    """Return a warning for each unknown key in the settings. The key stays, since a newer Relay may know it."""
    config = user.load()
    found = [f"unknown key {key}: {suggestion(key, user.Config.model_fields)}" for key in config.model_extra or ()]
    unknown = [key for key in config.permission_modes if key not in agents.known()]
    found += [f"permission_modes: unknown key {key}: {suggestion(key, agents.NAMES)}" for key in unknown]
    return [f"{user.path()}: {line}" for line in found]


def change(
    branch_prefix: str | None = None, default_agent: str | None = None, modes: Mapping[str, str] | None = None
) -> None:
    """Store the settings that are given, if all of them are valid."""
    with user.update() as config:
        if branch_prefix is not None:
            config.branch_prefix = valid_prefix(branch_prefix)
        if default_agent is not None:
            config.default_agent = agents.get(default_agent).name
        for name, mode in (modes or {}).items():
            agent = agents.get(name)
            others = {key: value for key, value in config.permission_modes.items() if key.lower() != agent.name}
            config.permission_modes = {**others, agent.name: valid_mode(agent, mode)}


def valid_prefix(prefix: str) -> str:
    # The rule for references lets a leading dash through, which `git branch` does not.
    if prefix.startswith("-") or not attempt("/", "check-ref-format", f"refs/heads/{prefix}task").ok:
        raise RelayError(f"git allows no branch name that starts with {prefix!r}: try a prefix such as relay/")
    return prefix


def valid_mode(agent: AgentAdapter, mode: str) -> str:
    if mode not in agent.modes:
        raise RelayError(agents.unknown_mode(agent, mode))
    return mode
