"""Start, finish, waive and reopen a project's phases."""

from relay_cli.config.workflows import FINISHED
from relay_cli.errors import RelayError
from relay_cli.git import worktrees
from relay_cli.git.changes import Change
from relay_cli.projects import approvals, choices, questions, settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.sessions import registry
from relay_cli.store.clock import stamp
from relay_cli.text import Progress
from relay_cli.workflow import phases, waivers
from relay_cli.workflow.phase import Phase


def start_next(project: Project) -> Phase | None:
    """Begin the first unfinished phase, after reopening what an edit has outdated. None when all are done."""
    questions.stop_if_waiting(project)
    reopen_lapsed(project)
    if (name := project.state().phase) is None:
        return None
    start(project, phase := phases.get(project, name))
    return phase


def start(project: Project, phase: Phase) -> None:
    with project.edit() as state:
        entry = state.of(phase.name)
        if entry.status == "in-progress":
            return
        entry.status, entry.started, entry.finished = "in-progress", stamp(), None
        entry.starts += 1
    project.log("started", f"{phase.name} started", phase=phase.name)


def lapse(project: Project, state: State, phase: Phase, present: Change) -> str | None:
    """Say why a phase does not hold for the present change, unless it does or a waiver stands in for it."""
    return None if waivers.find(project, state, phase, present) else phase.lapse(project, state, present)


def lapsed(project: Project, state: State) -> dict[str, str]:
    """The finished phases whose evidence is not about the present change, each with the reason."""
    if not state.evidence.changes() or not worktrees.is_whole(project.worktree):
        return {}
    present = workspace.change(project)
    outdated: dict[str, str] = {}
    for phase in phases.of(project, state):
        if state.of(phase.name).status != "done":
            continue
        if why := lapse(project, state, phase, present):
            outdated[phase.name] = why
        elif phase.command and outdated and state.published:
            outdated[phase.name] = f"what was published rests on {next(iter(outdated))}"
    return outdated


def reopen_lapsed(project: Project) -> None:
    if outdated := lapsed(project, project.state()):
        with project.edit() as state:
            for name in outdated:
                state.of(name).status = "pending"
    for name, why in outdated.items():
        project.log("reopened", f"{name} reopened: {why}", phase=name)


def recheck(project: Project, report: Progress) -> bool:
    """Try again the gates that a rebase has outdated in a finished project, and reopen phases only if one fails.

    False where there is more to it, and the phases must be walked.
    """
    state = project.state()
    if state.phase:
        return False
    outdated = lapsed(project, state)
    due = [phase for phase in phases.of(project, state) if phase.evidence and phase.name in outdated]
    if any(phase.evidence == "change" or phase.name in _pauses(project) for phase in due):
        return False
    try:
        for phase in due:
            try_gate(project, phase, report)
    except RelayError:
        reopen_lapsed(project)
        raise
    return True


def try_gate(project: Project, phase: Phase, report: Progress) -> None:
    """Raise unless the phase could be finished now."""
    check_turn(project, phase)
    if phase.settles != "ask":  # such a gate speaks for itself about questions
        questions.stop_if_waiting(project)
    phase.gate(project, report)


def finish(project: Project, phase: Phase, report: Progress, agent: str | None = None) -> None:
    """Record a phase as done if its gate holds. `agent` did the work, when that is not the project's own."""
    state = project.state()
    if phase.command and state.of(phase.name).status != "done":
        check_turn(project, phase)
        raise RelayError(f"{phase.name} is finished by a command of its own", phase.command)
    if phase.evidence and waivers.find(project, state, phase, workspace.committed_change(project)):
        check_turn(project, phase)
    elif not phase.command:
        try_gate(project, phase, report)
    record_done(project, phase, agent)


def waive(project: Project, phase: Phase, reason: str) -> None:
    """Finish a phase on a person's word. The pull request shows that."""
    if not (reason := reason.strip()):
        raise RelayError("a waiver needs a reason", f'relay phase done {phase.name} --override "REASON"')
    if phase.command:
        raise RelayError(f"{phase.name} has no gate of its own: waive the phase that holds it up", phase.command)
    check_turn(project, phase)
    present = workspace.committed_change(project) if phase.evidence else workspace.change(project)
    remember(project)
    with project.edit() as state:
        waivers.add(project, state, phase, reason, present)
        for question in state.open_questions:
            if question.kind == phase.settles:
                questions.close(project, question, f"Waived: {reason}")
        phase.on_waived(state)
    project.log("waived", f"{phase.name} waived: {reason}", phase=phase.name)
    record_done(project, phase)


def reopen(project: Project, phase: Phase, why: str | None = None) -> None:
    """Go back to a phase. Those after it are due again."""
    remember(project)
    with project.edit() as state:
        later = phases.of(project, state)[state.order.index(phase.name) + 1 :]
        is_rework = phase.edits_code and not any(p.edits_code and p.name == state.phase for p in (phase, *later))
        for each in (phase, *(each for each in later if each.repeats_on_rework or not is_rework)):
            state.of(each.name).status = "pending"
            if each is phase or not each.evidence:  # any other waiver lapses with the change
                state.evidence.waivers = [given for given in state.evidence.waivers if given.phase != each.name]
        state.rework = why
    project.log("reopened", f"{phase.name} reopened", phase=phase.name)


def needs_only_gate(project: Project, phase: Phase) -> bool:
    """Whether a phase needs only its gate. One that the repository gives an agent of its own always gets that."""
    return not choices.assignments(project, phase.name) and phase.needs_only_gate(project)


def check_turn(project: Project, phase: Phase) -> None:
    state = project.state()
    for earlier in state.order[: state.order.index(phase.name)]:
        if state.of(earlier).status not in FINISHED:
            raise RelayError(f"{earlier} comes before {phase.name}, and is not done", "relay phase next")


def record_done(project: Project, phase: Phase, agent: str | None = None) -> None:
    pauses = _pauses(project)
    with project.edit() as state:
        entry = state.of(phase.name)
        if entry.status == "done":
            return
        entry.status, entry.finished = "done", stamp()
        phase.on_done(state)
        if phase.edits_code:
            state.rework = None
            if author := agent or launched_agent(project):
                credit(state, author)
        if phase.name in pauses and state.phase:
            look = project.dir / phase.writes[-1] if phase.writes else project.worktree
            pause = questions.add(state, f"{phase.name} is done: see {look}. Go ahead?", "pause")
            pause.phase, pause.shown = phase.name, approvals.snapshot(project)
    project.log("done", f"{phase.name} done", phase=phase.name)
    with project.edit_manifest():
        pass  # which stamps `updated`


def remember(project: Project) -> None:
    """Have each phase record what its files hold, before something happens after which they may be rewritten."""
    for phase in phases.of(project):
        phase.remember(project)


def launched_agent(project: Project) -> str | None:
    """The agent that Relay last launched on the project, if it ever did."""
    session = registry.read(project.slug)
    return session.agent if session else None


def credit(state: State, agent: str) -> None:
    if agent not in state.evidence.authors:
        state.evidence.authors.append(agent)


def _pauses(project: Project) -> set[str]:
    return {*project.manifest.pause_after, *settings.of(project).config.pause_after}
