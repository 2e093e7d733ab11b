"""`define_flow`: check a flow's steps, and put them in order. No I/O."""

import graphlib
import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from relay_cli.errors import RelayError
from relay_cli.flows.kinds import KINDS, FlowStep, Loop, Parallel
from relay_cli.flows.step import Spec
from relay_cli.runs.outlines import Edge, Node, RunOutline
from relay_cli.store import records
from relay_cli.text import suggestion


@dataclass
class Scope:
    """A flow's own steps, or a loop's body."""

    steps: dict[str, FlowStep]
    order: list[str] = field(default_factory=list)  # every step after all that it waits for
    routers: dict[str, list[str]] = field(default_factory=dict)  # who can send the run to each step
    fans: dict[str, str] = field(default_factory=dict)  # each branch's parallel step
    implied: dict[str, list[str]] = field(default_factory=dict)  # what each waits for only to read its handoff
    bodies: dict[str, "Scope"] = field(default_factory=dict)

    def before(self, name: str) -> list[str]:
        """Return the steps that directly lead to one."""
        step = self.steps[name]
        fan = self.fans.get(name)
        inherited = self.steps[fan].depends_on + self.routers[fan] if fan else []
        branches = step.branches if isinstance(step, Parallel) else []
        return [*(other for other in step.depends_on if other != fan), *self.routers[name], *inherited, *branches]

    def follows(self, name: str, earlier: str) -> bool:
        seen, edge = {name}, [name]
        while edge:
            found = set(self.before(edge.pop())) - seen
            if earlier in found:
                return True
            seen |= found
            edge += found
        return False

    def everything(self) -> Iterator[FlowStep]:
        for name in self.order:
            yield self.steps[name]
            yield from self.bodies[name].everything() if name in self.bodies else ()


@dataclass
class Flow:
    name: str
    version: str
    scope: Scope
    input: type[BaseModel] | None = None
    description: str = ""
    file: Path = field(default_factory=Path)  # set when it is loaded

    def outline(self) -> RunOutline:
        return _outline(self.scope, "")


def define_flow(
    *,
    name: str,
    steps: Mapping[str, Spec],
    version: str = "1",
    input: type[BaseModel] | None = None,
    description: str = "",
) -> Flow:
    if input is not None and not (isinstance(input, type) and issubclass(input, BaseModel)):
        raise RelayError("input must be a pydantic model")
    scope = _scope(steps, None)
    _check_case("handoff", ((step, step.writes()) for step in scope.everything()))
    _check_case("artifact", ((step, step.artifact()) for step in scope.everything()))
    known = {handoff for step in scope.everything() if (handoff := step.writes())}
    for step in scope.everything():
        for handoff in step.reads():
            _require(step, "handoff", handoff, known)
    return Flow(str(name), str(version), scope, input, description)


def _scope(specs: Mapping[str, Spec], loop: Loop | None) -> Scope:
    if not specs:
        raise RelayError("the flow has no steps")
    scope = Scope({name: _step(name, spec, loop) for name, spec in specs.items()}, routers={name: [] for name in specs})
    _check_case("step", ((step, step.id) for step in scope.steps.values()))
    for name, step in scope.steps.items():
        branches = step.branches if isinstance(step, Parallel) else []
        for other in (*step.depends_on, *step.routes().values(), *branches):
            _require(step, "step", other, scope.steps)
        for target in set(step.routes().values()):
            scope.routers[target].append(name)
        for branch in branches:
            if scope.fans.setdefault(branch, name) != name or isinstance(scope.steps[branch], Parallel):
                raise RelayError(f"step {name}: {branch} is a parallel step, or a branch of another")
        if isinstance(step, Loop):
            scope.bodies[name] = _scope(step.body, step)
    if loop:
        _check_loop(scope, loop)
    else:
        _follow_handoffs(scope)
    scope.order = _in_order(scope, loop.start if loop else None)
    return scope


def _step(name: str, spec: Spec, loop: Loop | None) -> FlowStep:
    if not isinstance(spec, Spec):
        raise RelayError(f"step {name}: expected step.prompt(...), step.script(...) or the like")
    if loop and spec.kind in ("loop", "parallel"):
        raise RelayError(f"step {name}: the body of the loop {loop.id} cannot hold a {spec.kind} step")
    given = {key: value for key, value in spec.options.items() if value is not None}
    return records.validate(KINDS[spec.kind], {**given, "id": name}, f"step {name}")


def _check_case(kind: str, names: Iterable[tuple[FlowStep, str | None]]) -> None:
    """Refuse two names that differ only in case. Each names a file, and on macOS the two would be one."""
    seen: dict[str, str] = {}
    for step, name in names:
        if name and (other := seen.setdefault(name.casefold(), name)) != name:
            raise RelayError(f"step {step.id}: the {kind} names {other} and {name} differ only in case")


def _check_loop(scope: Scope, loop: Loop) -> None:
    roots = [name for name in scope.steps if not scope.before(name)]
    if loop.start:
        _require(loop, "step", loop.start, scope.steps)
        if loop.start not in roots:
            raise RelayError(f"step {loop.id}: start: {loop.start} waits for another step of the body")
    elif len(roots) > 1:
        raise RelayError(f"step {loop.id}: its body has several roots ({', '.join(roots)}), so it needs start")
    written = {step.writes(): name for name, step in scope.steps.items() if step.writes()}
    source = loop.until.parts[0]
    if source not in written and source in written.values():  # the step's name, for its handoff's
        loop.until.path = scope.steps[source].writes() or source
    _require(loop, "handoff", loop.until.parts[0], [name for name in written if name])


def _follow_handoffs(scope: Scope) -> None:
    """Make each step that reads a handoff depend on the steps that write it."""
    within = {
        name: [step, *scope.bodies[name].everything()] if name in scope.bodies else [step]
        for name, step in scope.steps.items()
    }
    writers: dict[str, list[str]] = {}
    for name, steps in within.items():
        for handoff in filter(None, (step.writes() for step in steps)):
            writers.setdefault(handoff, []).append(name)
    for name, steps in within.items():
        for handoff in (handoff for step in steps for handoff in step.reads()):
            sources = writers.get(handoff, [])
            is_own_round = name in sources and name in scope.bodies
            if not is_own_round and not any(scope.follows(name, source) for source in sources):
                if name in sources:  # it revises the handoff, so it reads what those before it wrote
                    sources = sources[: sources.index(name)] or sources
                scope.steps[name].depends_on += sources
                scope.implied.setdefault(name, []).extend(sources)


def _in_order(scope: Scope, first: str | None) -> list[str]:
    """Return the steps in the order that they run.

    That is as declared, where nothing says otherwise. A parallel step runs its branches, so it stands for them.
    """
    waits: dict[str, set[str]] = {name: set() for name in scope.steps}
    for name in scope.steps:
        fan = scope.fans.get(name)
        for other in scope.before(name):
            other_fan = scope.fans.get(other)
            is_inside = other_fan is not None and other_fan in (fan, name)
            waits[name].add(other if is_inside else other_fan or other)
    place = {name: -1 if name == first else number for number, name in enumerate(scope.steps)}
    sorter, ready, order = graphlib.TopologicalSorter(waits), list[tuple[int, str]](), []
    try:
        sorter.prepare()
    except graphlib.CycleError as cycle:
        raise RelayError(f"step {cycle.args[1][0]}: it is in a cycle: {' → '.join(cycle.args[1])}") from None
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (place[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order


def _require(step: FlowStep, kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        hint = suggestion(name, sorted(known)[:30]) if known else "there is none"
        raise RelayError(f"step {step.id}: unknown {kind} {name}: {hint}")


def _outline(scope: Scope, prefix: str) -> RunOutline:
    outline = RunOutline()

    def link(source: str, target: str, label: str = "") -> None:
        outline.edges.append(Edge(source=prefix + source, target=prefix + target, label=label))

    for name in scope.order:
        step = scope.steps[name]
        outline.nodes.append(Node(id=prefix + name, kind=step.kind))
        for other in step.depends_on:
            if other not in scope.routers[name] and other != scope.fans.get(name):
                link(other, name)
        for label, target in step.routes().items():
            link(name, target, label)
        for branch in step.branches if isinstance(step, Parallel) else ():
            link(name, branch, "at once")
        if body := scope.bodies.get(name):
            inner = _outline(body, f"{name}.")
            outline.nodes += inner.nodes
            outline.edges += inner.edges
            link(name, f"{name}.{body.order[0]}", "each round")
    return outline
