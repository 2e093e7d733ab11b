"""The hooks through which every agent calls `relay hook`, and their place in a user's hooks file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.store import records

# Codex trusts a hook by its hash, so a change to this line makes every user trust it again.
COMMAND = '[ -z "$RELAY_SESSION" ] || "$RELAY_BIN" hook'
EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop")


def settings(events: Sequence[str] = EVENTS) -> dict[str, Any]:
    return {"hooks": {event: [_group()] for event in events}}


def read(path: Path) -> dict[str, Any]:
    """Read a hooks file, and validate the parts that Relay uses."""
    data = records.read_json(path) or {}
    events = data.get("hooks", {})
    if not isinstance(events, dict):
        raise RelayError(f"{path}: hooks: must be an object")
    for event in EVENTS:
        groups = events.get(event, [])
        if not _objects(groups) or not all(_objects(group.get("hooks", [])) for group in groups):
            raise RelayError(f"{path}: hooks.{event}: must be a list of objects, each with a list of hooks")
    return data


def ours(data: dict[str, Any], event: str) -> Iterator[tuple[int, int]]:
    """Yield the positions, as group and hook, of Relay's command under an event."""
    for group_index, group in enumerate(data.get("hooks", {}).get(event, [])):
        for hook_index, hook in enumerate(group.get("hooks", [])):
            if hook.get("command") == COMMAND:
                yield group_index, hook_index


def add(data: dict[str, Any]) -> bool:
    """Append the missing hooks, and return whether there were any. Codex trusts hooks by position, so none moves."""
    missing = [event for event in EVENTS if not any(ours(data, event))]
    for event in missing:
        data.setdefault("hooks", {}).setdefault(event, []).append(_group())
    return bool(missing)


def remove(data: dict[str, Any]) -> bool:
    """Take out Relay's command and whatever that leaves empty, and say whether it was there."""
    found = [(event, position) for event in EVENTS for position in ours(data, event)]
    for event, (group_index, hook_index) in reversed(found):
        groups = data["hooks"][event]
        del groups[group_index]["hooks"][hook_index]
        if not groups[group_index]["hooks"]:
            del groups[group_index]
        if not groups:
            del data["hooks"][event]
    return bool(found)


def _group() -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": COMMAND}]}


def _objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
