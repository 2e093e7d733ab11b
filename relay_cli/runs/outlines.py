"""The shape of a flow or a graph, as the run log keeps it, and two ways to draw it."""

from typing import TypedDict

from pydantic import Field

from relay_cli.config.models import Record


class Node(Record):
    id: str
    kind: str


class Edge(Record):
    source: str
    target: str
    label: str = ""


class RunOutline(Record):
    nodes: list[Node] = Field(default_factory=list)
    edges: list[Edge] = Field(default_factory=list)

    def text(self) -> str:
        arrows: dict[str, list[str]] = {node.id: [] for node in self.nodes}
        for edge in self.edges:
            arrows[edge.source].append(f"  └─{f' {edge.label} ─' if edge.label else ''}▶ {edge.target}")
        return "\n".join(line for node in self.nodes for line in (f"{node.id} ({node.kind})", *arrows[node.id]))

    def mermaid(self) -> str:
        def quoted(words: str) -> str:
            return '"' + words.replace('"', "#quot;") + '"'

        names = {node.id: f"n{number}" for number, node in enumerate(self.nodes)}
        nodes = [f"  {names[node.id]}[{quoted(node.id)}]" for node in self.nodes]
        edges = [
            f"  {names[e.source]} -->{f'|{quoted(e.label)}|' if e.label else ''} {names[e.target]}" for e in self.edges
        ]
        return "\n".join(["flowchart TD", *nodes, *edges])


class NodeView(TypedDict):
    id: str
    kind: str


class EdgeView(TypedDict):
    source: str
    target: str
    label: str


class OutlineView(TypedDict):
    nodes: list[NodeView]
    edges: list[EdgeView]
