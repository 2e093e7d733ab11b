"""Move a project through its phases."""

from contextlib import suppress

from relay_cli.config import workflows
from relay_cli.config.workflows import FINISHED
from relay_cli.errors import RelayError
from relay_cli.git import worktrees
from relay_cli.projects import questions, settings, workspace
from relay_cli.projects.records import Project, State, Waiver
from relay_cli.sessions import registry
from relay_cli.store.clock import stamp
from relay_cli.text import Progress
from relay_cli.workflow import gates, review_file

EVIDENCED = ("review", "validate")
_WRITING = ("implement", "simplify")


def start_next(project: Project) -> str | None:
    """Begin the first unfinished phase, after reopening what an edit has outdated. None when all are done."""
    questions.stop_if_waiting(project)
    reopen_lapsed(project)
    if phase := project.state().phase:
        start(project, phase)
    return phase


def reopen_lapsed(project: Project) -> None:
    if outdated := lapsed(project, project.state()):
        with project.edit() as state:
            for name in outdated:
                state.of(name).status = "pending"
    for name, why in outdated.items():
        project.log("reopened", f"{name} reopened: {why}", phase=name)


def start(project: Project, phase: str) -> None:
    with project.edit() as state:
        entry = state.of(phase)
        if entry.status == "in-progress":
            return
        entry.status, entry.started, entry.finished = "in-progress", stamp(), None
        entry.starts += 1
    project.log("started", f"{phase} started", phase=phase)


def lapsed(project: Project, state: State) -> dict[str, str]:
    """The finished phases whose evidence is not about the present change, each with the reason."""
    evidence = state.evidence
    if not (evidence.review or evidence.validated or evidence.waivers) or not worktrees.is_whole(project.worktree):
        return {}
    present = workspace.change(project)
    done = [name for name in state.order if state.of(name).status == "done"]
    outdated = {name: why for name in done if name in EVIDENCED and (why := gates.lapse(project, state, name, present))}
    if "open-pr" in done and state.published and (outdated or state.published.head != present.head):
        outdated["open-pr"] = "the branch changed after it was published"
    return outdated


def recheck(project: Project, report: Progress) -> bool:
    """For a finished project that has only been moved: run its checks, and reopen phases only if they fail.

    False where there is more to it, and the phases must be walked.
    """
    state = project.state()
    if state.phase or "validate" in _pauses(project) or "review" in (outdated := lapsed(project, state)):
        return False
    if "validate" in outdated:
        try:
            try_gate(project, "validate", report)
        except RelayError:
            reopen_lapsed(project)
            raise
    return True


def try_gate(project: Project, phase: str, report: Progress) -> None:
    """Raise unless the phase could be finished now."""
    check_turn(project, phase)
    if phase != "clarify":  # whose gate speaks for itself about questions
        questions.stop_if_waiting(project)
    if gate := gates.GATES.get(phase):
        gate(project, report)


def finish(project: Project, phase: str, report: Progress, agent: str | None = None) -> None:
    """Record a phase as done if its gate holds. `agent` did the work, when that is not the project's own."""
    state = project.state()
    workflows.check_phase(phase, state.order)
    waived = phase in EVIDENCED and gates.waiver(project, state, phase, gates.clean(project))
    if waived:
        check_turn(project, phase)
    elif not (phase == "open-pr" and state.of(phase).status == "done"):
        try_gate(project, phase, report)
    record_done(project, phase, agent)


def waive(project: Project, phase: str, reason: str) -> None:
    """A person's word in place of a gate. The pull request shows it."""
    if not reason.strip():
        raise RelayError("a waiver needs a reason", f'relay phase done {phase} --override "REASON"')
    if phase == "open-pr":
        raise RelayError("open-pr has no gate of its own: waive review or validate", "relay pr open")
    check_turn(project, phase)
    present = gates.clean(project) if phase in EVIDENCED else workspace.change(project)
    settled = {"review": "rounds", "validate": "base", "clarify": "ask"}.get(phase)
    _record_findings(project)
    with project.edit() as state:
        given = Waiver(phase=phase, reason=reason.strip(), change=workspace.remember(present), time=stamp())
        given.requirements = review_file.requirements_hash(project)
        same = (phase, given.reason, present.tree)
        state.evidence.waivers = [w for w in state.evidence.waivers if (w.phase, w.reason, w.change.tree) != same]
        state.evidence.waivers.append(given)
        for question in state.open_questions:
            if question.kind == settled:
                questions.close(project, question, f"Waived: {given.reason}")
        if phase == "review":
            state.evidence.failed_rounds.clear()
            state.evidence.unsettled.clear()
    project.log("waived", f"{phase} waived: {given.reason}", phase=phase)
    record_done(project, phase)


def reopen(project: Project, phase: str, why: str | None = None) -> None:
    """Go back to a phase; those after it are due again. Rework after a review is too small to simplify afresh."""
    workflows.check_phase(phase, project.state().order)
    _record_findings(project)
    with project.edit() as state:
        is_rework = phase == "implement" and state.phase in (*EVIDENCED, "open-pr", None)
        for name in state.order[state.order.index(phase) :]:
            if not (is_rework and name == "simplify"):
                state.of(name).status = "pending"
        state.rework = why
    project.log("reopened", f"{phase} reopened", phase=phase)


def check_turn(project: Project, phase: str) -> None:
    state = project.state()
    workflows.check_phase(phase, state.order)
    for earlier in state.order[: state.order.index(phase)]:
        if state.of(earlier).status not in FINISHED:
            raise RelayError(f"{earlier} comes before {phase}, and is not done", "relay phase next")


def record_done(project: Project, phase: str, agent: str | None = None) -> None:
    pauses = _pauses(project)
    with project.edit() as state:
        entry = state.of(phase)
        if entry.status == "done":
            return
        entry.status, entry.finished = "done", stamp()
        if phase in _WRITING:
            state.rework = None
            if author := agent or launched_agent(project):
                credit(state, author)
        if phase in pauses and state.phase:
            document = workflows.PHASES.get(phase, workflows.Phase()).writes
            look = project.dir / document[-1] if document else project.worktree
            questions.add(state, f"{phase} is done: see {look}. Go ahead?", "pause").phase = phase
    project.log("done", f"{phase} done", phase=phase)
    with project.edit_manifest():
        pass  # which stamps `updated`


def _pauses(project: Project) -> set[str]:
    return {*project.manifest.pause_after, *settings.of(project).config.pause_after}


def launched_agent(project: Project) -> str | None:
    """The agent that Relay last launched on the project, if it ever did."""
    session = registry.read(project.slug)
    return session.agent if session else None


def credit(state: State, agent: str) -> None:
    if agent not in state.evidence.authors:
        state.evidence.authors.append(agent)


def _record_findings(project: Project) -> None:
    with suppress(RelayError):  # with no valid review there is nothing to remember
        review_file.record_findings(project, review_file.read(project))
