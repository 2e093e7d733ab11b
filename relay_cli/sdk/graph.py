"""A graph of functions and agents over one state. It keeps nothing between runs: flows are the durable kind."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Final, Literal, Self

from relay_cli.errors import RelayError
from relay_cli.runs import log
from relay_cli.runs.outlines import Edge, Node, RunOutline
from relay_cli.sdk import lineage
from relay_cli.sdk.agent import Agent, collect_final_output
from relay_cli.sdk.lineage import Lineage
from relay_cli.sdk.tools import invoke

END: Final = "__end__"
State = dict[str, Any]


class GraphError(RelayError):
    """The graph, or its state, is not as a node needs it."""


@dataclass(frozen=True)
class Context:
    workflow_id: str
    run_id: str


@dataclass(frozen=True)
class GraphResult:
    state: State
    path: list[str]
    workflow_id: str


@dataclass(frozen=True)
class _AgentNode:
    agent: Agent
    input_from: str | Callable[[State], str]
    output_to: str


class Graph:
    """A node with no edge leads to `END`."""

    def __init__(self, name: str = "graph") -> None:
        self._name, self._start = name, ""
        self._nodes: dict[str, Callable[..., Any] | _AgentNode] = {}
        self._next: dict[str, str | Callable[..., Any]] = {}

    def step(self, name: str, fn: Callable[..., Any]) -> Self:
        """Add a function, `fn(state)` or `fn(state, ctx)`, sync or async. What it returns is merged into the state."""
        return self._add(name, fn)

    def agent(
        self, name: str, agent: Agent, input_from: str | Callable[[State], str] = "input", output_to: str = "output"
    ) -> Self:
        """Add an agent. `input_from` is the state's field that holds the prompt, or a function that makes one."""
        return self._add(name, _AgentNode(agent, input_from, output_to))

    def edge(self, source: str, target: str) -> Self:
        return self._link(source, target)

    def conditional(self, source: str, fn: Callable[..., Any]) -> Self:
        """Choose the node after `source` as the graph runs: `fn(state)` returns its name, or `END`."""
        return self._link(source, fn)

    def start(self, name: str) -> Self:
        self._start = name
        return self

    def describe(self, format: Literal["text", "mermaid"] = "text") -> str:
        outline = self._outline()
        return outline.mermaid() if format == "mermaid" else outline.text()

    async def run(
        self, state: Mapping[str, Any] | None = None, max_steps: int = 30, workflow_id: str | None = None
    ) -> GraphResult:
        outline, parent = self._outline(), lineage.current.get().within(workflow_id)
        now, path, name = dict(state or {}), list[str](), self._start or next(iter(self._nodes))
        with log.span(self._name, "graph", parent.workflow_id, parent.run_id, outline=outline) as root:
            own = Lineage(root.workflow_id, root.run_id, parent.depth)
            while name != END:
                if len(path) >= max_steps:
                    raise GraphError(f"the graph did not end within max_steps ({max_steps}): … {' → '.join(path[-6:])}")
                path.append(name)
                now |= await self._visit(name, now, own)
                way = self._next.get(name, END)
                target = way if isinstance(way, str) else await _apply(way, name, now, own)
                name = self._known(target, f"after {name}")
        return GraphResult(now, path, root.workflow_id)

    async def _visit(self, name: str, state: State, root: Lineage) -> Mapping[str, Any]:
        node = self._nodes[name]
        if isinstance(node, _AgentNode):
            source = node.input_from
            prompt = await _apply(source if callable(source) else lambda state: state[source], name, state, root)
            token = lineage.current.set(root)
            try:
                return {node.output_to: await collect_final_output(replace(node.agent, name=name).run(str(prompt)))}
            finally:
                lineage.current.reset(token)
        with log.span(name, "step", root.workflow_id, root.run_id) as span:
            result = await _apply(node, name, state, replace(root, run_id=span.run_id))
            if not isinstance(result, Mapping | None):
                raise GraphError(f"the step {name} must return a dict or None, not {type(result).__name__}")
        return result or {}

    def _add(self, name: str, node: Callable[..., Any] | _AgentNode) -> Self:
        if name in self._nodes or name == END:
            raise GraphError(f"there is a node named {name} already")
        self._nodes[name] = node
        return self

    def _link(self, source: str, way: str | Callable[..., Any]) -> Self:
        if source in self._next:
            raise GraphError(f"{source} has an edge already; to choose between several, use conditional")
        self._next[source] = way
        return self

    def _known(self, name: object, where: str) -> str:
        if not isinstance(name, str) or (name != END and name not in self._nodes):
            raise GraphError(f"unknown node {name!r} {where}: the nodes are {', '.join(self._nodes)}")
        return name

    def _outline(self) -> RunOutline:
        """Return the graph's nodes and fixed edges. Where a conditional leads is known only as it runs."""
        if not self._nodes:
            raise GraphError("the graph has no nodes")
        first = self._known(self._start or next(iter(self._nodes)), "as the start")
        outline = RunOutline()
        for name in sorted(self._nodes, key=lambda name: name != first):
            kind = "agent" if isinstance(self._nodes[name], _AgentNode) else "step"
            outline.nodes.append(Node(id=name, kind=f"{kind}, conditional" if callable(self._next.get(name)) else kind))
        for source, way in self._next.items():
            self._known(source, "at the start of an edge")
            if isinstance(way, str) and self._known(way, f"after {source}") != END:
                outline.edges.append(Edge(source=source, target=way))
        return outline


class _Fields(State):
    """The state, which names the node when a field is missing."""

    node = ""

    def __missing__(self, key: str) -> Any:
        raise _MissingField(f"{self.node} needs the field {key!r}, and the state has: {', '.join(self) or 'nothing'}")


class _MissingField(GraphError, KeyError):
    """Still a `KeyError`, for a step that catches one."""


async def _apply(fn: Callable[..., Any], node: str, state: State, own: Lineage) -> Any:
    parameters = [each for each in inspect.signature(fn).parameters.values() if each.kind is not each.VAR_KEYWORD]
    fields = _Fields(state)
    fields.node = node
    wants_context = len(parameters) > 1 and (
        parameters[1].default is inspect.Parameter.empty or parameters[1].name == "ctx"
    )
    token = lineage.current.set(own)
    try:
        result = await invoke(fn, fields, *[Context(own.workflow_id or "", own.run_id or "")] * wants_context)
    finally:
        lineage.current.reset(token)
    state.update(fields)  # a step may also set fields in place
    return result
