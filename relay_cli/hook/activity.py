"""What a live session's agent is doing, from its hooks and from what its launcher has seen.

`relay hook` records an event on every tool call, so this module imports next to nothing.
"""

from __future__ import annotations

import os
import time

from relay_cli.store import logs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    State = Literal["working", "idle", "dialog", "unknown"]

_RECENT_BYTES = 32 << 10


def state(address: str) -> State:
    return latest(address)[0]


def latest(address: str) -> tuple[State, float]:
    """Return the agent's state, and when it was last reported."""
    events = recent(address)
    found: State = "working" if any("subagent" in event for event in events) else "unknown"
    when = 0.0
    asking: set[str] = set()
    for event in sorted((event for event in events if "state" in event), key=lambda event: event["at"]):
        if "subagent" not in event:
            found, when, asking = event["state"], event["at"], set()
        elif event["state"] == "dialog":  # the one thing of a subagent's that the user must attend to
            when = event["at"]
            asking.add(event["subagent"])
        else:
            asking.discard(event["subagent"])
    return "dialog" if asking else found, when


def recent(address: str) -> list[dict[str, Any]]:
    return logs.read_end(_file(address), _RECENT_BYTES)


def version(address: str) -> int:
    """Return a number that changes with each event, and is cheap enough to poll."""
    try:
        return os.stat(_file(address)).st_size
    except FileNotFoundError:
        return 0


def record(address: str, event: str, state: State | None, **details: Any) -> None:
    """Append an event. `at` orders the events, and may be given for one that is noticed late."""
    entry = {"event": event, "state": state, "at": time.time(), **details}
    logs.append(_file(address), {key: value for key, value in entry.items() if value is not None}, durable=False)


def _file(address: str) -> str:
    home = os.path.expanduser(os.environ.get("RELAY_HOME") or "~/.relay")  # as `store.paths`, which needs pathlib
    return f"{home}/run/sessions/{address}/events.jsonl"
