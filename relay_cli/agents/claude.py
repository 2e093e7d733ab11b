"""Claude Code."""

import glob
import json
import os
import re
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from relay_cli.agents import arguments, faults, hooks, screens
from relay_cli.agents.protocol import AgentCommand, Event, Fault, Launch, ObservedState, RunReport, Usage
from relay_cli.errors import RelayError
from relay_cli.store import logs, records, transcripts

_MODES = {"auto": "auto", "default": "default", "bypass": "bypassPermissions"}
_STATUSES: dict[str, Literal["working", "idle", "dialog"]] = {"busy": "working", "idle": "idle", "waiting": "dialog"}
_LONGEST_COMMAND_MS = 2 * 60 * 60 * 1000
_WAIT = '[ -z "$RELAY_SESSION" ] || exec "$RELAY_BIN" hook --wait'  # by exec, its parent is the agent
_LONGEST_WAIT_SECONDS = 24 * 24 * 60 * 60  # a JavaScript timer overflows at 2**31 ms

name = program = "claude"
model_pattern: str | None = "claude-|sonnet|opus|haiku|fable"
session_variables: Sequence[str] = (
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_",  # holds the token for messaging the session
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_STARTER_",
    "CLAUDE_PID",
)
start_dialogs: Mapping[str, str] = screens.FOLDER_TRUST
has_waiter = True
title = "Claude Code"
install_command = "npm install -g @anthropic-ai/claude-code"
modes: Sequence[str] = tuple(_MODES)
efforts: Sequence[str] = ("low", "medium", "high", "xhigh", "max")
honours: Collection[str] = ("tools", "agents", "max_budget_usd", "role tools")
subagents = "the `Agent` tool (with `run_in_background: false`, so that you wait for its report)"
long_commands = (
    f"Run a long command with the Bash tool in the foreground and `timeout: {_LONGEST_COMMAND_MS}`, which a Relay "
    "session allows. Do not end your turn while it runs."
)


def sign_in_variables() -> Sequence[str]:
    clouds = {
        "BEDROCK": ["AWS_"],
        "VERTEX": ["GOOGLE_", "GCLOUD_", "CLOUD_ML_REGION", "VERTEX_"],
        "FOUNDRY": ["AZURE_"],
    }
    in_use = [name for cloud, names in clouds.items() if os.environ.get(f"CLAUDE_CODE_USE_{cloud}") for name in names]
    return ["ANTHROPIC_", "CLAUDE_", *in_use]


def check_sign_in() -> bool:
    if arguments.ask(name, "auth", "status").returncode:
        raise RelayError("not signed in", "claude auth login")
    return True


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def skill_folders() -> list[Path]:
    return [home() / "skills"]


def hooks_file() -> Path | None:
    return None


def missing_flags() -> list[str]:
    needed = (
        "--agents --allowedTools --append-system-prompt --effort --max-budget-usd --mcp-config --model --output-format "
        "--permission-mode --print --resume --session-id --settings --strict-mcp-config --system-prompt-snapshot "
        "--tools --verbose"
    )
    return arguments.absent_from_help([name], needed.split())


def interactive(launch: Launch) -> AgentCommand:
    prompt = ["--", arguments.prompt_argument(launch)] if launch.prompt else []
    # With no terminal Claude answers once and exits, but only when no hook is still waiting.
    hooked = _hooks_with_waiter() if os.isatty(0) else hooks.settings()
    limits = [] if launch.tools is None else [f"--tools={','.join(launch.tools)}"]
    if limits and not any(tool.startswith("mcp__") for tool in launch.tools or ()):
        limits.append("--strict-mcp-config")
    return AgentCommand([name, *_flags(launch, hooked), *limits, *prompt], _env(launch))


def _hooks_with_waiter() -> dict[str, Any]:
    """Return Relay's hooks plus the waiter. A waiter ends when it wakes Claude, so each next event starts another."""
    data = hooks.settings([*hooks.EVENTS, "StopFailure"])
    waiter = {"type": "command", "command": _WAIT, "asyncRewake": True, "timeout": _LONGEST_WAIT_SECONDS}
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure"):
        data["hooks"][event].append({"hooks": [waiter]})
    return data


def headless(launch: Launch) -> AgentCommand:
    hooked = hooks.settings() if launch.env.get("RELAY_SESSION") != "" else {}  # outside a session they only cost time
    argv = [name, "-p", "--output-format", "stream-json", "--verbose", *_flags(launch, hooked)]
    argv += arguments.given({"--max-budget-usd": launch.max_budget_usd})
    argv += ["--include-partial-messages"] * launch.stream
    if launch.subagents:
        records.write_json(launch.scratch / "agents.json", dict(launch.subagents))
        argv += ["--agents", str(launch.scratch / "agents.json")]
    if served := launch.served:
        server = {"command": served.command[0], "args": served.command[1:], "timeout": served.timeout * 1000}
        records.write_json(launch.scratch / "mcp.json", {"mcpServers": {"relay": server | {"alwaysLoad": True}}})
        argv += [f"--mcp-config={launch.scratch / 'mcp.json'}", "--allowedTools=mcp__relay"]
    if launch.tools is not None:  # the user's MCP servers would bring tools of their own
        tools = ",".join([*launch.tools, *["Agent"] * bool(launch.subagents)])
        argv += ["--strict-mcp-config", "--tools", tools, *arguments.given({"--allowedTools": tools})]
    return AgentCommand(argv, _env(launch), arguments.prompt_input(launch))


def _flags(launch: Launch, hooked: dict[str, Any]) -> list[str]:
    settings = launch.scratch / "claude-settings.json"
    # Not --add-dir, which also loads each folder's skills and so asks at every launch whether to trust it.
    permissions = {"additionalDirectories": arguments.writable_folders(launch)}
    if launch.readable:
        permissions["allow"] = [f"Read(/{folder}/**)" for folder in launch.readable]
        permissions["deny"] = [f"Edit(/{folder}/**)" for folder in launch.readable]
    records.write_json(settings, {**hooked, "permissions": permissions})
    flags = ["--permission-mode", _MODES[launch.mode], "--settings", str(settings)]
    if launch.conversation:
        flags += ["--resume" if launch.resume else "--session-id", launch.conversation]
    if launch.context:
        flags += ["--append-system-prompt", arguments.fit(launch.context, launch.scratch / "context.md")]
        if launch.resume:  # or Claude sends the system prompt that it recorded at the first launch
            flags += ["--system-prompt-snapshot", "off"]
    return [*flags, *arguments.given({"--model": launch.model, "--effort": launch.effort}), *launch.arguments]


def _env(launch: Launch) -> dict[str, str]:
    # A foreground command otherwise gets ten minutes at most.
    theirs = os.environ.get("BASH_MAX_TIMEOUT_MS", "")
    longest = max(_LONGEST_COMMAND_MS, int(theirs) if theirs.isdecimal() else 0)
    # With forks on, an interactive Claude runs every subagent in the background, and its turn ends mid-phase.
    forks = os.environ.get("CLAUDE_CODE_FORK_SUBAGENT", "0")
    # An outermost bash with a socket for its input, as Claude's has, reads ~/.bashrc, which may undo `launch.env`.
    depth = os.environ.get("SHLVL", "").lstrip("0") or "1"
    return {"BASH_MAX_TIMEOUT_MS": str(longest), "CLAUDE_CODE_FORK_SUBAGENT": forks, "SHLVL": depth, **launch.env}


def read(line: dict[str, Any], report: RunReport) -> Iterator[Event]:
    report.conversation = line.get("session_id") or report.conversation
    if line.get("subtype") == "init":
        report.mode = line.get("permissionMode")
    elif line.get("type") == "rate_limit_event":
        limit = line["rate_limit_info"]  # it is "rejected" too while paid extra usage carries the run on
        is_reached = limit["status"] == "rejected" and not limit.get("isUsingOverage")
        report.fault = _limit(limit) if is_reached else None
    elif line.get("type") == "stream_event" and not line.get("parent_tool_use_id"):
        if (delta := line["event"].get("delta", {})).get("type") == "text_delta":
            yield Event("text_delta", delta["text"])
    elif line.get("type") == "result":
        _take_result(line, report)
    elif line.get("type") in ("assistant", "user") and isinstance(content := line["message"]["content"], list):
        for block in content:
            if block["type"] == "text" and line["type"] == "assistant" and not line.get("parent_tool_use_id"):
                yield Event("text", block["text"])
            elif block["type"] == "tool_use" and block["name"] == "Bash":
                yield Event("tool_call", str(block["input"].get("command", "")), "shell", block["id"])
            elif block["type"] == "tool_use":
                yield Event("tool_call", json.dumps(block["input"]), block["name"], block["id"])
            elif block["type"] == "tool_result":
                result = block.get("content", "")
                text = result if isinstance(result, str) else "\n".join(part.get("text", "") for part in result)
                yield Event("tool_result", text, call_id=block["tool_use_id"])


def _take_result(line: dict[str, Any], report: RunReport) -> None:
    report.finished, report.usage_reported = True, "modelUsage" in line
    report.output = line.get("result") or ""
    denials = line.get("permission_denials", [])
    if any("auto_mode_unchecked" in denial for denial in denials):
        report.error = (
            "Claude Code's auto mode refused to act because its safety check is unavailable, as it is behind a "
            "gateway (auto_mode_unchecked). Change the mode with `relay config permission-mode claude default`"
        )
    elif line.get("is_error"):
        report.error = "; ".join(line.get("errors", [])) or report.output or line["subtype"]
        if line.get("api_error") == "usage_limit_reached":
            report.fault = report.fault or Fault("limit")
        elif not (report.fault and line.get("api_error_status") == 429):
            report.fault = faults.of_status(line.get("api_error_status"), report.error)
    # `usage` leaves out subagents, and `modelUsage` counts the earlier runs of a resumed conversation.
    for model in line.get("model_usage_since_last_result", line.get("modelUsage", {})).values():
        inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        report.input_tokens += sum(model.get(kind, 0) for kind in inputs)
        report.output_tokens += model.get("outputTokens", 0)
        report.cost_usd = (report.cost_usd or 0) + model.get("costUSD", 0)
    if denials and not report.error:
        tools = ", ".join(sorted({denial["tool_name"] for denial in denials}))
        report.advice = (
            f"Claude Code was refused the use of {tools}. Nobody can approve in a headless run: allow what it needs "
            f"under permissions.allow in {home() / 'settings.json'}, or see `relay config permission-mode --help`"
        )


def conclude(launch: Launch, report: RunReport) -> None:
    """Report it if Claude ran in another permission mode than asked, as a model, plan or policy can make it."""
    if report.mode in (None, _MODES[launch.mode]) or launch.mode == "default":
        return
    fallback = (
        f"Claude Code fell back from {launch.mode} mode, which this model or account may not use, to {report.mode}"
    )
    if report.advice:  # it was refused a tool, and another run would be too
        report.error, report.advice = f"{fallback}. {report.advice}", None
    else:
        report.advice = f"{fallback}. To choose that yourself: `relay config permission-mode claude default`"


def new_conversation() -> str | None:
    return str(uuid.uuid4())


def find_conversation(launch: Launch, since: float) -> str | None:
    return launch.conversation


def has_conversation(conversation: str) -> bool:
    return any(home().glob(f"projects/*/{glob.escape(conversation)}.jsonl"))


def _limit(info: dict[str, Any]) -> Fault:
    family = re.fullmatch(r"seven_day_(opus|sonnet|haiku)", info.get("rateLimitType") or "")
    return Fault("limit", info.get("resetsAt"), family[1] if family else None)


def limit_reached(conversation: str, since: float) -> Fault | None:
    for path in home().glob(f"projects/*/{glob.escape(conversation)}.jsonl"):
        for _, entry in transcripts.newest_first(path, since):
            if entry.get("type") in ("assistant", "user") and not entry.get("isSidechain"):
                is_stopped = entry.get("apiError") == "usage_limit_reached"
                return _limit(entry.get("quotaLimits") or {}) if is_stopped else None
    return None


def observe(conversation: str, since: float) -> ObservedState | None:
    """Read Claude's state from its status file, since its transcript has no trace of an early Esc."""
    for path in home().glob("sessions/*.json"):
        try:
            status = json.loads(path.read_bytes())
            if status["sessionId"] == conversation and (at := status["statusUpdatedAt"] / 1000) > since:
                return ObservedState(_STATUSES[status["status"]], at)
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return None


def usage(conversation: str) -> Iterator[Usage]:
    """Yield each reply's tokens, and the money. Claude notes that only as a running total, when a session ends."""
    for main in home().glob(f"projects/*/{glob.escape(conversation)}.jsonl"):
        replies: dict[str, Usage] = {}  # a reply has an entry for each of its blocks, and the last has the full count
        costs, total, clock = [], 0.0, 0.0
        for path in (main, *main.with_suffix("").rglob("*.jsonl")):  # the others are its subagents'
            for entry in logs.read(path):
                match entry:
                    case {"type": "user"} if "toolUseResult" not in entry:
                        clock = transcripts.time_of(entry)
                    case {"type": "assistant", "message": {"id": reply, "usage": dict(used)}}:
                        at = transcripts.time_of(entry)
                        kinds = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
                        tokens = sum(used.get(kind) or 0 for kind in kinds), used.get("output_tokens") or 0
                        seconds = at - (clock or at) if path == main else 0
                        before = replies[reply].seconds if reply in replies else 0
                        replies[reply], clock = Usage(at, *tokens, before + seconds), at
                    case {"type": "cost-state", "totalCostUSD": now} if path == main and now > total:
                        if not entry.get("hasUnknownModelCost"):
                            costs.append(Usage(clock, cost_usd=now - total))
                        total = now
        yield from (*replies.values(), *costs)


def queue(conversation: str, line: str) -> AgentCommand | None:
    return None


def input_line(screen: str) -> str | None:
    return None


def confine(argv: Sequence[str], launch: Launch) -> list[str]:
    return list(argv)


def guard_gap() -> str | None:
    return None


def invoke(skill: str, arguments: str) -> str:
    return f"/{skill} {arguments}".rstrip()
