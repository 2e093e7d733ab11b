"""The usage limits that agents have reached. They are on disk, so one holds back every run and outlasts a restart."""

import os
import time
from pathlib import Path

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

    def __str__(self) -> str:
        is_today = time.localtime(self.until)[:3] == time.localtime()[:3]
        when = time.strftime("%H:%M" if is_today else "%b %d, %H:%M", time.localtime(self.until))
        return f"{self.title}'s limit, {'until' if self.is_reset_known else 'to be tried again at'} {when}"


def note(agent: str, title: str, resets: float | None, message: str) -> None:
    now = time.time()
    until = now + UNKNOWN_RESET if resets is None else resets if resets > now else now + LATE_RESET
    records.write(
        _file(agent), Limit(agent=agent, title=title, until=until, is_reset_known=bool(resets), message=message)
    )


def on(agent: str) -> Limit | None:
    """Return the limit that holds the agent back now."""
    try:
        limit = records.read(_file(agent), Limit)
    except records.Damaged:
        return None  # the agent will say it again
    return limit if limit and limit.until > time.time() else None


def clear(agent: str) -> None:
    _file(agent).unlink(missing_ok=True)


def set_wait(chosen: bool | None) -> None:
    """Make a flag hold for every run of this process, and of those that it starts."""
    if chosen is not None:
        os.environ[WAIT_VARIABLE] = str(int(chosen))


def should_wait(chosen: bool | None = None) -> bool:
    """Whether to wait for a limit to reset: as the flag says, else the setting, else only with a terminal."""
    answers = (chosen, {"1": True, "0": False}.get(os.environ.get(WAIT_VARIABLE, "")), user.load().wait_for_limits)
    return next((answer for answer in answers if answer is not None), os.isatty(0) and os.isatty(2))


def _file(agent: str) -> Path:
    return paths.limits() / f"{agent}.json"
