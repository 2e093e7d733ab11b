"""The parts of hook events and transcripts that differ between agents. The hook has no time to import an adapter."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_from_nested_agent(event: dict[str, Any]) -> bool:
    """Whether a hook event comes from another agent that the session's agent started in its shell.

    Every Codex runs the hooks in the user's file. The others get theirs from the launch, so a nested one has none.
    """
    if "/rollout-" not in (event.get("transcript_path") or "") or event.get("agent_id"):
        return False
    own = event.get("session_id")
    return os.environ.get("RELAY_AGENT") != "codex" or os.environ.get("CODEX_THREAD_ID", own) != own


def main_agent_output(entry: dict[str, Any]) -> tuple[list[str], bool]:
    """Return what the main agent wrote in a transcript entry, and whether it called a tool there."""
    if entry.get("isSidechain") or "agentId" in entry:
        return [], False
    match entry:
        case {"type": "assistant", "message": {"content": list(blocks)}}:  # Claude Code
            texts = [block["text"] for block in blocks if block["type"] == "text"]
            return texts, any(block["type"] == "tool_use" for block in blocks)
        case {"type": "response_item", "payload": {"role": "assistant", "content": list(blocks)}}:  # Codex
            return [block.get("text", "") for block in blocks], False
        case {"type": "response_item", "payload": {"type": str(kind)}}:  # Codex
            return [], kind.endswith("_call")
        case {"type": "assistant.message", "data": dict(data)}:  # Copilot
            return [data.get("content") or ""], bool(data.get("toolRequests"))
    return [], False
