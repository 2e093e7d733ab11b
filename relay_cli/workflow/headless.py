"""Relay as the router: each phase is a fresh run of the agent, and Relay applies the gate."""

import os
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import Agent
from relay_cli.errors import RelayError, Waiting
from relay_cli.mail import mailbox
from relay_cli.projects import access, questions, settings, workspace
from relay_cli.projects.records import Project
from relay_cli.pulls import publish
from relay_cli.runs import log, runner
from relay_cli.store import files
from relay_cli.text import Progress, counted, silent
from relay_cli.workflow import briefs, checks, gates, review_file, transitions
from relay_cli.workflow.gates import Rework

ATTEMPTS = 3  # runs of one phase in a row, each told why the gate refused the last
ROUNDS = 3  # times that one phase may come round without passing, or be outdated by a later one
RUN_TIMEOUT = 4 * 3600

OwnPhases = Mapping[str, Callable[[], None]]  # those that a feature does itself, with no agent


def deliver(project: Project, report: Progress, own: OwnPhases | None = None) -> None:
    """Walk the phases to the end. Raises `Waiting` when a person is needed."""
    visits: Counter[str] = Counter()
    with log.span(project.slug, "project", parent_run_id=os.environ.get("RELAY_PARENT_RUN") or None) as span:
        while phase := transitions.start_next(project):
            visits[phase] += 1
            if visits[phase] > ROUNDS * ROUNDS:
                raise RelayError(f"{phase} keeps being reopened", f"relay resume {project.slug}")
            if own and phase in own:
                own[phase]()
                continue
            try:
                run_phase(project, phase, report, span)
            except Rework as problem:
                if phase == "validate":
                    _blame_the_base(project, report)
                transitions.reopen(project, "implement", problem.message)
                if phase == "validate" and visits[phase] >= ROUNDS:
                    message = f"the checks still fail after {ROUNDS} rounds: {problem.message}"
                    raise RelayError(message, f"relay resume {project.slug}") from None
                why = problem.message if phase == "review" else problem.message.split(". Its log")[0]  # just streamed
                report(f"{phase}: back to implement: {why}")


def act_on_mail(project: Project, report: Progress, skill: str) -> None:
    """With no phase left, mail is the only work there is. One run takes all that waits, and more while more comes."""
    agent = agents.require(project.manifest.agent)
    while mail := mailbox.take(project.slug):
        guide = files.read_text(skills.path(agent, skill))
        prompt = (
            f"You are working on Relay project {project.slug}. {briefs.UNWATCHED}\n\n{mailbox.render(mail)}\n\n{guide}"
        )
        run_agent(project, agent, skill, prompt, report)
        for message in mail:
            if message["from"] == mailbox.RELAY:  # only a prompt to look: what it is about stays in status
                mailbox.withdraw(project.slug, message["id"], mailbox.RELAY)
        if ignored := [message["id"] for message in mailbox.waiting(project.slug) if message in mail]:
            questions.stop_if_waiting(project)
            ack = f"relay ack -p {project.slug} {' '.join(ignored)}"
            raise RelayError(
                f"{agent.title} did not acknowledge {counted(len(ignored), 'message')}, so it stays in the inbox",
                f"relay resume {project.slug} --headless, or if it is done: {ack}",
            )
        deliver(project, report)  # in case it committed and did not push


def run_phase(project: Project, phase: str, report: Progress, parent: log.Run | None = None) -> None:
    """One phase, on the agent that the repository names for it or else the project's own."""
    transitions.reopen_lapsed(project)
    transitions.check_turn(project, phase)
    questions.stop_if_waiting(project)
    agent = agents.require(settings.of(project).config.agents.get(phase, project.manifest.agent))
    for line in setup.ensure(agent):
        report(line)
    transitions.start(project, phase)
    refusal = None
    for _ in range(ATTEMPTS):
        _attempt(project, phase, agent, refusal, report, parent)
        try:
            _apply_gate(project, phase, agent, report)
        except (Rework, Waiting):
            raise
        except RelayError as error:
            if phase == "open-pr" and transitions.lapsed(project, project.state()).keys() - {phase}:
                return  # the run changed the code or the requirements, so an earlier phase is due
            refusal = str(error) if phase == "open-pr" else error.message
            report(f"{phase}: the gate refused: {refusal}")
        else:
            if phase == "open-pr":  # outside the retries: no agent can mend a missing token or a refused push
                publish.open_pull_request(project, report)
            found = project.state().evidence.review if phase == "review" else None
            report(
                f"{phase}: done" + (f", with {counted(len(found.findings), 'finding')}, none blocking" if found else "")
            )
            return
    raise RelayError(f"{phase} did not pass in {ATTEMPTS} attempts: {refusal}", f"relay resume {project.slug}")


def _apply_gate(project: Project, phase: str, agent: Agent, report: Progress) -> None:
    questions.stop_if_waiting(project)
    if phase == "open-pr":
        publish.ready(project)
        publish.stop_for_mail(project)
        publish.description(project)
    else:
        transitions.finish(project, phase, report, agent.name)


def _attempt(
    project: Project, phase: str, agent: Agent, refusal: str | None, report: Progress, parent: log.Run | None
) -> None:
    brief = briefs.compose(project, phase, alone=True, agent=agent)
    if refusal:
        brief.notes.append(f"The last attempt at this phase was refused, so mend this: {refusal}")
    prompt = f"{brief.render()}\n\nThe skill, to follow now:\n\n{files.read_text(Path(brief.skill)) or ''}"
    started = time.time()
    run_agent(project, agent, phase, prompt, report, parent)
    if phase == "review":
        _note_reviewer(project, agent, started)


def run_agent(
    project: Project, agent: Agent, job: str, prompt: str, report: Progress, parent: log.Run | None = None
) -> None:
    """One headless run in the project's worktree, on its timeline. `job` is a phase, or another skill's name."""
    launch = access.launch(project, agent, prompt, RELAY_PHASE=job)
    report(f"{job}: running {agent.title}")
    before = workspace.change(project)
    outcome = runner.run(agent, launch, name=job, parent_run_id=parent.run_id if parent else None, timeout=RUN_TIMEOUT)
    usage = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens, "seconds": outcome.seconds}
    project.log("ran", f"{agent.title} ran {job}: {outcome.spent}", phase=job, run_id=outcome.run_id, **usage)
    report(f"{job}: {outcome.spent}")
    if outcome.advice:
        report(f"warning: {outcome.advice}")
    if workspace.change(project).tree != before.tree:
        with project.edit() as state:
            transitions.credit(state, agent.name)
    if not outcome.ok:
        raise RelayError(f"{agent.title} failed in {job}: {outcome.error}", f"relay resume {project.slug} --headless")


def _note_reviewer(project: Project, agent: Agent, started: float) -> None:
    """The review is this agent's only if this run wrote it."""
    with suppress(RelayError, FileNotFoundError):  # the gate says what is wrong with the file
        if (project.dir / "review.json").stat().st_mtime >= started:
            record = review_file.read(project)
            record.agent = agent.name
            with project.edit() as state:
                state.evidence.review_run = record


def _blame_the_base(project: Project, report: Progress) -> None:
    """A failure that the change did not cause goes to the person, not round and round to implement."""
    tree = gates.clean(project).tree
    failing = [result for result in project.state().evidence.checks if result.tree == tree and result.failed]
    if not failing:
        return
    report("validate: trying the failed checks on the base commit")
    try:
        checks.run_on_base(project, silent, only=[entry.run for entry in failing])
    except RelayError as error:
        report(f"validate: {error.message}")
    questions.stop_if_waiting(project)
