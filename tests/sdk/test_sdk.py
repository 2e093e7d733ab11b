"""The SDK on the real agent programs."""

import ast
import asyncio
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest

from relay_cli.errors import RelayError
from relay_cli.sdk import (
    AgentError,
    builtin,
    collect_final_output,
    create_agent,
    create_orchestrator,
    set_max_agents,
    subagent,
)
from tests.rig import wire
from tests.rig.agents import OVER_ACP, contract
from tests.rig.model import Call, Fail, Say, Shell
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent


@pytest.fixture(autouse=True)
def signed_in(world):
    world.model.without_tools = True
    world.relay("--version")  # so that the process which commands fork from does not start with this environment
    with mock.patch.dict(os.environ, world.env, clear=True):
        yield
    set_max_agents(8)


def use(request, name, **arguments):
    found = [tool for tool in request.tools if tool.endswith(name)]
    assert found, request.tools
    return Call(found[0], arguments)


def events_of(stream):
    async def collect():
        return [event async for event in stream]

    return asyncio.run(collect())


async def population(city: str, year: int = 2000) -> dict[str, int]:
    """Look up a city."""
    return {city: {"Oslo": year}[city]}


@contract("program", acp=True)
def test_agent_has_its_tools_and_no_shell(world, program):
    def script(first):
        if program == "qwen":  # which offers a tool only once it has been searched for
            first = yield Call("tool_search", {"query": "select:mcp__relay__population,mcp__relay__calculator"})
        assert "Be exact." in first.text and "Look up a city." in str(first.body)
        own = {"Bash", "bash", "exec_command", "Write", "edit", "Read", "view"} & set(first.tools)
        assert program in OVER_ACP or not own, first.tools
        assert not [tool for tool in first.tools if tool.endswith("spawn_agent")]
        assert "2024" in (yield use(first, "population", city="Oslo", year=2024)).last
        assert "KeyError" in (yield use(first, "population", city="Atlantis")).last
        assert "year" in (yield use(first, "population", city="Oslo", year="soon")).last
        assert "42" in (yield use(first, "calculator", expression="6 * 7")).last
        yield Say("Forty-two.")

    world.model.play(script)
    events = events_of(create_agent(program, "Be exact.", [population, builtin.calculator]).run("Go"))
    events = [event for event in events if event.get("name") != "tool_search"]
    assert [event["type"] for event in events[:2] + events[-2:]] == ["tool_call", "tool_result", "token", "done"]
    assert (events[1]["name"], events[1]["result"], events[3]["is_error"]) == ("population", '{"Oslo":2024}', True)
    counted = None if program in OVER_ACP else world.model.input_tokens
    assert (events[-1]["output"], events[-1]["usage"]["input_tokens"]) == ("Forty-two.", counted)


def test_claude_writer_calls_a_codex_researcher_that_calls_python(world):
    def script(first):
        if first.agent == "codex":
            found = yield use(first, "population", city="Oslo")
            return Say(f"Found {'2000' in found.last}")
        assert re.search(r"- research: Finds facts\s+Write well\.", first.text)
        yield Say((yield use(first, "research", task="Oslo?")).last)

    world.model.play(script)
    set_max_agents(1)
    team = {"research": {"agent": create_agent("codex", tools=[population]), "description": "Finds facts"}}
    writer = create_orchestrator("claude", agents=team, system="Write well.")
    assert "Found True" in asyncio.run(collect_final_output(writer.run("Go", workflow_id="essay")))
    tree = world.json("runs", "essay")
    root, child = tree["runs"]
    assert [(run["agent"], run["workflow_id"]) for run in (root, child)] == [("claude", "essay"), ("codex", "essay")]
    assert (root["parent_run_id"], child["parent_run_id"]) == (None, root["run_id"])
    assert tree["cost"] == {
        "runCount": 2,
        "inputTokens": world.model.input_tokens,
        "outputTokens": world.model.output_tokens,
    }
    assert "└ research" in world.relay("runs", "essay").stdout and len(world.json("runs")) == 1


def test_recursion_stops_at_its_depth(world):
    world.model.script = lambda request: Say(request.last) if request.results else use(request, "again", task="More")
    agent = create_agent("claude-sonnet-4-6")
    agent.tools.append(subagent("again", "Itself", agent, max_depth=1))
    assert "max_depth" in asyncio.run(collect_final_output(agent.run("Go")))
    assert world.json("runs")[0]["run_count"] == 2 and world.model.requests[0].body["model"] == "claude-sonnet-4-6"


@pytest.mark.parametrize("how", ["cancelled", "abandoned"])
def test_leaving_a_stream_ends_its_process(world, how):
    world.model.script = lambda request: Shell("touch began; sleep 600")
    began = threading.Event()

    async def first_event():
        async for _ in create_agent(workspace=world.repo).run("Go"):
            await asyncio.to_thread(wait_until, lambda: (world.repo / "began").exists())
            began.set()
            if how == "abandoned":
                return

    async def main():
        task = asyncio.create_task(first_event())
        await asyncio.to_thread(began.wait, 60)
        task.cancel()
        await asyncio.to_thread(wait_until, lambda: not world.processes())

    asyncio.run(main())
    assert world.json("runs")[0]["status"] == "interrupted"


def test_a_busy_service_is_outlasted_with_no_tool_called_twice_and_a_limit_is_an_error(world, caplog):
    def script(request):
        if not request.results:
            return use(request, "population", city="Oslo")
        return Say("Found.") if "interrupted you" in request.last else wire.overloaded("codex")

    world.model.script = script
    agent = create_agent("codex", tools=[population])
    events = events_of(agent.run("Go", workflow_id="busy"))
    assert [event["type"] for event in events] == ["tool_call", "tool_result", "token", "done"]
    assert events[-1]["usage"]["input_tokens"] == world.model.input_tokens and "passing fault" in caplog.text
    assert [run["status"] for run in world.json("runs", "busy")["runs"]] == ["failed", "ok"]

    world.model.script = lambda request: wire.usage_limit("codex", 4e9)
    with pytest.raises(AgentError, match="stopped by Codex CLI's limit"):
        events_of(agent.run("Go"))


def test_failures_and_mistakes(world):
    world.model.script = lambda request: Fail(401)
    with pytest.raises(AgentError, match="Claude Code failed"):
        events_of(create_agent().run("Go"))
    for options, message in (({"model": "llama"}, "no agent is known"), ({"tools": [lambda: 1]}, "cannot name a tool")):
        with pytest.raises(RelayError, match=message):
            create_agent(**options)
    assert (create_agent("gpt-4o").program, create_agent("copilot:gpt-4o").program) == ("codex", "copilot")
    subprocess.run([sys.executable, "-c", "import sys, relay_cli.sdk; assert 'mcp' not in sys.modules"], check=True)


def test_recipes_in_the_manual(world):
    manual = (Path(__file__).parents[2] / "docs" / "sdk.md").read_text()
    recipes = dict(re.findall(r"```python\n# (.*?)\n(.*?)```", manual, re.DOTALL))
    world.model.script = lambda request: Say("Short" if "try 2" in request.last else f"<{request.last}>")
    names = {"input": lambda prompt: "y"}
    exec(recipes.pop("shared"), names)
    results = {}
    for name, code in recipes.items():
        asyncio.run(eval(compile(code, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
        results[name] = names["result"]
    assert results == {
        "fan-out": ["<Review for safety>", "<Review for speed>"],
        "bounded retry": {"tries": 2, "slogan": "Short"},
        "map-reduce": "<Combine: <Summarise one> | <Summarise two>>",
        "classify and route": ["classify", "bug"],
        "debate": "<Judge: <Argue for tabs> / <Rebut: <Argue for tabs>>>",
        "a person's approval": "<Announce the outage>",
    }
    assert [run["run_count"] for run in world.json("runs") if run["kind"] == "graph"] == [4, 4, 3, 5, 5]


@pytest.mark.parametrize(("model", "pieces"), [("claude", True), ("copilot", True), ("codex", False)])
def test_stream_gives_each_word_once_and_in_pieces_where_the_program_can(world, model, pieces):
    async def tokens():
        return [event["text"] async for event in create_agent(model, stream=True).run("Go") if event["type"] == "token"]

    world.model.script = lambda request: Say("One two three")
    said = asyncio.run(tokens())
    assert "".join(said) == "One two three" and (len(said) > 1) == pieces
