"""Translate between a script's steps and each program's wire format and tools."""

import json
import re
from dataclasses import dataclass, field

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10  # reported for each reply


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str


@dataclass
class Subagent:
    prompt: str


@dataclass
class Call:
    tool: str  # `namespace.name` for a tool that Codex keeps in a namespace
    arguments: dict


@dataclass
class Fail:
    status: int


@dataclass
class Request:
    agent: str
    text: str = field(repr=False)  # everything but the tools' descriptions
    tools: list = field(repr=False)
    prompts: list = field(default_factory=list)  # without what the program adds of its own
    results: list = field(default_factory=list)
    last: str = ""
    conversation: int = 0
    body: dict = field(default_factory=dict, repr=False)


@dataclass
class Heard:
    request: Request
    opening: tuple = ()
    replied: bool = False
    last_call: str | None = None
    follow_up: Call | None = None  # what finishes the previous step, before the script is asked again


_OWN_WORDS = re.compile(
    r"<(system-reminder|system_reminder|system_notification|current_datetime|environment_context|subagent_notification)>"
    r".*?</\1>",
    re.DOTALL,
)


def read(headers, body):
    if "input" in body:
        agent, items = "codex", _responses_items(body)
    else:
        agent, items = "claude" if "claude-cli" in headers["user-agent"] else "copilot", _messages_items(body)
    text = "\n".join(_strings([body.get(key) for key in ("system", "instructions", "messages", "input")]))
    request = Request(agent, text, list(_tool_names(body.get("tools") or [])), body=body)
    heard = Heard(request)
    calls, partial, opening = {}, "", []
    for kind, call_id, value in items:
        if kind == "user":
            if not heard.replied:
                opening.append(value)
            feedback = re.search(r"Stop hook feedback:\n(.*?)</system-reminder>", value, re.DOTALL)  # Claude's wrapping
            if words := (feedback[1] if feedback else _OWN_WORDS.sub("", value)).strip():
                request.prompts.append(words)
                request.last, heard.follow_up, partial = words, None, ""
        elif kind == "result":
            heard.follow_up = _follow_up(calls[call_id], value) if call_id in calls else None
            if heard.follow_up:
                partial += value + "\n"
            else:
                request.last, partial = partial + value, ""
                request.results.append(request.last)
        else:
            heard.replied = True
            if kind == "call":
                calls[call_id], heard.last_call = value, call_id
    # Copilot sends no id, but stamps each prompt to the millisecond.
    heard.opening = (
        (headers["thread-id"],) if agent == "codex" else (headers["x-claude-code-session-id"], *opening[-1:])
    )
    return heard


def _messages_items(body):
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_use":
                yield "call", block["id"], Call(block["name"], block["input"])
            elif block["type"] == "tool_result":
                yield "result", block["tool_use_id"], _text(block.get("content", ""))
            elif block["type"] == "text" and message["role"] in ("user", "assistant"):
                yield message["role"], None, block["text"]


def _responses_items(body):
    for item in body["input"]:
        if item["type"] == "function_call":
            yield "call", item["call_id"], Call(item["name"], json.loads(item["arguments"]))
        elif item["type"] == "function_call_output":
            yield "result", item.get("call_id"), _text(item["output"])
        elif item.get("role") in ("user", "assistant"):
            for part in item["content"]:
                yield item["role"], None, part.get("text", "")


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _tool_names(tools):
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from (f"{tool['name']}.{name}" for name in _tool_names(tool["tools"]))
        else:
            yield tool.get("name") or tool["type"]


def _follow_up(call, result):
    """The call that waits for one which has not finished."""
    if call.tool in ("exec_command", "write_stdin"):
        if running := re.search(r"Process running with session ID (\d+)", result.partition("Output:")[0]):
            return Call("write_stdin", {"session_id": int(running[1]), "yield_time_ms": 300_000})
    elif call.tool in ("bash", "read_bash"):
        if running := re.search(r"<command with shellId: (\S+) is still running", result):
            return Call("read_bash", {"shellId": running[1], "delay": 600})
    elif call.tool == "spawn_agent":
        if spawned := re.search(r'"agent_id":\s*"([^"]+)"', result):
            return Call("multi_agent_v1.wait_agent", {"targets": [spawned[1]], "timeout_ms": 600_000})
    elif call.tool == "wait_agent" and re.search(r'"timed_out":\s*true', result):
        return Call("multi_agent_v1.wait_agent", call.arguments)
    return None


def _as_call(agent, step):
    match agent, step:
        case "claude", Shell(command):
            return Call("Bash", {"command": command, "timeout": 600_000})
        case "codex", Shell(command):
            return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        case "copilot", Shell(command):
            return Call("bash", {"command": command, "description": "Run a command", "initial_wait": 600})
        case "claude", Subagent(prompt):
            return Call("Agent", {"description": "Do one task", "prompt": prompt, "run_in_background": False})
        case "codex", Subagent(prompt):
            return Call("multi_agent_v1.spawn_agent", {"message": prompt})
        case "copilot", Subagent(prompt):
            task = {"name": "helper", "description": "Do one task", "agent_type": "general-purpose", "mode": "sync"}
            return Call("task", {**task, "prompt": prompt})
    return step


def reply(agent, body, step, call_id, counted=True):
    """The status, content type and body that carry a step."""
    if isinstance(step, Fail):
        error = {"type": "error", "error": {"type": "api_error", "message": f"scripted failure {step.status}"}}
        return step.status, "application/json", json.dumps(error)
    usage = {"input_tokens": INPUT_TOKENS * counted, "output_tokens": OUTPUT_TOKENS * counted}
    step = _as_call(agent, step)
    if agent == "codex":
        events = _responses_events(step, call_id, usage)
    else:
        message = _message(step, call_id, usage, body["model"])
        if not body.get("stream"):
            return 200, "application/json", json.dumps(message)
        events = _messages_events(message)
    stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
    return 200, "text/event-stream", stream


def _message(step, call_id, usage, model):
    if isinstance(step, Say):
        block, reason = {"type": "text", "text": step.text}, "end_turn"
    else:
        block, reason = {"type": "tool_use", "id": call_id, "name": step.tool, "input": step.arguments}, "tool_use"
    head = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": model}
    return {**head, "content": [block], "stop_reason": reason, "stop_sequence": None, "usage": usage}


def _messages_events(message):
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield "message_start", {"message": {**message, "content": [], "stop_reason": None}}
    yield "content_block_start", {"index": 0, "content_block": block | empty}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield "message_stop", {}


def _responses_events(step, call_id, usage):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": f"msg_{call_id}", "role": "assistant", "content": content}
    else:
        namespace, _, name = step.tool.rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(step.arguments)}
        if namespace:
            item["namespace"] = namespace
    response = {"id": f"resp_{call_id}"}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {**response, "usage": {**usage, "total_tokens": sum(usage.values())}}}
