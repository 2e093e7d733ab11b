"""What a live session's agent is doing, as its hooks have reported."""

from typing import Literal

from relay_cli.store import logs, paths

State = Literal["working", "idle", "dialog", "unknown"]
_STATES: dict[str, State] = {
    "UserPromptSubmit": "working",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "PermissionRequest": "dialog",
    "Notification": "dialog",
    "Stop": "idle",
}


def state(address: str) -> State:
    events = logs.read(paths.session_dir(address) / "events.jsonl")
    return next((_STATES[event["event"]] for event in reversed(events) if event["event"] in _STATES), "unknown")
