"""Tell a busy service or a usage limit from a real failure, by the status and the words that an agent reports."""

import re
import time
from datetime import datetime

from relay_cli.agents.protocol import Fault

_LOST = re.compile(
    r"(?i)connection (error|reset|closed|failed)|stream disconnected|request timed out|error while reading the server"
)
_SPENT = re.compile(
    r"(?i)usage limit|out of credits|spend cap|quota exceeded|exceeded your (\w+ )?quota|exhausted your"
)
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


def of_status(status: int | None, message: str) -> Fault | None:
    """Return the passing fault that a failed request stands for, or None if trying again would not help."""
    is_passing = status in (408, 429) or status >= 500 if status else _LOST.search(message)
    return Fault("passing") if is_passing else None


def of_message(message: str, status: int | None = None) -> Fault | None:
    """Return the fault that an error's words stand for, or else its status."""
    if _SPENT.search(message):
        return Fault("limit", reset_time(message))
    if re.search("(?i)overloaded|at capacity|high demand|rate limit", message):
        return Fault("passing")
    written = re.search(r"status(?: code)?:? (\d{3})\b", message)
    return of_status(status or (int(written[1]) if written else None), message)


def reset_time(message: str) -> float | None:
    """Read "in 3 hours 5 minutes", or a local time: "again at 10:47 AM", "reset on April 20, 2027 at 2:00 AM"."""
    if span := re.search(r"\bin((?:,? (?:and )?\d+ (?:second|minute|hour|day)s?)+)", message):
        return time.time() + sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+) (\w+?)s?\b", span[1]))
    found = re.search(
        r"(?:again at|reset (?:on|at)) (?:(\w{3})\w* (\d+)\w*, (\d{4}) (?:at )?)?(\d+:\d\d)\s([AP]M)", message
    )
    if not found:
        return None
    day = " ".join(found.group(1, 2, 3)) if found[1] else f"{datetime.now():%b %d %Y}"
    return datetime.strptime(f"{day} {found[4]} {found[5]}", "%b %d %Y %I:%M %p").timestamp()
