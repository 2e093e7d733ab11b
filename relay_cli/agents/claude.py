"""Claude Code."""

import glob
import json
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from relay_cli.agents import arguments, hooks
from relay_cli.agents.protocol import Command, Event, Launch, Report
from relay_cli.store import records

_MODES = {"auto": "auto", "default": "default", "bypass": "bypassPermissions"}
_LONGEST_COMMAND_MS = 2 * 60 * 60 * 1000

name = "claude"
title = "Claude Code"
install_command = "npm install -g @anthropic-ai/claude-code"
modes: Sequence[str] = tuple(_MODES)
subagents = "the `Agent` tool (with `run_in_background: false`, so that you wait for its report)"
long_commands = (
    f"Run a long command with the Bash tool in the foreground and `timeout: {_LONGEST_COMMAND_MS}`, which a Relay "
    "session allows. Do not end your turn while it runs."
)


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def skill_folders() -> list[Path]:
    return [home() / "skills"]


def hooks_file() -> Path | None:
    return None


def missing_flags() -> list[str]:
    needed = "--add-dir --append-system-prompt --output-format --permission-mode --print --resume --session-id"
    return arguments.absent_from_help([name], [*needed.split(), "--settings", "--system-prompt-snapshot", "--verbose"])


def interactive(launch: Launch) -> Command:
    # --add-dir takes many values, and would swallow a prompt that did not follow `--`.
    prompt = ["--", arguments.fit(launch.prompt, launch.scratch / "prompt.md")] if launch.prompt else []
    return Command([name, *_flags(launch), *prompt], _env(launch))


def headless(launch: Launch) -> Command:
    argv = [name, "-p", "--output-format", "stream-json", "--verbose", *_flags(launch)]
    return Command(argv, _env(launch), launch.prompt)


def _flags(launch: Launch) -> list[str]:
    settings = launch.scratch / "claude-settings.json"
    records.write_json(settings, hooks.settings())
    flags = ["--permission-mode", _MODES[launch.mode], "--settings", str(settings)]
    if launch.conversation:
        flags += ["--resume" if launch.resume else "--session-id", launch.conversation]
    if launch.context:
        flags += ["--append-system-prompt", arguments.fit(launch.context, launch.scratch / "context.md")]
        if launch.resume:  # or Claude sends the system prompt that it recorded at the first launch
            flags += ["--system-prompt-snapshot", "off"]
    return flags + arguments.add_dirs(launch)


def _env(launch: Launch) -> dict[str, str]:
    # Without this, a foreground command gets ten minutes at most.
    theirs = os.environ.get("BASH_MAX_TIMEOUT_MS", "")
    longest = max(_LONGEST_COMMAND_MS, int(theirs) if theirs.isdecimal() else 0)
    return {"BASH_MAX_TIMEOUT_MS": str(longest), **launch.env}


def read(line: dict[str, Any], report: Report) -> Iterator[Event]:
    report.conversation = line.get("session_id") or report.conversation
    if line.get("type") == "result":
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


def _take_result(line: dict[str, Any], report: Report) -> None:
    report.finished = True
    report.output = line.get("result") or ""
    if line.get("is_error"):
        report.error = report.output or "; ".join(line.get("errors", [])) or line["subtype"]
    models = line.get("modelUsage", {}).values()  # unlike `usage`, this counts subagents
    inputs = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    report.input_tokens = sum(model.get(kind, 0) for model in models for kind in inputs)
    report.output_tokens = sum(model.get("outputTokens", 0) for model in models)
    report.cost_usd = line.get("total_cost_usd")


def conclude(launch: Launch, report: Report) -> None:
    """Claude's output tells everything."""


def new_conversation() -> str | None:
    return str(uuid.uuid4())


def find_conversation(launch: Launch, since: float) -> str | None:
    return launch.conversation


def has_conversation(conversation: str) -> bool:
    return any(home().glob(f"projects/*/{glob.escape(conversation)}.jsonl"))


def confine(argv: Sequence[str], launch: Launch) -> list[str]:
    return list(argv)


def guard_gap() -> str | None:
    return None


def invoke(skill: str, arguments: str) -> str:
    return f"/{skill} {arguments}".rstrip()
