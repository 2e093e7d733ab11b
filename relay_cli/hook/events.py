"""`relay hook`: what an agent runs at each event. It runs on every tool call, so it imports next to nothing."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relay_cli.hook.activity import State

_STATES: dict[str, State] = {
    "UserPromptSubmit": "working",
    "PreToolUse": "working",
    "PostToolUse": "working",
    "PermissionRequest": "dialog",
    "permission_prompt": "dialog",  # these two are types of Notification
    "elicitation_dialog": "dialog",
    "StopFailure": "idle",
}
# An agent may overrule a hook that keeps blocking, and the mail would count as shown. A wake brings the rest.
_BLOCKS_IN_A_ROW = 5


def main() -> None:
    """Read one event on stdin. A fault in here must never block the agent, so the exit code is always 0."""
    try:
        if reply := respond(json.loads(sys.stdin.buffer.read())):
            print(json.dumps(reply))
    except Exception as error:
        print(f"relay hook: {error!r}", file=sys.stderr)


def respond(event: dict[str, Any]) -> dict[str, Any] | None:
    name = str(event.get("hook_event_name"))
    if name == "PreToolUse" and (reason := refusal(event)):
        decision = {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}
    address = os.environ.get("RELAY_SESSION")
    if not address or os.environ.get("RELAY_PHASE"):  # not the session's own conversation
        return None
    from relay_cli.hook import activity, formats

    if formats.is_from_nested_agent(event):
        return None
    subagent, conversation = event.get("agent_id") or None, event.get("session_id")
    if name == "Stop" and not subagent:
        return _end_turn(address, event)
    if name == "SessionStart" and subagent:
        return None
    if name == "UserPromptSubmit" and not subagent and activity.state(address) != "working":
        from relay_cli.hook import turns

        turns.begin(address)
    state = _STATES.get(event.get("notification_type", "") if name == "Notification" else name)
    activity.record(address, name, state, conversation=conversation, subagent=subagent)
    return None


def _end_turn(address: str, event: dict[str, Any]) -> dict[str, Any] | None:
    """Record the turn's reply, and have the agent go on if it has mail."""
    from relay_cli.hook import activity, turns
    from relay_cli.mail import mailbox

    messages = []
    try:
        turns.finish(address, event)
        stops = [past.get("state") for past in activity.recent(address) if past["event"] == "Stop"]
        if stops[-_BLOCKS_IN_A_ROW:] != ["working"] * _BLOCKS_IN_A_ROW:
            messages = mailbox.take(address)
    finally:
        activity.record(address, "Stop", "working" if messages else "idle", conversation=event.get("session_id"))
    return {"decision": "block", "reason": mailbox.render(messages)} if messages else None


def refusal(event: dict[str, Any]) -> str | None:
    """Say why a tool call is refused, or return None."""
    from relay_cli.hook import guard

    tool, arguments = str(event.get("tool_name")), event.get("tool_input") or {}
    if checkout := os.environ.get("RELAY_UNTRUSTED"):
        from relay_cli.hook import untrusted

        if reason := untrusted.refusal(tool, arguments, event.get("cwd") or os.getcwd(), checkout):
            return reason
    if tool != "Bash":
        return guard.tool_refusal(tool, arguments)
    home = os.environ.get("RELAY_LAUNCH_DIR", "")  # the event's folder follows the agent's shell
    return guard.refusal(arguments["command"], event.get("cwd") or os.getcwd(), lambda: _protected(event), home)


def _protected(event: dict[str, Any]) -> list[str]:
    """Return the base branches that the launch named, or else those of the project that the call is made in."""
    if named := os.environ.get("RELAY_PROTECTED"):
        return named.split()
    from relay_cli.store import paths

    cwd = os.path.realpath(event.get("cwd") or ".") + "/"
    for path in (paths.projects() / "active").glob("*/manifest.json"):
        try:
            manifest = json.loads(path.read_bytes())
            if cwd.startswith(os.path.realpath(manifest["worktree"]) + "/"):
                return [manifest["base_branch"], manifest.get("trunk") or manifest["base_branch"]]
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return ["main", "master"]
