"""Tell which ask steps are approval gates, at which "no" ends the run. No I/O."""

from relay_cli.flows.definition import Flow, Scope
from relay_cli.flows.kinds import Ask, CommandStep, FlowQuestion, Loop, Step


def stops_at_no(flow: Flow, step: Ask, questions: list[FlowQuestion]) -> bool:
    """A lone confirm is a gate, unless the flow does something with its answer, or has nothing after it."""
    if step.on_no or [question.kind for question in questions] != ["confirm"]:
        return step.on_no == "stop"
    is_read = step.artifact() or any(_reads(other, step.writes()) for other in flow.scope.everything())
    return not is_read and _has_more(flow.scope, step)


def _reads(step: Step, handoff: str) -> bool:
    if isinstance(step, Loop):
        return step.until.parts[0] == handoff
    return handoff in step.reads() or (isinstance(step, CommandStep) and f"handoffs/{handoff}.json" in str(step.run))


def _has_more(scope: Scope, step: Ask) -> bool:
    """Whether anything may run after the step. Another arm of a branch does not."""
    if scope.steps.get(step.id) is not step:
        return True  # it is in a loop, which may go round again

    def is_in_an_arm(name: str) -> bool:
        return bool(scope.routers[name]) or any(map(is_in_an_arm, scope.steps[name].depends_on))

    later = scope.order[scope.order.index(step.id) + 1 :]
    return any(scope.follows(name, step.id) or not is_in_an_arm(name) for name in later)
