"""Tell a busy service or a usage limit from a real failure, by the HTTP status that an agent reports."""

import re

from relay_cli.agents.protocol import Fault

_LOST = re.compile(r"connection (error|reset|closed)|stream disconnected|request timed out", re.IGNORECASE)


def of_status(status: int | None, message: str) -> Fault | None:
    """Return the passing fault that a failed request stands for, or None if trying again would not help."""
    is_passing = status in (408, 429) or status >= 500 if status else _LOST.search(message)
    return Fault("passing") if is_passing else None


def of_message(message: str) -> Fault | None:
    """Return the passing fault that an error's words stand for, where there is no status."""
    return Fault("passing") if re.search("overloaded|rate limit", message, re.IGNORECASE) else of_status(None, message)
