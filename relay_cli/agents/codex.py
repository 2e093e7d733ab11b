"""Codex CLI."""

import glob
import hashlib
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from relay_cli.agents import arguments, faults, hooks, screens
from relay_cli.agents.protocol import AgentCommand, Event, Fault, Launch, ObservedState, RunReport, Usage
from relay_cli.errors import RelayError
from relay_cli.store import files, logs, transcripts

name = program = "codex"
model_pattern: str | None = r"gpt-|o\d|codex-"
session_variables: Sequence[str] = ("CODEX_THREAD_ID", "CODEX_CI", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID")
start_dialogs: Mapping[str, str] = {
    "Hooks need review": "trusting hooks",
    "Use existing model": "changing to a newer model",
    **screens.FOLDER_TRUST,
}
has_waiter = False
title = "Codex CLI"
install_command = "npm install -g @openai/codex"
modes: Sequence[str] = ("auto", "prompt", "bypass")
efforts: Sequence[str] = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
honours: Collection[str] = ()
# A subagent otherwise starts with the whole conversation. Older models have no such argument, and start it afresh.
subagents = '`spawn_agent` (with `fork_turns: "none"` where it takes that, then `wait_agent` until it has finished)'
long_commands = (
    "Start a long command with `exec_command`. While the result says that the process is running, call `write_stdin` "
    "with its `session_id`, no `chars` and `yield_time_ms: 300000`; for a running `exec` cell, `wait` as long. "
    "Do not end your turn while it runs."
)

_BYPASS = "--dangerously-bypass-approvals-and-sandbox"
_live_transcripts: dict[str, Path] = {}  # `observe` runs every second, and a search reads a folder for each day of use


def sign_in_variables() -> Sequence[str]:
    providers = _settings().get("model_providers", {}).values()
    named = [name for each in providers for name in (each.get("env_key"), *each.get("env_http_headers", {}).values())]
    return ["OPENAI_", "CODEX_", *filter(None, named)]


def check_sign_in() -> bool:
    settings = _settings()
    chosen = settings.get("model_provider", "openai")
    provider = settings.get("model_providers", {}).get(chosen, {})
    if (key := provider.get("env_key")) and not os.environ.get(key):
        raise RelayError(f"not signed in: its provider {chosen} needs {key}, which is not set")
    if key or not provider.get("requires_openai_auth", chosen == "openai") or os.environ.get("CODEX_API_KEY"):
        return False  # `login status` knows only of a stored sign-in to OpenAI
    if arguments.ask(name, "login", "status").returncode:
        raise RelayError("not signed in", "codex login")
    return True


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def skill_folders() -> list[Path]:
    return [home() / "skills", Path.home() / ".agents" / "skills"]


def hooks_file() -> Path:
    return home() / "hooks.json"


def missing_flags() -> list[str]:
    shared = ["--add-dir", "--cd", "--config", "--sandbox", _BYPASS]
    missing = [
        *arguments.absent_from_help([name], [*shared, "--ask-for-approval", "--no-daemon"]),
        *arguments.absent_from_help([name, "exec"], [*shared, "--json", "--model", "--skip-git-repo-check"]),
    ]
    for command, flags in {"queue": ["--message", "--thread"], "sandbox": ["--config"]}.items():
        missing += [f"{command} {flag}" for flag in arguments.absent_from_help([name, command], flags)]
    return list(dict.fromkeys(missing))


def interactive(launch: Launch) -> AgentCommand:
    launch = _with_new_context(launch)
    # A session in Codex's shared background server would have that server's environment, not this launch's.
    argv = [name, *(["resume"] if launch.resume else []), "--no-daemon", *_flags(launch)]
    if launch.mode != "bypass":
        argv += ["-a", "on-request" if launch.mode == "prompt" else "never"]
    words = [launch.conversation] if launch.resume and launch.conversation else []
    if launch.prompt:
        words.append(arguments.prompt_argument(launch))
    return AgentCommand([*argv, "--", *words], dict(launch.env))


def headless(launch: Launch) -> AgentCommand:
    launch = _with_new_context(launch)
    # Nobody can approve, so `prompt` is `auto` here. `exec` has no -a, and `exec resume` takes no sandbox flags.
    argv = [name, "exec", "--json", "--skip-git-repo-check", *_flags(launch), "-c", 'approval_policy="never"']
    argv += [part for override in _tool_overrides(launch) for part in ("-c", override)]
    if launch.resume and launch.conversation:
        argv += ["resume", launch.conversation]
    return AgentCommand([*argv, "-"], dict(launch.env), arguments.prompt_input(launch))


def _tool_overrides(launch: Launch) -> list[str]:
    """Return the settings that limit Codex's tools and add Relay's. It takes no list, so each is turned off."""
    overrides = []
    if launch.tools is not None:
        features = (
            "shell_tool",
            "unified_exec",
            "multi_agent",
            "apps",
            "plugins",
            "view_image",
            "image_generation",
            "goals",
        )
        overrides += [*(f"features.{feature}=false" for feature in features), 'web_search="disabled"']
        overrides.append("agents.enabled=false")  # the default model has subagents whatever the features say
        overrides += [f"mcp_servers.{server}.enabled=false" for server in _settings().get("mcp_servers", {})]
    if served := launch.served:
        server = f"command={_toml(served.command[0])},args={_toml(list(served.command[1:]))},required=true"
        server += (
            ',omit_tools_from=["deferred"]'  # or the default model must search for tools that it was never told of
        )
        overrides.append(
            f'mcp_servers.relay={{{server},default_tools_approval_mode="approve",tool_timeout_sec={served.timeout}}}'
        )
    return overrides


def _with_new_context(launch: Launch) -> Launch:
    """Add changed instructions to the prompt, since a resumed conversation keeps those that it began with."""
    if not (launch.resume and launch.conversation and launch.context):
        return launch
    if any(_holds(path, launch.context) for path in _transcripts_of(launch.conversation)):
        return launch
    return replace(launch, prompt=f"{launch.prompt}\n\n{launch.context}".strip())


def _holds(transcript: Path, text: str) -> bool:
    return json.dumps(text.strip(), ensure_ascii=False)[1:-1].encode(errors="replace") in transcript.read_bytes()


def _flags(launch: Launch) -> list[str]:
    # Commands otherwise run in a login shell, whose profile may reset PATH and lose `relay`.
    flags = ["-C", str(launch.cwd), "-c", 'shell_environment_policy.inherit="all"', "-c", "allow_login_shell=false"]
    # A snapshot of the shell holds the whole environment, tokens too, and a killed Codex leaves it on disk.
    flags += ["-c", "features.shell_snapshot=false"]
    if launch.tools is not None:
        flags += ["--sandbox", "read-only"]
    elif launch.mode == "bypass":
        flags.append(_BYPASS)
    else:
        flags += ["--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"]
        flags += arguments.add_dirs(_with_caches(launch))
    if launch.context:
        # The flag replaces the user's own instructions, so they are repeated.
        text = f"{_settings().get('developer_instructions', '')}\n\n{launch.context}".strip()
        flags += ["-c", "developer_instructions=" + _toml(arguments.fit(text, launch.scratch / "context.md"))]
    if launch.effort:
        flags += ["-c", f"model_reasoning_effort={_toml(launch.effort)}"]
    return [*flags, *arguments.given({"--model": launch.model}), *launch.arguments]


def confine(argv: Sequence[str], launch: Launch) -> list[str]:
    """Wrap a command in `codex sandbox`, which has no --add-dir and takes its current folder as the workspace."""
    if launch.mode == "bypass":
        return list(argv)
    theirs = _settings().get("sandbox_workspace_write", {}).get("writable_roots", [])
    overrides = [
        'sandbox_mode="workspace-write"',
        'shell_environment_policy.inherit="all"',
        "sandbox_workspace_write.network_access=true",
        "sandbox_workspace_write.writable_roots=" + _toml([*theirs, *arguments.writable_folders(_with_caches(launch))]),
    ]
    return [name, "sandbox", *(part for override in overrides for part in ("-c", override)), "--", *argv]


def _with_caches(launch: Launch) -> Launch:
    """Add the build tools' caches to what may be written. The sandbox opens only a folder that exists."""
    for folder in launch.caches:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return replace(launch, writable=[*launch.writable, *filter(os.path.isdir, launch.caches)])


def _toml(value: str | list[str]) -> str:
    """Format a value as TOML, which is JSON here except that it has no surrogate pairs and needs DEL escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _settings() -> dict[str, Any]:
    path = home() / "config.toml"
    try:
        return tomllib.loads(files.read_text(path) or "")
    except tomllib.TOMLDecodeError as error:
        raise RelayError(f"{path} is not valid TOML: {error}") from None


def read(line: dict[str, Any], report: RunReport) -> Iterator[Event]:
    match line:
        case {"type": "thread.started", "thread_id": thread}:
            report.conversation = thread
        case {"type": "turn.completed"}:
            report.finished = True
        case {"type": "turn.failed", "error": {"message": message}}:
            report.error, report.fault = message, _fault(message)
        case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
            report.output = text
            yield Event("text", text)
        case {"type": "item.started", "item": {"type": "command_execution"} as item}:
            yield Event("tool_call", item["command"], "shell", item["id"])
        case {"type": "item.completed", "item": {"type": "command_execution"} as item}:
            yield Event("tool_result", item["aggregated_output"], call_id=item["id"])
        case {"type": "item.started", "item": {"type": "mcp_tool_call" | "collab_tool_call" | "file_change"} as item}:
            given = item.get("arguments") or item.get("changes") or {"prompt": item.get("prompt")}
            yield Event("tool_call", json.dumps(given), item.get("tool", item["type"]), item["id"])
        case {"type": "item.completed", "item": {"type": "mcp_tool_call" | "collab_tool_call" | "file_change"} as item}:
            result = item.get("result") or item.get("error") or item.get("agents_states") or item.get("status")
            yield Event("tool_result", json.dumps(result), call_id=item["id"])


def _fault(message: str) -> Fault | None:
    """Classify a failed turn. Codex gives only the sentence that it would show a person."""
    fault, model = faults.of_message(message), re.search(r"usage limit for (\S+?)\. Switch to another model", message)
    return fault._replace(model=model[1].lower()) if fault and model else fault


def conclude(launch: Launch, report: RunReport) -> None:
    """Sum this run's usage from the transcripts. Codex's output leaves out subagents and counts earlier runs."""
    replies = [each for each in _usage_since(report.conversation, report.began) if each.at >= report.began]
    report.input_tokens = sum(each.input_tokens for each in replies)
    report.output_tokens = sum(each.output_tokens for each in replies)
    report.usage_reported = bool(replies or report.fault)  # a request that was turned away used nothing


def usage(conversation: str) -> Iterator[Usage]:
    for path in _transcripts_of(conversation):
        for first in logs.read(path)[:1]:
            yield from _usage_since(conversation, transcripts.time_of(first))


def _usage_since(conversation: str | None, since: float) -> Iterator[Usage]:
    """Yield the replies in those transcripts of a conversation and its subagents that were written to since then."""
    for path, meta in _transcripts(since):
        if meta.get("session_id", meta["id"]) != conversation:
            continue
        previous, clock, replied = None, 0.0, 0.0
        for entry in logs.read(path):
            match entry:
                case {"payload": {"type": "task_started"}}:
                    clock = transcripts.time_of(entry)
                case {"type": "token_usage_record"}:  # the count comes later, once the reply's tools have run
                    replied = transcripts.time_of(entry)
                # A count is repeated when only the rate limits have changed.
                case {"payload": {"type": "token_count", "info": dict(info)}} if info["total_token_usage"] != previous:
                    previous, last = info["total_token_usage"], info["last_token_usage"]
                    at = replied if replied > clock else transcripts.time_of(entry)
                    seconds = at - (clock or at) if meta["id"] == conversation else 0
                    yield Usage(at, last["input_tokens"], last["output_tokens"], seconds)
                    clock = at


def new_conversation() -> str | None:
    return None


def find_conversation(launch: Launch, since: float) -> str | None:
    """Return the first conversation that a person, not `exec` or another agent, began in that folder since then.

    Members of a team share a folder, and differ in their context.
    """
    if launch.resume:
        return launch.conversation
    begun = [
        (started, meta["id"])
        for path, meta in _transcripts(since)
        if meta.get("source") != "exec"
        and not meta.get("parent_thread_id")
        and os.path.realpath(meta["cwd"]) == os.path.realpath(launch.cwd)
        and (started := datetime.fromisoformat(meta["timestamp"]).timestamp()) >= since
        and (_holds(path, launch.context) or _holds(path, str(launch.scratch / "context.md")))
    ]
    return min(begun)[1] if begun else None


def _transcripts(since: float) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each transcript written to since then, with the description on its first line."""
    for path in home().glob("sessions/*/*/*/rollout-*.jsonl"):
        try:
            if path.stat().st_mtime >= since - 1:  # a file's time can lag the clock
                with path.open("rb") as file:
                    yield path, json.loads(file.readline())["payload"]
        except (OSError, ValueError, KeyError):
            continue  # Codex is still writing it, or has just archived it


def _transcripts_of(conversation: str) -> Iterator[Path]:
    return home().glob(f"sessions/*/*/*/rollout-*-{glob.escape(conversation)}.jsonl*")


def has_conversation(conversation: str) -> bool:
    return any(_transcripts_of(conversation))


def limit_reached(conversation: str, since: float) -> Fault | None:
    for path in islice(_transcripts_of(conversation), 1):
        for _, entry in transcripts.newest_first(path, since):
            match entry:
                case {"payload": {"type": "task_complete", "error": {"message": message}}}:
                    return _fault(message)
                case {"payload": {"type": "task_started"}}:
                    break
    return None


def observe(conversation: str, since: float) -> ObservedState | None:
    path = _live_transcripts.get(conversation) or next(_transcripts_of(conversation), None)
    if path is None:
        return None
    _live_transcripts[conversation] = path
    for at, entry in transcripts.newest_first(path, since):
        match entry:
            case {"type": "event_msg", "payload": {"type": "task_started"}}:
                return ObservedState("working", at)
            case {"type": "event_msg", "payload": {"type": "task_complete" | "turn_aborted" as end}}:
                return ObservedState("idle", at, holds_queue=end == "turn_aborted")
    return None


def queue(conversation: str, line: str) -> AgentCommand | None:
    return AgentCommand([name, "queue", "--thread", conversation, "--message", line])


def input_line(screen: str) -> str | None:
    """Return the typed text. An empty line shows a suggestion, and only then does the footer offer shortcuts."""
    if box := screens.input_box(screen, "›"):
        return "" if "? for shortcuts" in box[1] else box[0] or None
    return None


def guard_gap() -> str | None:
    off = "the guard will not run on Codex"
    try:
        data, settings = hooks.read(hooks_file()), _settings()
    except RelayError as error:
        return f"{off}: {error.message}"
    if not all(any(hooks.ours(data, event)) for event in hooks.EVENTS):
        return f"{off}: Relay's hooks are missing from {hooks_file()}. Add them with `relay setup codex`"
    if settings.get("features", {}).get("hooks") is False:
        return f"{off}: hooks are turned off. Turn them on with `codex features enable hooks`"
    states = settings.get("hooks", {}).get("state", {})
    if not all(_trusted(data, event, states) for event in hooks.EVENTS):
        return (
            f'{off} until you trust Relay\'s hooks: start `codex` and accept them under "Hooks need review" or /hooks'
        )
    return None


def _trusted(data: dict[str, Any], event: str, states: dict[str, Any]) -> bool:
    """Whether the user has trusted Relay's hook. Codex stores the hash of its definition, by file and position."""
    label = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    for group_index, hook_index in hooks.ours(data, event):
        group = data["hooks"][event][group_index]
        definition = {
            **group,
            "event_name": label,
            "hooks": [{"async": False, "timeout": 600, **group["hooks"][hook_index]}],
        }
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        for folder in (home(), home().resolve()):  # Codex resolves CODEX_HOME, but not the default
            state = states.get(f"{folder / 'hooks.json'}:{label}:{group_index}:{hook_index}", {})
            if state.get("trusted_hash") == f"sha256:{digest}" and state.get("enabled", True):
                return True
    return False


def invoke(skill: str, arguments: str) -> str:
    return f"${skill} {arguments}".rstrip()
