"""Which steps run, given how the earlier ones ended. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from relay_cli.flows.definition import Scope
from relay_cli.flows.kinds import ABORT, CONTINUE, Branch, CommandStep, FlowStep, Parallel


@dataclass(frozen=True)
class Ending:
    status: Literal["succeeded", "failed", "skipped"]
    then: str = CONTINUE  # abort, continue, or the step that the run goes to
    stamp: str = ""  # differs for each real execution, so that a rerun outdates what follows
    error: str | None = None
    cut_off: frozenset[str] = frozenset()  # for a skipped step: where the failures above it jumped to

    @property
    def passes(self) -> bool:
        """Return whether what depends on it may run."""
        return self.status == "succeeded" or (self.status == "failed" and self.then == CONTINUE)


def ending(step: FlowStep, stamp: str, error: str | None, code: int | None = None) -> Ending:
    """Return how a step ended. `code` is a command's exit code, if it had one."""
    route = (
        step.on_exit.get(str(code), step.on_exit.get("default"))
        if isinstance(step, CommandStep) and code is not None
        else None
    )
    if route is None or (code == 0 and error):
        return Ending("failed", step.on_fail, stamp, error) if error else Ending("succeeded", CONTINUE, stamp)
    if code == 0 and route == ABORT and "0" not in getattr(step, "on_exit", ()):
        return Ending("succeeded", CONTINUE, stamp)  # a default of abort is about failures
    if route == ABORT:
        return Ending("failed", ABORT, stamp, error or "exit code 0 is routed to abort")
    return (
        Ending("failed", route, stamp, error)
        if error and not isinstance(step, Branch)
        else Ending("succeeded", route, stamp)
    )


def skipped(scope: Scope, name: str, ended: Mapping[str, Ending]) -> Ending | None:
    """Return the ending of a step that is not to run; None for one that is."""
    routers = scope.routers[name]
    if any(ended[router].then == name for router in routers if router in ended):
        return None
    needs = {other: ended[other] for other in scope.steps[name].depends_on if other != scope.fans.get(name)}
    jumps = {
        to
        for end in needs.values()
        for to in ([end.then] if end.status == "failed" and not end.passes else end.cut_off)
    }
    # A failure cuts off all that depends on it, except where that also follows the step that it jumped to.
    if cut_off := frozenset(to for to in jumps if to not in scope.steps or not scope.follows(name, to)):
        return Ending("skipped", cut_off=cut_off)
    live = [other for other, end in needs.items() if end.passes]
    if routers:  # it was not chosen, so it runs only as the join of an arm that was
        arms = [router for router in routers if not isinstance(scope.steps[router], Parallel)]
        runs = any(scope.follows(other, router) for other in live for router in arms)
    else:  # reading an earlier step's handoff does not make a join of a step in an arm
        stated = needs.keys() - scope.implied.get(name, ()) or needs.keys()
        runs = not needs or not stated.isdisjoint(live)
    return None if runs else Ending("skipped")
