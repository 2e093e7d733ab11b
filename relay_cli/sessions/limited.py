"""An interactive session that has stopped at a usage limit: showing that, and telling it when the limit ends."""

import time

from relay_cli.agents.protocol import InteractiveAgent
from relay_cli.mail import mailbox
from relay_cli.runs import limits
from relay_cli.runs.limits import Limit
from relay_cli.sessions import presence
from relay_cli.store import files

HAS_RESET = "The usage limit that stopped you has reset. Carry on with your task from where you stopped."
_WRITE_SECONDS = 5  # a hook may say that a turn is over before the transcript says why


class LimitWatch:
    def __init__(self, address: str, agent: InteractiveAgent, model: str | None) -> None:
        self._address, self._agent, self._model = address, agent, model
        self._judged = 0.0  # the end of the last turn that stopped at a limit
        self._looking = (0.0, 0.0)  # the end of the last turn, and until when to look for its cause
        self.limit: Limit | None = None
        presence.limit_file(address).unlink(missing_ok=True)

    def look(self, conversation: str | None, idle_since: float | None) -> None:
        """`idle_since` is None while the agent is at work."""
        if self.limit and (idle_since is None or self.limit not in limits.every(self._agent.name)):
            self._end(is_idle=idle_since is not None)
        if self.limit or idle_since is None or not conversation or idle_since <= self._judged:
            return
        if self._looking[0] != idle_since:
            self._looking = idle_since, time.time() + _WRITE_SECONDS
        if time.time() > self._looking[1]:
            return
        fault = self._agent.limit_reached(conversation, idle_since - _WRITE_SECONDS)
        if fault and fault.kind == "limit":
            self.limit = limits.note(self._agent, fault, self._model, f"the session {self._address} stopped at it")
            files.write_text(presence.limit_file(self._address), str(self.limit))

    def _end(self, is_idle: bool) -> None:
        """Another run may have met the same limit since, and noted a later end."""
        if is_idle and (later := limits.on(self._agent.name, self._model)):
            self.limit = later
            files.write_text(presence.limit_file(self._address), str(later))
            return
        self.limit, self._judged = None, time.time()
        presence.limit_file(self._address).unlink(missing_ok=True)
        if is_idle:
            mailbox.post(self._address, mailbox.RELAY, HAS_RESET)
