"""Publish a project only when every gate holds, and say in its pull request what each one saw."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relay_cli import agents
from relay_cli.errors import RelayError
from relay_cli.evidence import pictures, proving
from relay_cli.git.changes import Change
from relay_cli.mail import mailbox
from relay_cli.markdown import text
from relay_cli.projects import questions, workspace
from relay_cli.projects.records import Project, State
from relay_cli.pulls import description, evidence, publish, retargeting
from relay_cli.pulls.publish import Opened, PendingPush
from relay_cli.text import Progress, counted, quoted
from relay_cli.workflow import phases, transitions
from relay_cli.workflow.phase import Outdated, Phase


def open_pull_request(project: Project, report: Progress, draft: bool = False) -> Opened:
    _stop_for_mail(project)
    with publish.alone(project):
        retargeting.before_publishing(project, report)
        opened = publish.send(prepare(project), report, draft)
        transitions.record_done(project, _publishing_phase(project))
        if pictures.upload(project, report):  # Gitea takes them only for a pull request that exists
            opened = replace(opened, body=publish.send(prepare(project), report, draft).body)
    return opened


def push(project: Project, report: Progress) -> Opened:
    """Put a fix to a published project through the gates, and publish it."""
    pass_gates(project, report)
    return open_pull_request(project, report)


def send_together(pushes: Sequence[PendingPush], report: Progress) -> Iterator[Opened]:
    for pending, opened in zip(pushes, publish.send_together(pushes, report), strict=True):
        transitions.record_done(pending.project, _publishing_phase(pending.project))
        yield opened
    for project in (pending.project for pending in pushes):
        if pictures.upload(project, report):
            with publish.alone(project):
                publish.send(prepare(project), report, draft=False)


def check(project: Project) -> None:
    """Raise unless the project could be published now."""
    _ready(project)
    _stop_for_mail(project)
    description.read(project)


def prepare(project: Project) -> PendingPush:
    """What to send, provided that the gates hold and that it is this project's turn."""
    present = _ready(project)
    return publish.prepare(project, present, _evidence(project, present))


def pass_gates(project: Project, report: Progress) -> None:
    """Try the gates that are due again. Checks run here; a review is somebody's to do."""
    state = project.state()
    if not (state.published or state.pr or state.deferred):
        raise RelayError(f"{project.slug} has not been published yet", "relay pr open")
    workspace.committed_change(project)
    while (phase := transitions.start_next(project)) and phase.evidence:
        try:
            transitions.finish(project, phase, report)
        except Outdated as error:
            raise Outdated(f"the fix needs a {phase.name} first: {error.why}", _redo_and_push(phase)) from None


def after_rebase(project: Project, report: Progress) -> Opened | None:
    """Push a project that has been rebased, if all that it needs is for its checks to run. Else say how to go on."""
    state = project.state()
    outdated = transitions.lapsed(project, state)
    if not (outdated or state.phase):
        return None
    judged = (phase for phase in phases.of(project, state) if phase.evidence == "change")
    due = next((p for p in judged if p.name in outdated or state.of(p.name).status != "done"), None)
    if state.published and due is None:
        return push(project, report)
    transitions.reopen_lapsed(project)  # so that `relay status` shows it
    if state.published and due and project.state().phase == due.name:
        report(f"Not pushed, because its change needs a new {due.name}. Go on with: {_redo_and_push(due)}")
    else:
        report(f"Not pushed. Go on with: relay {'pr push' if state.published else 'phase next'}")
    return None


def _redo_and_push(phase: Phase) -> str:
    return f"relay phase run {phase.name}, then: relay pr push"


def _publishing_phase(project: Project) -> Phase:
    if phase := next((phase for phase in phases.of(project) if phase.command), None):
        return phase
    raise RelayError(f"the workflow {project.manifest.workflow} opens no pull request")


def _ready(project: Project) -> Change:
    """The present change, provided that it may be published."""
    last = _publishing_phase(project)
    transitions.check_turn(project, last)
    questions.stop_if_waiting(project)
    proving.renew(project)
    present, state = workspace.committed_change(project), project.state()
    earlier = phases.of(project, state)[: state.order.index(last.name)]
    lapses = {phase: why for phase in earlier if (why := transitions.lapse(project, state, phase, present))}
    if first := next(iter(lapses), None):
        problems = "; ".join(f"{phase.name} no longer holds: {why}" for phase, why in lapses.items())
        raise RelayError(problems, f"relay phase {'reopen' if first.evidence == 'change' else 'done'} {first.name}")
    proving.refuse_secrets(project, state, present)
    return present


def _stop_for_mail(project: Project) -> None:
    """Refuse while the person has said something that the agent has not dealt with."""
    if unread := [message for message in mailbox.waiting(project.slug) if message["from"] == mailbox.PERSON]:
        ids, first = " ".join(message["id"] for message in unread), quoted(unread[0]["body"][:2000])
        raise RelayError(
            f"{counted(len(unread), 'message')} from the user must be dealt with first:\n{first}",
            f"relay inbox -p {project.slug}, and once dealt with: relay ack -p {project.slug} {ids}",
        )


def _evidence(project: Project, present: Change) -> str:
    """The block that ends the pull request's body. The last gate's part comes first."""
    state = project.state()
    authors = ", ".join(agents.get(name).title for name in state.evidence.authors)
    origin = f"Written by {authors}." if authors else "Relay launched no agent on it, so it cannot say who wrote it."
    every = phases.of(project, state)[::-1]
    first = [part for phase in every for part in phase.summary_section(project, state, present)]
    rest = [part for phase in every for part in phase.section(project, state, present)]
    folded = ["<details><summary>Checks, review and other gates</summary>", *rest, *_relayed(state), "</details>"]
    waived = [
        f"**Waived by a person: {text(waiver.phase)}**, at {waiver.change.head[:12]}. {text(waiver.reason)}"
        for waiver in state.evidence.waivers
    ]
    return evidence.block(
        project, [f"### What Relay saw\n\nAt {present.head[:12]}. {origin}", *first, *waived, *folded]
    )


def _relayed(state: State) -> list[str]:
    """Name what Relay has only an agent's word for. The words themselves were said in private, and stay there."""
    answers = [question for question in state.answered if question.is_relayed]
    relayed = [f"the go-ahead after {text(each.phase or 'a pause')}" for each in answers if each.is_approved]
    if others := sum(not each.is_approved for each in answers):
        relayed.append(counted(others, "answer"))
    relayed += [f"the new requirement {each.id}" for each in state.amendments if each.is_relayed]
    return [f"**Relayed by an agent, so Relay cannot say whose word it is:** {', '.join(relayed)}."] if relayed else []
