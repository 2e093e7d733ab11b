"""What `relay hook` reads of Claude Code; see `events`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main_agent_output(entry: dict[str, Any]) -> tuple[list[str], bool] | None:
    match entry:
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            if not (entry.get("isSidechain") or "agentId" in entry):
                texts = [block["text"] for block in blocks if block["type"] == "text"]
                return texts, any(block["type"] == "tool_use" for block in blocks)
    return None
