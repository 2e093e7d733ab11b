"""The usage limits that agents have reached. They are on disk, so one holds back every run and outlasts a restart."""

import os
import time
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

from relay_cli.agents.protocol import AgentAdapter, Fault
from relay_cli.config import user
from relay_cli.config.models import Record
from relay_cli.store import paths, records

WAIT_VARIABLE = "RELAY_WAIT"  # 1 or 0: what --wait or --no-wait says, for a command and those that it starts
UNKNOWN_RESET = 15 * 60  # seconds until the next try, when the agent names no time
LATE_RESET = 30  # likewise, when the time that it names has passed: Codex leaves out the seconds


class Limit(Record):
    agent: str
    title: str
    until: float
    is_reset_known: bool
    message: str  # the agent's own
    model: str | None = None  # a word in the names of the models that it is for; None if it is for all
    holds_default: bool = True  # whether it is for the model that the agent takes when it is given none

    def holds(self, model: str | None) -> bool:
        return self.model is None or (self.model in model.lower() if model else self.holds_default)

    def __str__(self) -> str:
        is_today = time.localtime(self.until)[:3] == time.localtime()[:3]
        when = time.strftime("%H:%M" if is_today else "%b %d, %H:%M", time.localtime(self.until))
        which = f"{self.title}'s limit" + (f" on {self.model}" if self.model else "")
        return f"{which}, {'until' if self.is_reset_known else 'to be tried again at'} {when}"


class LimitFields(TypedDict):
    agent: str
    title: str
    is_reset_known: bool
    message: str
    model: str | None
    holds_default: bool


def note(agent: AgentAdapter, fault: Fault, model: str | None, message: str) -> Limit:
    """`model` is what the stopped run asked for. A name of the user's own may not show which model it stands for."""
    now, resets = time.time(), fault.resets
    until = now + UNKNOWN_RESET if resets is None else resets if resets > now else now + LATE_RESET
    limit = Limit(agent=agent.name, title=agent.title, until=until, is_reset_known=bool(resets), message=message)
    if fault.model:
        limit.model = fault.model if not model or fault.model in model.lower() else model.lower()
        limit.holds_default = not model
    name = agent.name + (f"@{quote(limit.model, safe='')}" if limit.model else "")
    records.write(paths.limits() / f"{name}.json", limit)
    return limit


def every(agent: str) -> list[Limit]:
    """Return the agent's limits that have not ended, the latest to end first."""
    found = (records.read_unless_damaged(path, Limit) for path in _files(agent))
    return sorted((limit for limit in found if limit and limit.until > time.time()), key=lambda limit: -limit.until)


def on(agent: str, model: str | None = None) -> Limit | None:
    """Return the limit that holds back a run of the agent with this model, or with its default."""
    return next((limit for limit in every(agent) if limit.holds(model)), None)


def clear(agent: str) -> None:
    for path in _files(agent):
        path.unlink(missing_ok=True)


def set_wait(chosen: bool | None) -> None:
    """Make a flag hold for every run of this process, and of those that it starts."""
    if chosen is not None:
        os.environ[WAIT_VARIABLE] = str(int(chosen))


def should_wait(chosen: bool | None = None) -> bool:
    """Whether to wait for a limit to reset: as the flag says, else the setting, else only with a terminal."""
    answers = (chosen, {"1": True, "0": False}.get(os.environ.get(WAIT_VARIABLE, "")), user.load().wait_for_limits)
    return next((answer for answer in answers if answer is not None), os.isatty(0) and os.isatty(2))


def _files(agent: str) -> list[Path]:
    return [path for path in paths.limits().glob("*.json") if path.stem.partition("@")[0] == agent]
