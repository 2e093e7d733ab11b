"""What a session is doing and what mail waits for it, as plain data."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.hook import activity
from relay_cli.mail import mailbox
from relay_cli.sessions import registry
from relay_cli.store import files, paths

WORDS = {"dialog": "at a dialog", "unknown": "running"}  # for people; the other states read as they are
STUCK_AFTER = {"dialog": 0, "idle": 5 * 60, "working": 3 * 3600}  # seconds in one state


def state(address: str, live: bool | None = None) -> str:
    """Return working, idle, dialog or gone; or unknown, where no hook reports."""
    if not (registry.is_live(address) if live is None else live):
        return "gone"
    try:
        session = registry.read(address)
    except RelayError:
        return "unknown"
    return "working" if session and session.headless else activity.state(address)


def dialog(address: str) -> str:
    """Describe the dialog that a session is at, in words that follow "its agent is"."""
    states = [event for event in activity.recent(address) if "state" in event]
    return str((states and states[-1].get("doing")) or WORDS["dialog"])


def settled(address: str, timeout: float = 10) -> str:
    """Wait until a session that has just started has a state, and return it."""
    deadline = time.monotonic() + timeout
    while (now := state(address)) == "unknown" and time.monotonic() < deadline:
        time.sleep(0.1)
    return now


def is_stuck(address: str, now: str) -> bool:
    """Return whether a session has been in its present state for too long.

    Ask only of one with work left and nothing to wait for. No hook reports on a headless session, so its start counts.
    """
    if now not in STUCK_AFTER:
        return False
    session = registry.read(address)
    return time.time() - max(activity.latest(address)[1], session.started if session else 0) >= STUCK_AFTER[now]


def wake_pending(address: str) -> str | None:
    """Return why waiting mail cannot be delivered now."""
    reason = files.read_text(wake_reason_file(address))
    if not (reason and registry.is_live(address) and mailbox.unshown(address)):
        return None
    session = registry.read(address)
    return None if session and session.headless else reason


def limit(address: str) -> str | None:
    """Describe the usage limit at which a live session has stopped."""
    return files.read_text(limit_file(address))


def limit_file(address: str) -> Path:
    return paths.session_dir(address) / "limit"


def wake_reason_file(address: str) -> Path:
    return paths.session_dir(address) / "pending"


def view(address: str, live: bool | None = None, has_mail: bool = True) -> dict[str, Any]:
    now, unread = state(address, live), mailbox.count(address) if has_mail else 0
    pending = wake_pending(address) if unread and now != "gone" else None
    return {"session": now, "unread": unread, "wake_pending": pending}


def standing(seen: Mapping[str, Any]) -> str:
    """Return the state of a view's session, telling one that was never launched from one that has gone."""
    return "not launched" if seen["session"] == "gone" and seen.get("launched") is False else seen["session"]


def describe(seen: Mapping[str, Any]) -> str:
    mail = f", {seen['unread']} unread" if seen["unread"] else ""
    why = f" (not woken: {seen['wake_pending']})" if seen["wake_pending"] else ""
    return f"{WORDS.get(seen['session'], standing(seen))}{mail}{why}"
