"""The calculator, and graphs of plain functions."""

import asyncio

import pytest

from relay_cli.runs import log
from relay_cli.sdk import END, Graph, GraphError
from relay_cli.sdk.builtin import calculator


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("expression", "value"), [("2 + 3 * -4", -10), (" 7 / 2", 3.5), ("2**10 % 1000", 24), ("2**-1", 0.5)]
)
def test_arithmetic(expression, value):
    assert calculator(expression) == value


@pytest.mark.parametrize(
    "expression",
    ["9**9**9", "2**4000 * 2**4000", "1e308 * 10", "abs(1)", "'a' * 3", "(-1)**0.5", "1 +", "1" * 600, "1 << 9"],
)
def test_what_is_not_arithmetic_or_is_absurd(expression):
    with pytest.raises(ValueError, match=r"too l|only numbers|not a"):
        calculator(expression)


def test_graph_loops_logs_its_shape_and_keeps_nothing():
    async def add(state, ctx):
        return {"n": state["n"] + 1, "workflow": ctx.workflow_id}

    graph = Graph().step("last", lambda state, **options: None).step("add", add).start("add").edge("last", END)
    graph.conditional("add", lambda state: "add" if state["n"] < 2 else "last")
    first = {"n": 0}
    for _ in range(2):
        result = asyncio.run(graph.run(first))
        assert (result.path, result.state) == (["add", "add", "last"], {"n": 2, "workflow": result.workflow_id})
    assert [node.id for node in log.load(result.workflow_id).outline.nodes] == ["add", "last"]
    assert Graph().step("a", add).step("b", add).edge("a", "b").describe("mermaid").endswith("n0 --> n1")


@pytest.mark.parametrize(
    ("extend", "message"),
    [
        (lambda graph: graph.edge("a", "a"), r"max_steps \(30\)"),
        (lambda graph: graph.edge("a", "nowhere"), "unknown node 'nowhere' after a"),
        (lambda graph: graph.conditional("a", lambda state: None), "unknown node None after a"),
        (lambda graph: graph.start("b"), "unknown node 'b' as the start"),
        (lambda graph: graph.step("b", lambda state: state["x"]).start("b"), "b needs the field 'x'"),
        (lambda graph: graph.agent("b", None, input_from="x").start("b"), "b needs the field 'x'"),
        (lambda graph: graph.step("b", lambda state: 3).start("b"), "must return a dict"),
    ],
)
def test_graph_errors_name_the_node(extend, message):
    with pytest.raises(GraphError, match=message):
        asyncio.run(extend(Graph().step("a", lambda state: {})).run({}))
