"""Watch an agent until its first sign of work: a dialog about trust or signing in can hold it for ever."""

import time
from collections.abc import Callable

from relay_cli.agents import screens
from relay_cli.agents.protocol import InteractiveAgent
from relay_cli.hook import activity

PATIENCE_SECONDS = 60
STALLED = "at the start, with its prompt not taken up"


class Start:
    """Its events carry the launch's time, so that whatever the agent itself reports overrules them."""

    def __init__(
        self, address: str, agent: InteractiveAgent, began: float, has_prompt: bool, screen: Callable[[], str | None]
    ) -> None:
        self._address, self._began, self._has_prompt, self._screen = address, began, has_prompt, screen
        self._dialogs, self._moved = agent.start_dialogs, began
        self.obstacle: str | None = None

    def look(self) -> None:
        """Record a change in what holds the agent up."""
        is_late = time.time() > self._moved + PATIENCE_SECONDS
        if is_late and not (self.obstacle or self._has_prompt):
            return  # it is simply idle
        if (screen := self._screen()) is None:
            return
        obstacle = screens.start_dialog(screen, self._dialogs)
        if obstacle:
            self._moved = time.time()
        elif is_late and self._has_prompt:
            obstacle = STALLED
        if obstacle != self.obstacle:
            self.obstacle = obstacle
            activity.record(self._address, "Seen", "dialog" if obstacle else "unknown", at=self._began, doing=obstacle)
