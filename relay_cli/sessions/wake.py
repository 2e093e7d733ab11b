"""Waking an idle agent when mail waits for it."""

from relay_cli.agents.protocol import Agent, Launch
from relay_cli.terminals.protocol import Tab


class Waker:
    def __init__(self, address: str, agent: Agent, launch: Launch, tab: Tab | None, pid: int) -> None:
        self.address, self.agent, self.launch, self.tab, self.pid = address, agent, launch, tab, pid

    def tick(self) -> None:
        """Called five times a second while the agent lives."""


def pending(address: str) -> str | None:
    """Why waiting mail cannot be delivered now."""
    return None
