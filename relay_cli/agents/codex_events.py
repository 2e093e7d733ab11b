"""What `relay hook` reads of Codex CLI; see `events`."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main_agent_output(entry: dict[str, Any]) -> tuple[list[str], bool] | None:
    match entry:
        case {"type": "response_item", "payload": {"role": "assistant", "content": list(blocks)}}:
            return [block.get("text", "") for block in blocks], False
        case {"type": "response_item", "payload": {"type": str(kind)}}:
            return [], kind.endswith("_call")
    return None


def is_nested(event: dict[str, Any]) -> bool:
    """Whether a Codex other than the session's own sent the event. Every Codex runs the hooks in the user's file."""
    if "/rollout-" not in (event.get("transcript_path") or "") or event.get("agent_id"):
        return False
    own = event.get("session_id")
    return os.environ.get("RELAY_AGENT") != "codex" or os.environ.get("CODEX_THREAD_ID", own) != own
