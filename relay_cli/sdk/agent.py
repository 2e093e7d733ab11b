"""An agent: one of the user's programs, run headless, as a stream of events."""

import asyncio
import logging
import os
import re
import tempfile
import weakref
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from relay_cli import agents
from relay_cli.agents import protocol
from relay_cli.errors import RelayError
from relay_cli.runs import jobs, runner, usage
from relay_cli.sdk import lineage
from relay_cli.sdk.lineage import Lineage
from relay_cli.sdk.tools import Tool
from relay_cli.sessions import launches
from relay_cli.store import paths

Event = dict[str, Any]
Emit = Callable[[Event], None]

_log = logging.getLogger("relay_cli.sdk")
_max_agents = 8
_slots: "weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[int, int], asyncio.Semaphore]]"
_slots = weakref.WeakKeyDictionary()


class AgentError(RelayError):
    """The agent's program failed."""


@dataclass
class Agent:
    program: str
    model: str | None = None
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    workspace: Path | None = None
    name: str | None = None  # in the run log
    timeout: float | None = None
    stream: bool = False  # token events are pieces of a message, where the program offers them

    async def run(
        self, prompt: str, workflow_id: str | None = None, stream: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Run a prompt, and yield events as the agent works.

        Their types are token, tool_call and tool_result, and last done. Cancelling or leaving it ends the process.
        """
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        # In a task of its own, since a generator's clean-up can be run from any task, or by the collector.
        work = asyncio.create_task(
            _run(
                replace(self, stream=self.stream or stream),
                prompt,
                lineage.current.get().within(workflow_id),
                events.put_nowait,
            )
        )
        work.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            yield work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)


def create_agent(
    model: str = "claude",
    system: str = "",
    tools: Iterable[Tool | Callable[..., Any]] = (),
    workspace: str | os.PathLike[str] | None = None,
    name: str | None = None,
    timeout: float | None = None,
    stream: bool = False,
) -> Agent:
    """Make an agent that runs on one of the user's agent programs.

    It has only `tools`, unless `workspace` makes it a coding agent in that folder. `timeout` is in seconds.
    """
    program, _, chosen = model.partition(":")
    if program not in agents.known():
        patterns = {name: agents.get(name).model_pattern for name in agents.NAMES}
        program, chosen = (
            next((name for name, start in patterns.items() if start and re.match(start, model)), ""),
            model,
        )
    if not program:
        *others, last = (f"{name}:MODEL" for name in agents.NAMES)
        raise RelayError(f"no agent is known for the model {model!r}: write {', '.join(others)} or {last}")
    wrapped = [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]
    names = [tool.name for tool in wrapped]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise RelayError(f"two tools are named {repeated}")
    folder = None if workspace is None else Path(workspace).expanduser().resolve()
    if folder and not folder.is_dir():
        raise RelayError(f"the workspace {folder} is not a folder")
    return Agent(program, chosen or None, system or "", wrapped, folder, name, timeout, stream)


async def collect_final_output(stream: AsyncIterable[Event]) -> str:
    return "".join([event["output"] async for event in stream if event["type"] == "done"])


def set_max_agents(count: int) -> None:
    """Cap the agent processes that run at once, at each depth of nesting. The default is 8."""
    global _max_agents
    if count < 1:
        raise RelayError("the cap on agents must be at least 1")
    _max_agents = count


@dataclass(kw_only=True)
class _SdkJob(jobs.AgentJob):
    prepared: protocol.Launch
    forward: Callable[[protocol.Event], None]

    def model_of(self, agent: protocol.AgentAdapter) -> str | None:
        return self.prepared.model

    def launch(self) -> protocol.Launch:
        return self.prepared

    def on_event(self, event: protocol.Event) -> None:
        self.forward(event)


async def _run(agent: Agent, prompt: str, parent: Lineage, emit: Emit) -> Event:
    if not prompt.strip():
        raise RelayError("the prompt is empty")
    program = agents.require(agent.program)

    async def call_tool(tool: Tool, arguments: dict[str, Any]) -> tuple[str, bool]:
        return await _call(Lineage(job.workflow_id, job.run_id, parent.depth + 1), emit, tool, arguments)

    # A parent waits on its children while it holds a slot, so each depth has slots of its own.
    slots = _slots.setdefault(asyncio.get_running_loop(), {})
    async with slots.setdefault((parent.depth, _max_agents), asyncio.Semaphore(_max_agents)), AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="relay-")))
        launch = _launch(agent, program, prompt, scratch)
        if agent.tools:
            serving = await asyncio.to_thread(import_module, "relay_cli.sdk.serving")  # `mcp` takes a second to import
            command = await stack.enter_async_context(serving.served(agent.tools, call_tool, scratch))
            launch = replace(launch, served=protocol.Served(command, [tool.name for tool in agent.tools]))
        job = _SdkJob(
            prepared=launch,
            forward=_forward_events(agent, emit),
            first=program,
            report=_log.warning,
            timeout=agent.timeout,
            timeout_covers_waits=True,
            name=agent.name,
            parent_run_id=parent.run_id,
        )
        job.workflow_id = parent.workflow_id or job.run_id
        try:
            outcome = await _in_thread(job)
        except (jobs.LimitReached, jobs.RunFailed) as error:
            raise AgentError(f"{program.title} failed: {error.message}") from None
    spent = usage.total(job.outcomes)._asdict()
    if not outcome.usage_reported:
        spent |= {"input_tokens": None, "output_tokens": None}
    ids = {"run_id": job.run_id, "workflow_id": job.workflow_id, "parent_run_id": parent.run_id}
    return {"type": "done", "output": outcome.output, "usage": spent, **ids}


def _launch(agent: Agent, program: protocol.AgentAdapter, prompt: str, scratch: Path) -> protocol.Launch:
    if agent.workspace:
        launch = launches.unattended(program, agent.workspace, prompt, scratch, {})
    else:  # with no tool of its own it needs no guard, and it starts in an empty folder
        empty = paths.make_dir(paths.sdk_folder())
        launch = protocol.Launch(empty, prompt, program.modes[1], scratch, env={"RELAY_SESSION": ""}, tools=())
    return replace(launch, context=agent.system, model=agent.model, stream=agent.stream)


async def _in_thread(job: jobs.AgentJob) -> runner.RunOutcome:
    """Run an agent in a thread of its own.

    Parents that filled the shared pool would wait on their children for ever.
    """
    pool = ThreadPoolExecutor(1)

    def guarded() -> runner.RunOutcome | None:
        try:
            return job.run()
        except KeyboardInterrupt:  # how the runner says that it was cancelled; it would stop the event loop
            return None

    finished = asyncio.get_running_loop().run_in_executor(pool, guarded)
    try:
        outcome = await asyncio.shield(finished)
        assert outcome
        return outcome
    finally:
        job.cancelled.set()
        pool.shutdown(wait=False)
        while not finished.done():  # a closing loop cancels again, and the run has yet to record how it ended
            with suppress(asyncio.CancelledError):
                await asyncio.wait([finished])


async def _call(own: Lineage, emit: Emit, tool: Tool, arguments: dict[str, Any]) -> tuple[str, bool]:
    call = {"name": tool.name, "id": os.urandom(6).hex()}
    emit({"type": "tool_call", **call, "arguments": arguments})
    lineage.current.set(own)
    text, failed = await tool.call(arguments)
    emit({"type": "tool_result", **call, "result": text, "is_error": failed})
    return text, failed


def _forward_events(agent: Agent, emit: Emit) -> Callable[[protocol.Event], None]:
    """Pass on the program's words and its own tools' calls. Those of Python tools are told where they run."""
    loop, own_calls = asyncio.get_running_loop(), dict[str, str]()
    was_streamed = False
    names = {tool.name for tool in agent.tools}
    ours = names | protocol.served_names(names)

    def on_event(event: protocol.Event) -> None:
        nonlocal was_streamed
        told: Event = {"type": event.kind, "id": event.call_id}
        if event.kind in ("text", "text_delta"):
            is_repeat, was_streamed = was_streamed and event.kind == "text", event.kind == "text_delta"
            if is_repeat:
                return
            told = {"type": "token", "text": event.text}
        elif event.kind == "tool_call" and event.tool not in ours:
            own_calls[event.call_id] = event.tool
            told |= {"name": event.tool, "arguments": {"input": event.text}}
        elif event.call_id in own_calls:
            told |= {"name": own_calls[event.call_id], "result": event.text, "is_error": None}
        else:
            return
        loop.call_soon_threadsafe(emit, told)

    return on_event
