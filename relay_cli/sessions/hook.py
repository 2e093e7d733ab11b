"""`relay hook`: what an agent runs at each event. It runs on every tool call, so it imports next to nothing."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    """Read one event on stdin. A fault in here must never block the agent, so the exit code is always 0."""
    try:
        if reply := respond(json.loads(sys.stdin.buffer.read())):
            print(json.dumps(reply))
    except Exception as error:
        print(f"relay hook: {error!r}", file=sys.stderr)


def respond(event: dict[str, Any]) -> dict[str, Any] | None:
    name = event.get("hook_event_name")
    if name == "PreToolUse" and (reason := _refusal(event)):
        decision = {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}
    address = os.environ.get("RELAY_SESSION")
    if address and not os.environ.get("RELAY_PHASE"):  # a phase run headless is not the session's own conversation
        from relay_cli.store import logs

        entry = {"event": name, "conversation": event.get("session_id")}
        logs.append(f"{os.environ['RELAY_HOME']}/run/sessions/{address}/events.jsonl", entry, durable=False)
    return None


def _refusal(event: dict[str, Any]) -> str | None:
    from relay_cli.sessions import guard

    tool, arguments = str(event.get("tool_name")), event.get("tool_input") or {}
    if tool != "Bash":
        return guard.tool_refusal(tool, arguments)
    return guard.refusal(arguments["command"], event.get("cwd") or os.getcwd(), lambda: _protected(event))


def _protected(event: dict[str, Any]) -> list[str]:
    """The launch names the base branches. Without one, the project is the one whose worktree the call is made in."""
    if named := os.environ.get("RELAY_PROTECTED"):
        return named.split()
    from relay_cli.store import paths

    cwd = os.path.realpath(event.get("cwd") or ".") + "/"
    for path in (paths.home() / "projects" / "active").glob("*/manifest.json"):
        try:
            manifest = json.loads(path.read_bytes())
            if cwd.startswith(os.path.realpath(manifest["worktree"]) + "/"):
                return [manifest["base_branch"], manifest.get("trunk") or manifest["base_branch"]]
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return ["main", "master"]
