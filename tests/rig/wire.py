"""Translate between a script's steps and each program's wire format and tools."""

import json
import re
from dataclasses import dataclass, field

from relay_cli.agents import codex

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
class Script:
    source: str  # JavaScript, for Codex's `exec` tool


@dataclass
class Fail:
    status: int
    error: dict = field(default_factory=dict)  # replaces parts of the reply's error
    headers: dict = field(default_factory=dict)


def overloaded(agent):
    """What the agent's service replies when it is too busy."""
    if agent == "codex":
        return Fail(503, {"code": "server_is_overloaded"})
    return Fail(529, {"type": "overloaded_error", "message": "Overloaded"}, {"retry-after": "0"})


def usage_limit(agent, resets):
    """What it replies when the account's allowance is spent. Claude believes it only with `agents.SUBSCRIPTION`."""
    if agent == "codex":
        return Fail(429, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(resets)})
    if agent == "copilot":
        return Fail(402, {"code": "quota_exceeded", "message": "You have no quota"})
    limit = {"status": "rejected", "reset": str(int(resets)), "representative-claim": "five_hour"}
    return Fail(429, {"type": "rate_limit_error"}, {f"anthropic-ratelimit-unified-{k}": v for k, v in limit.items()})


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
    is_aside: bool = False  # Codex offers tools even when it only asks for a title
    last_call: str | None = None
    follow_up: Call | None = None  # what finishes the previous step, before the script is asked again


_OWN_WORDS = re.compile(
    r"<(system-reminder|system_reminder|system_notification|current_datetime|environment_context|session_context|subagent_notification)>"
    r".*?</\1>",
    re.DOTALL,
)


_RUN_TO_ITS_END = """
let last = CALL, output = last.output;
while (last.session_id) {
  last = await tools.write_stdin({session_id: last.session_id, yield_time_ms: 300000});
  output += last.output;
}
text(output);
"""


def read(headers, body):
    if "input" in body:
        agent, items = "codex", _responses_items(body)
    elif "contents" in body:
        agent, items = "gemini", _gemini_items(body)
    elif "You are Qwen Code" in str(body.get("system")):
        agent, items = "qwen", _messages_items({"messages": body["messages"][2:]})  # it opens with a made-up exchange
    else:
        named = re.search("claude(?=-cli)|opencode", headers["user-agent"])
        agent, items = named[0] if named else "copilot", _messages_items(body)
    said = [item for item in body.get("input", ()) if item["type"] != "additional_tools"]
    text = "\n".join(_strings([*(body.get(key) for key in ("system", "instructions", "messages", "contents")), said]))
    request = Request(agent, text, [*_direct_tools(body), *_script_tools(body)], body=body)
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
        elif kind == "report":  # a subagent's last words, which follow the result of waiting for it
            request.last += f"\n{value}"
            request.results[-1:] = [request.last]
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
    titles = ("Generate a concise, single-line task title", "Generate a title for this conversation")
    heard.is_aside = any(prompt.startswith(titles) for prompt in request.prompts)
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


def _gemini_items(body):
    for message in body["contents"]:
        for part in message["parts"]:
            if call := part.get("functionCall"):
                yield "call", call["id"], Call(call["name"], call["args"])
            elif result := part.get("functionResponse"):
                yield "result", result["id"], "\n".join(_strings(result["response"]))
            elif "text" in part:
                yield "user" if message["role"] == "user" else "assistant", None, part["text"]


def _responses_items(body):
    for item in body["input"]:
        if item["type"] == "function_call":
            yield "call", item["call_id"], Call(item["name"], json.loads(item["arguments"]))
        elif item["type"] == "custom_tool_call":
            yield "call", item["call_id"], Call(item["name"], {})
        elif item["type"] == "agent_message":
            words = "".join(part.get("text") or part["encrypted_content"] for part in item["content"])
            head, _, payload = words.partition("Payload:\n")
            yield "user" if "NEW_TASK" in head else "report", None, payload
        elif item["type"] in ("function_call_output", "custom_tool_call_output"):
            yield "result", item.get("call_id"), _text(item["output"]).replace("Output:\n\n", "Output:\n", 1)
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


def _offered(body):
    """Each tool's name and description. Codex's default model gets them as an item of the input."""
    added = [tool for item in body.get("input", ()) if item["type"] == "additional_tools" for tool in item["tools"]]
    for tool in [*(body.get("tools") or []), *added]:
        prefix = f"{tool['name']}." if tool.get("type") == "namespace" and tool["name"] != "functions" else ""
        for inner in tool.get("tools") or tool.get("functionDeclarations", [tool]):
            yield prefix + (inner.get("name") or inner["type"]), inner.get("description", "")


def _direct_tools(body):
    return list(dict(_offered(body)))


def _script_tools(body):
    return re.findall(r"declare const tools: \{ (\w+)", dict(_offered(body)).get("exec", ""))


def _follow_up(call, result):
    """The call that waits for one which has not finished."""
    if call.tool in ("exec_command", "write_stdin"):
        if running := re.search(r"Process running with session ID (\d+)", result.partition("Output:")[0]):
            return Call("write_stdin", {"session_id": int(running[1]), "yield_time_ms": 300_000})
    elif call.tool in ("bash", "read_bash"):
        if running := re.search(r"<command with shellId: (\S+) is still running", result):
            return Call("read_bash", {"shellId": running[1], "delay": 600})
    elif call.tool in ("exec", "wait"):
        if running := re.match(r"Script running with cell ID (\S+)", result):
            return Call("wait", {"cell_id": running[1], "yield_time_ms": 600_000})
    elif call.tool in ("spawn_agent", "wait_agent") and re.search(r'"task_name":|"timed_out":\s*true', result):
        return Call("collaboration.wait_agent", {"timeout_ms": 600_000})
    return None


def _as_call(agent, step):
    match agent, step:
        case "claude", Shell(command):
            return Call("Bash", {"command": command, "timeout": 600_000})
        case "copilot", Shell(command):
            return Call("bash", {"command": command, "description": "Run a command", "initial_wait": 600})
        case "opencode", Shell(command):
            return Call("bash", {"command": command, "description": "Run a command", "timeout": 600_000})
        case "gemini", Shell(command):
            return Call("run_shell_command", {"command": command})
        case "qwen", Shell(command):
            return Call("run_shell_command", {"command": command, "is_background": False, "timeout": 600_000})
        case "claude", Subagent(prompt):
            return Call("Agent", {"description": "Do one task", "prompt": prompt, "run_in_background": False})
        case "copilot", Subagent(prompt):
            task = {"name": "helper", "description": "Do one task", "agent_type": "general-purpose", "mode": "sync"}
            return Call("task", {**task, "prompt": prompt})
    return step


def _as_codex_call(body, step, call_id):
    """Codex's default model calls most tools from a script. It is told `fork_turns` only by Relay's skills."""
    direct = _direct_tools(body)
    match step:
        case Shell(command):
            step = Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        case Subagent(prompt):
            fresh = dict(re.findall(r'`(fork_turns): "(\w+)"`', codex.subagents))
            step = Call("collaboration.spawn_agent", {"task_name": call_id, "message": prompt, **fresh})
    if not isinstance(step, Call) or step.tool in direct or "exec" not in direct:
        return step
    call = f"await tools.{step.tool}({json.dumps(step.arguments)})"
    body = _RUN_TO_ITS_END.replace("CALL", call) if step.tool == "exec_command" else f"text({call})"
    return Script('// @exec: {"yield_time_ms": 600000}\n' + body)


def reply(agent, body, step, call_id, counted=True):
    """The status, content type and body that carry a step."""
    if isinstance(step, Fail):
        error = {
            "type": "error",
            "error": {"type": "api_error", "message": f"scripted failure {step.status}"} | step.error,
        }
        return step.status, "application/json", json.dumps(error)
    usage = {"input_tokens": INPUT_TOKENS * counted, "output_tokens": OUTPUT_TOKENS * counted}
    if agent == "gemini":
        answer = json.dumps(_candidate(_as_call(agent, step), call_id, usage))
        return (
            (200, "text/event-stream", f"data: {answer}\n\n") if body["stream"] else (200, "application/json", answer)
        )
    if agent == "codex":
        events = _responses_events(_as_codex_call(body, step, call_id), call_id, usage)
    else:
        step = _as_call(agent, step)
        message = _message(step, call_id, usage, body["model"])
        if not body.get("stream"):
            return 200, "application/json", json.dumps(message)
        events = _messages_events(message)
    stream = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
    return 200, "text/event-stream", stream


def _candidate(step, call_id, usage):
    is_text = isinstance(step, Say)
    part = (
        {"text": step.text} if is_text else {"functionCall": {"id": call_id, "name": step.tool, "args": step.arguments}}
    )
    counts = {"promptTokenCount": usage["input_tokens"], "candidatesTokenCount": usage["output_tokens"]}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": counts,
    }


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
    for word in re.findall(r"\s*\S+\s*|\s+", delta["text"]) if delta.get("text") else [None]:  # text comes in pieces
        yield "content_block_delta", {"index": 0, "delta": delta | ({"text": word} if word else {})}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield "message_stop", {}


def _responses_events(step, call_id, usage):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": f"msg_{call_id}", "role": "assistant", "content": content}
    elif isinstance(step, Script):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": step.source}
    else:
        namespace, _, name = step.tool.rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(step.arguments)}
        if namespace:
            item["namespace"] = namespace
    response = {"id": f"resp_{call_id}"}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {**response, "usage": {**usage, "total_tokens": sum(usage.values())}}}
