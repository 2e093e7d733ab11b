"""What `relay hook` reads of Copilot CLI; see `events`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main_agent_output(entry: dict[str, Any]) -> tuple[list[str], bool] | None:
    match entry:
        case {"type": "assistant.message", "data": dict(data)} if "agentId" not in entry:
            return [data.get("content") or ""], bool(data.get("toolRequests"))
    return None
