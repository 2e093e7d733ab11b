"""Read the parts of hook events and transcripts that differ between interactive agents.

`relay hook` cannot afford to import an adapter, so each keeps those parts in `NAME_events.py`, which is quick to load.
"""

from __future__ import annotations

from relay_cli.agents import claude_events, codex_events, copilot_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORMATS = (claude_events, codex_events, copilot_events)


def is_from_nested_agent(event: dict[str, Any]) -> bool:
    """Whether a hook event comes from another agent that the session's agent started in its shell."""
    return codex_events.is_nested(event)  # the others get their hooks from the launch, so a nested one has none


def main_agent_output(entry: dict[str, Any]) -> tuple[list[str], bool]:
    """Return what the main agent wrote in a transcript entry, and whether it called a tool there."""
    return next(filter(None, (agent.main_agent_output(entry) for agent in _FORMATS)), ([], False))
