"""Run one prompt over the Agent Client Protocol, and print what happens as JSON lines. The job comes on stdin."""

import asyncio
import json
import os
import re
import shlex
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import acp
from acp import schema

from relay_cli import __version__
from relay_cli.agents.acp import BridgeRequest
from relay_cli.agents.protocol import served_names
from relay_cli.errors import RelayError
from relay_cli.hook import events

T = TypeVar("T")
_MOST_TURNS = 5
_RENEW_SECONDS = 30
_NO_SUCH_METHOD = -32601
_LONGEST_LINE = 64 << 20  # a tool's whole output may come as one message


def emit(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


class Listener:
    """The client's side of the protocol: it reports the agent's updates and answers its requests for permission."""

    def __init__(self, job: BridgeRequest) -> None:
        self.job = job
        self.is_prompting = False  # before that, updates replay an earlier conversation
        self.heard = time.monotonic()
        self.deltas: list[str] = []
        self.calls: dict[str, dict[str, Any]] = {}  # what is known of each tool call that has not ended
        self.announced: set[str] = set()
        self.refusals: list[str] = []  # the guard's reasons, which the protocol's answer has no room for
        self.list_sessions: Callable[[], Awaitable[object]] | None = None  # if the agent can
        self.end_turn: Callable[[], Awaitable[object]] | None = None

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.heard = time.monotonic()
        if not self.is_prompting:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.deltas.append(text)
                emit(event={"kind": "text_delta", "text": text})
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")) if amount and not self.job.resume:
                emit(cost_usd=amount)  # of the whole conversation; a model with no known price gives 0
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.end_text()
                self._follow(self._merge(update))

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        call = self._merge(tool_call)
        self._announce(call)
        if reason := _guard_refusal(call):
            self.refusals.append(reason)
        elif not (self.job.may_use_own_tools or self._is_served(call)):
            emit(refused=(reason := call.get("title") or "a tool"))
        call["is_refused"] = bool(reason)  # Gemini CLI never reports the end of such a call
        await self._renew_connection()
        if self.refusals and self.end_turn and not self.job.stops_when_refused:
            await self.end_turn()
        wanted = "reject_once" if reason else "allow_once"  # never "always", which would end the asking
        if chosen := next((option.option_id for option in options if option.kind == wanted), None):
            return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def end_text(self) -> None:
        if text := "".join(self.deltas).strip():
            emit(event={"kind": "text", "text": text})
        self.deltas.clear()

    async def answer(self, request: Awaitable[T], what: str) -> T:
        """Wait for a reply, for as long as the agent sends updates or runs a tool."""
        task, self.heard = asyncio.ensure_future(request), time.monotonic()
        while not (await asyncio.wait([task], timeout=min(1, self.job.timeout)))[0]:
            is_at_work = any(not call.get("is_refused") for call in self.calls.values())
            if not is_at_work and time.monotonic() - self.heard > self.job.timeout:
                task.cancel()
                raise RelayError(f"it said nothing for {self.job.timeout:g} s when asked to {what}")
        return task.result()

    async def _renew_connection(self) -> None:
        """Ask the agent something harmless, so that the answer which follows reaches it.

        OpenCode passes a permission's answer to its own server over HTTP. If that connection is just closing after
        some idle seconds, it drops the answer and waits for ever. A read goes through, and renews the connection.
        """
        if self.list_sessions:
            with suppress(acp.RequestError, ValueError, TimeoutError):
                await asyncio.wait_for(self.list_sessions(), _RENEW_SECONDS)

    def _merge(self, update: Any) -> dict[str, Any]:
        call = self.calls.setdefault(update.tool_call_id, {})
        call.update(update.model_dump(exclude_none=True))
        return call

    def _follow(self, call: dict[str, Any]) -> None:
        has_ended = call.get("status") in ("completed", "failed")
        if (call.get("raw_input") and call.get("status") != "pending") or has_ended:
            self._announce(call)
        if has_ended:
            text = "\n".join(part.get("content", {}).get("text", "") for part in call.get("content", ()))
            emit(event={"kind": "tool_result", "text": text, "call_id": call["tool_call_id"]})
            del self.calls[call["tool_call_id"]]

    def _announce(self, call: dict[str, Any]) -> None:
        if (call_id := call["tool_call_id"]) not in self.announced:
            self.announced.add(call_id)
            command = _command(call)
            tool, text = ("shell", command) if command else (_name(call), json.dumps(call.get("raw_input")))
            emit(event={"kind": "tool_call", "text": text, "tool": tool, "call_id": call_id})

    def _is_served(self, call: dict[str, Any]) -> bool:
        return not _command(call) and _name(call) in served_names(self.job.served_tools)


def _name(call: dict[str, Any]) -> str:
    """Gemini CLI and Qwen Code title a call by its arguments, and give the tool's name beside that."""
    extra = call.get("field_meta") or {}
    if served := extra.get("gemini-cli", {}).get("mcp"):
        return f"mcp__{served['server_name']}__{served['tool_name']}"
    if (
        titled := re.match(r"(\w+) \((\w+) MCP Server\)", call.get("title") or "")
        if call.get("kind") == "other"
        else None
    ):
        return f"mcp__{titled[2]}__{titled[1]}"
    return str(extra.get("toolName") or call.get("name") or call.get("title") or call.get("kind") or "tool")


def _command(call: dict[str, Any]) -> str | None:
    """Return the shell command of a call that runs one. Some agents give it only as the title."""
    if call.get("kind") != "execute":
        return None
    given = call.get("raw_input")
    command = (given.get("command") if isinstance(given, dict) else None) or call.get("title", "")
    return shlex.join(command) if isinstance(command, list) else str(command)


def _guard_refusal(call: dict[str, Any]) -> str | None:
    if command := _command(call):
        return events.refusal({"tool_name": "Bash", "tool_input": {"command": command}})
    return events.refusal({"tool_name": _name(call), "tool_input": call.get("raw_input")})


async def _open(agent: acp.Agent, listener: Listener) -> str:
    """Start or resume the conversation, choose the model, and return the conversation's id."""
    job, me = listener.job, schema.Implementation(name="relay", version=__version__)
    greeting = await listener.answer(agent.initialize(acp.PROTOCOL_VERSION, client_info=me), "start")
    if greeting.protocol_version != acp.PROTOCOL_VERSION:
        raise RelayError(
            f"it speaks version {greeting.protocol_version} of the protocol, and Relay {acp.PROTOCOL_VERSION}"
        )
    able = greeting.agent_capabilities or schema.AgentCapabilities()
    can_resume = able.session_capabilities and able.session_capabilities.resume
    if able.session_capabilities and able.session_capabilities.list:
        listener.list_sessions = partial(agent.list_sessions, cwd=os.getcwd())
    place: dict[str, Any] = {"cwd": os.getcwd(), "mcp_servers": []}
    if able.session_capabilities and able.session_capabilities.additional_directories:
        place["additional_directories"] = list(job.folders)
    if job.server:
        server = schema.McpServerStdio(name="relay", command=job.server[0], args=list(job.server[1:]), env=[])
        place["mcp_servers"] = [server]
    opened: Any
    if conversation := job.resume:
        opened = await listener.answer(_resume(agent, bool(can_resume), session_id=conversation, **place), "resume")
    else:
        opened = await listener.answer(agent.new_session(**place), "open a conversation")
        conversation = opened.session_id
    if can_resume or able.load_session:
        emit(conversation=conversation)
    if job.model:
        await listener.answer(_choose_model(agent, opened, conversation, job.model), "change the model")
    return str(conversation)


async def _resume(agent: acp.Agent, can_resume: bool, **which: Any) -> Any:
    try:
        return await (agent.resume_session if can_resume else agent.load_session)(**which)
    except acp.RequestError as error:
        if error.code != _NO_SUCH_METHOD or not can_resume:
            raise
        return await agent.load_session(**which)  # Qwen Code offers to resume, and cannot


async def _choose_model(agent: acp.Agent, opened: Any, conversation: str, model: str) -> None:
    if option := next((each for each in opened.config_options or () if each.category == "model"), None):
        await agent.set_config_option(config_id=option.id, session_id=conversation, value=model)
        return
    try:  # Gemini CLI has only this older request, which the library has dropped
        await cast(Any, agent)._conn.send_request("session/set_model", {"sessionId": conversation, "modelId": model})
    except acp.RequestError as error:
        if error.code != _NO_SUCH_METHOD:
            raise
        raise RelayError("it offers no choice of model: pass its own flag with --agent-arg") from None


async def _work(agent: acp.Agent, listener: Listener, conversation: str) -> None:
    """Send the prompt. After a turn in which the guard refused something, say why and let the agent go on."""
    text = listener.job.prompt
    for _ in range(_MOST_TURNS):
        asked = agent.prompt(session_id=conversation, prompt=[schema.TextContentBlock(type="text", text=text)])
        try:
            reply = await listener.answer(asked, "work")
        except acp.RequestError:
            if not listener.refusals:
                raise
            reply = schema.PromptResponse(stop_reason="cancelled")  # some report a turn that Relay ended as an error
        listener.end_text()
        if not listener.refusals:
            break
        text = f"Relay's guard refused a command: {' '.join(listener.refusals)}\nGo on with the task without it."
        listener.refusals.clear()
    # Agents count the last reply, the turn or the conversation. The three agree only where there was one reply.
    if (used := reply.usage) and not (listener.announced or listener.job.resume):
        read = used.input_tokens + (used.cached_read_tokens or 0) + (used.cached_write_tokens or 0)
        emit(input_tokens=read, output_tokens=used.output_tokens + (used.thought_tokens or 0))
    if reply.stop_reason != "end_turn":
        raise RelayError(f"it stopped early ({reply.stop_reason})")


async def _run(job: BridgeRequest) -> None:
    listener = Listener(job)
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    pipes = {"stderr": None, "limit": _LONGEST_LINE}
    spawn = acp.spawn_agent_process(cast(acp.Client, listener), *job.command, env=os.environ, transport_kwargs=pipes)
    async with spawn as (connection, _):
        agent = cast(acp.Agent, connection)
        conversation = await _open(agent, listener)
        listener.is_prompting, listener.end_turn = True, partial(agent.cancel, session_id=conversation)
        try:
            await _work(agent, listener, conversation)
        except (asyncio.CancelledError, RelayError):
            with suppress(ConnectionError):
                await agent.cancel(session_id=conversation)
            raise
        emit(finished=True)


def main() -> None:
    try:
        asyncio.run(_run(BridgeRequest(**json.load(sys.stdin))))
    except RelayError as error:
        emit(error=str(error))
    except acp.RequestError as error:  # whose own message may be no more than "Internal error"
        details = error.data.get("details") or error.data.get("message") if isinstance(error.data, dict) else error.data
        more = details if isinstance(details, str) else json.dumps(error.data) if error.data else ""
        emit(error=f"{error}: {more}" if more not in str(error) else str(error), code=error.code)
    except (ConnectionError, asyncio.CancelledError):
        sys.exit(1)  # the runner quotes what the agent wrote to stderr


if __name__ == "__main__":
    main()
