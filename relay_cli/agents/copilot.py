"""GitHub Copilot CLI."""

import json
import os
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay_cli import __version__
from relay_cli.agents import arguments, faults, hooks, screens
from relay_cli.agents.protocol import AgentCommand, Event, Fault, Launch, ObservedState, RunReport, Usage
from relay_cli.errors import RelayError
from relay_cli.store import files, logs, records, transcripts

name = program = "copilot"
model_pattern: str | None = None
session_variables: Sequence[str] = ("COPILOT_AGENT_SESSION_ID", "COPILOT_CLI_RESOLVED_DIST_DIR", "COPILOT_LOADER_PID")
start_dialogs: Mapping[str, str] = screens.FOLDER_TRUST
has_waiter = False
title = "GitHub Copilot CLI"
install_command = "npm install -g @github/copilot"
modes: Sequence[str] = ("allow-all", "prompt")
efforts: Sequence[str] = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
honours: Collection[str] = ("tools",)
subagents = 'the `task` tool (with `agent_type: "general-purpose"` and `mode: "sync"`)'
long_commands = (
    "Start a long command with `bash` and `initial_wait: 600`. While the result says that it is still running, call "
    "`read_bash` with its `shellId` and `delay: 600`. Do not end your turn while it runs."
)

_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_CONTEXT = "relay-context"
# Copilot fires PermissionRequest for every call, dialog or not. A dialog is a Notification.
_EVENTS = [event.replace("PermissionRequest", "Notification") for event in hooks.EVENTS]


def sign_in_variables() -> Sequence[str]:
    return ["COPILOT_", "GH_TOKEN", "GITHUB_TOKEN", "GH_HOST", "GH_CONFIG_DIR"]


def check_sign_in() -> bool:
    """Raise if Copilot would be given a classic token. It has no command that tells whether it is signed in."""
    variable = next(filter(os.environ.get, ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")), None)
    if variable and os.environ[variable].startswith("ghp_") and not os.environ.get("COPILOT_PROVIDER_BASE_URL"):
        raise RelayError(f"{variable} holds a classic token, which Copilot rejects: move it to RELAY_GITHUB_TOKEN")
    return False


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()


def skill_folders() -> list[Path]:
    return [home() / "skills", Path.home() / ".agents" / "skills"]


def hooks_file() -> Path | None:
    return None


def missing_flags() -> list[str]:
    needed = (
        "--add-dir --additional-mcp-config --allow-all --allow-tool --available-tools --disable-builtin-mcps "
        "--interactive --model --no-ask-user --output-format --plugin-dir --reasoning-effort --session-id"
    )
    return arguments.absent_from_help([name], needed.split())


def interactive(launch: Launch) -> AgentCommand:
    prompt = arguments.prompt_argument(launch)
    # Apart from its flag, a prompt that starts with a dash would be read as another flag.
    words = [f"--interactive={prompt}"] if prompt.startswith("-") else ["-i", prompt] if prompt else []
    return AgentCommand([name, *_flags(launch), *words], _env(launch))


def headless(launch: Launch) -> AgentCommand:
    argv = [name, *_flags(launch), "--output-format", "json", "--no-ask-user"]
    if served := launch.served:
        server = {"command": served.command[0], "args": served.command[1:], "timeout": served.timeout * 1000}
        config = {"mcpServers": {"relay": {"type": "local", "tools": ["*"], **server}}}
        argv += ["--additional-mcp-config", json.dumps(config), "--allow-tool=relay"]
    if launch.tools is not None:
        allowed = [*launch.tools, *(f"relay-{tool}" for tool in (served.tools if served else ()))]
        argv += ["--disable-builtin-mcps", "--available-tools", *(allowed or ["none"])]  # an empty list allows them all
    return AgentCommand(argv, _env(launch), arguments.prompt_input(launch))


def _flags(launch: Launch) -> list[str]:
    plugin = launch.scratch / "copilot-plugin"
    records.write_json(plugin / "plugin.json", {"name": "relay", "version": __version__, "hooks": "hooks.json"})
    records.write_json(plugin / "hooks.json", hooks.settings(_EVENTS))
    existing = replace(launch, writable=[folder for folder in launch.writable if os.path.isdir(folder)])
    flags = ["-C", str(launch.cwd), "--plugin-dir", str(plugin), *arguments.add_dirs(existing)]  # it refuses others
    if launch.mode == "allow-all":
        flags.append("--allow-all")
    if launch.conversation:
        flags += ["--session-id", launch.conversation]  # starts it or resumes it
    flags += arguments.given({"--model": launch.model, "--reasoning-effort": launch.effort})
    return [*flags, *launch.arguments]


def _env(launch: Launch) -> dict[str, str]:
    """Return the launch's variables. Copilot has no flag for context, so one names a folder of instructions."""
    inherited = os.environ.get(_INSTRUCTIONS, "").split(",")
    folders = [folder for folder in inherited if folder and Path(folder).name != _CONTEXT]  # not a parent session's
    if launch.context:
        files.write_text(launch.scratch / _CONTEXT / "relay.instructions.md", launch.context, 0o600)
        folders.append(str(launch.scratch / _CONTEXT))
    # Copilot lays a login shell's variables over its own, and a profile may activate another environment.
    kept = {"COPILOT_DISABLE_LOGIN_SHELL_ENV": "1"} if "VIRTUAL_ENV" in launch.env else {}
    return {_INSTRUCTIONS: ",".join(folders), **kept, **launch.env}


def read(line: dict[str, Any], report: RunReport) -> Iterator[Event]:
    data = line.get("data", {})
    from_subagent = "agentId" in line
    match line.get("type"):
        case "assistant.message" if data.get("content") and not from_subagent:
            report.output, report.error = data["content"], None
            yield Event("text", data["content"])
        case "assistant.message_delta" if data.get("deltaContent") and not from_subagent:
            yield Event("text_delta", data["deltaContent"])
        case "tool.execution_start" if data["toolName"] == "bash":
            yield Event("tool_call", str(data["arguments"].get("command", "")), "shell", data["toolCallId"])
        case "tool.execution_start":
            yield Event("tool_call", json.dumps(data.get("arguments")), data["toolName"], data["toolCallId"])
        case "tool.execution_complete":
            error = data.get("error", {})
            if error.get("code") == "denied" and "interactive" in error.get("message", ""):
                report.advice = (
                    "Copilot was refused a tool that needs approval, which nobody can give in a headless run. "
                    "To allow every tool: `relay config permission-mode copilot allow-all`"
                )
            text = data.get("result", {}).get("content") or error.get("message", "")
            yield Event("tool_result", text, call_id=data["toolCallId"])
        case "session.error" if not from_subagent:
            report.error, report.fault = data["message"], _fault(data)
        case "result":
            report.finished, report.conversation = True, line["sessionId"]


def conclude(launch: Launch, report: RunReport) -> None:
    """Work out this run's usage as the difference between the last two totals in the transcript."""
    if not (report.finished and report.conversation):
        return
    totals = [(0, 0)]
    for entry in logs.read(_transcript(report.conversation)):
        if entry.get("type") == "session.shutdown":
            used = [model["usage"] for model in entry["data"].get("modelMetrics", {}).values()]
            totals.append((sum(each["inputTokens"] for each in used), sum(each["outputTokens"] for each in used)))
    if len(totals) > 1:
        report.usage_reported = True
        report.input_tokens, report.output_tokens = (now - before for before, now in zip(*totals[-2:], strict=True))


def usage(conversation: str) -> Iterator[Usage]:
    clock = 0.0
    for entry in logs.read(_transcript(conversation)):
        match entry:
            case {"type": "user.message"} if "agentId" not in entry:
                clock = transcripts.time_of(entry)
            case {"type": "session.usage_record", "data": {"usage": {"inputTokens": read, "outputTokens": written}}}:
                at = transcripts.time_of(entry)
                yield Usage(at, read, written, at - (clock or at))
                clock = at


def _transcript(conversation: str) -> Path:
    return home() / "session-state" / conversation / "events.jsonl"


def new_conversation() -> str | None:
    return str(uuid.uuid4())


def find_conversation(launch: Launch, since: float) -> str | None:
    return launch.conversation


def has_conversation(conversation: str) -> bool:
    return _transcript(conversation).is_file()


def _fault(error: dict[str, Any]) -> Fault | None:
    """A session's or a week's limit has the same type as a burst of requests, which Copilot has retried by now."""
    status, message = error.get("statusCode"), error["message"]
    resets = faults.reset_time(message)
    is_long = re.search(r"(?i)weekly|session (rate )?limit|user_global", f"{error.get('errorCode')} {message}")
    is_long_wait = error.get("errorType") == "rate_limit" and (is_long or (resets or 0) > time.time() + 300)
    if status == 402 or error.get("errorType") == "quota" or is_long_wait:
        return Fault("limit", resets)
    return faults.of_status(status, message)


def limit_reached(conversation: str, since: float) -> Fault | None:
    for _, entry in transcripts.newest_first(_transcript(conversation), since):
        if entry.get("type") in ("session.error", "user.message") and "agentId" not in entry:
            return _fault(entry["data"]) if entry["type"] == "session.error" else None
    return None


def observe(conversation: str, since: float) -> ObservedState | None:
    for at, entry in transcripts.newest_first(_transcript(conversation), since):
        match entry.get("type"):
            case "abort" | "session.error" if "agentId" not in entry:
                return ObservedState("idle", at)
            case "permission.completed":
                return ObservedState("working", at)
    return None


def queue(conversation: str, line: str) -> AgentCommand | None:
    return None


def input_line(screen: str) -> str | None:
    box = screens.input_box(screen, "❯")
    return box[0] if box else None


def confine(argv: Sequence[str], launch: Launch) -> list[str]:
    return list(argv)


def guard_gap() -> str | None:
    return None


def invoke(skill: str, arguments: str) -> str:
    return f"/{skill} {arguments}".rstrip()
