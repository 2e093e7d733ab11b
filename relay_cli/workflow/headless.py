"""Take a project through its phases with no terminal: each is a fresh run of the agent, and Relay applies the gate."""

import os
from collections import Counter
from functools import partial

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError, Waiting
from relay_cli.evidence import rounds
from relay_cli.evidence.rounds import Rework
from relay_cli.mail import mailbox
from relay_cli.projects import questions
from relay_cli.projects.records import Project
from relay_cli.runs import jobs, log
from relay_cli.store import files
from relay_cli.text import Progress, counted
from relay_cli.workflow import briefs, phases, transitions
from relay_cli.workflow.agent_runs import ProjectJob, agent_for, run_agent
from relay_cli.workflow.phase import Phase

MOST_VISITS = 9  # of one phase, which later ones may keep outdating


def deliver(project: Project, report: Progress) -> None:
    """Walk the phases to the end. Raises `Waiting` when a person is needed."""
    visits: Counter[str] = Counter()
    with log.span(project.slug, "project", parent_run_id=os.environ.get("RELAY_PARENT_RUN") or None) as span:
        while phase := transitions.start_next(project):
            visits[phase.name] += 1
            if visits[phase.name] > MOST_VISITS:
                raise RelayError(f"{phase.name} keeps being reopened", f"relay resume {project.slug} --headless")
            try:
                run_phase(project, phase, report, span)
            except Rework as problem:
                _send_back(project, phase, problem, report)


def _send_back(project: Project, phase: Phase, problem: Rework, report: Progress) -> None:
    phase.before_rework(project, report)
    writer = next(each for each in phases.of(project) if each.edits_code)
    is_last = not problem.counts_itself and rounds.count(project, "checks")
    transitions.reopen(project, writer, problem.message)
    if is_last:
        words = f"The checks still fail after {rounds.LIMITS['checks']} rounds: {problem.headline}\nSay how to go on."
        questions.ask(project, words, "rounds")
        questions.stop_if_waiting(project)
    report(f"{phase.name}: back to {writer.name}: {problem.headline}")


def act_on_mail(project: Project, report: Progress) -> None:
    """Have the agent deal with the mail of a project that has no phase left, running it again while more arrives."""
    agent, skill = agents.require(project.manifest.agent), "pr-monitor"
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


def run_phase(project: Project, phase: Phase, report: Progress, parent: log.Run | None = None) -> None:
    """Do one phase, on the agent that the settings name for it or else the project's own."""
    transitions.reopen_lapsed(project)
    transitions.check_turn(project, phase)
    questions.stop_if_waiting(project)
    transitions.start(project, phase)
    phase.prepare(project, report, is_headless=True)
    if parent and transitions.needs_only_gate(project, phase):  # without a parent, somebody asked for this very run
        report(f"{phase.name}: the work is small, so it needs no run of its own")
        transitions.finish(project, phase, report)
    elif phase.work_by_itself(project, report):
        transitions.finish(project, phase, report)
    elif not _work_with_agent(project, phase, report, parent):
        return
    phase.complete(project, report)  # outside the retries: no agent can mend a missing token or a refused push
    report(f"{phase.name}: {phase.summary(project.state())}")


def _work_with_agent(project: Project, phase: Phase, report: Progress, parent: log.Run | None) -> bool:
    """Run the agent until the gate holds. False if it changed something that makes an earlier phase due."""
    first = agent_for(project, phase.name)
    for line in setup.ensure(first):
        report(line)
    job = ProjectJob(project, first, phase.name, partial(_prompt, project, phase), report, parent)

    def apply_gate(_: object) -> bool:
        phase.after_run(project, job.agent, job.started)
        questions.stop_if_waiting(project)
        if (state := project.state()).phase in state.order[: state.order.index(phase.name)]:
            return False  # the person has changed the requirements, or reopened a phase, meanwhile
        try:
            if phase.command:
                transitions.try_gate(project, phase, report)
            else:
                transitions.finish(project, phase, report, job.agent.name)
        except (Rework, Waiting):
            raise
        except RelayError as refusal:
            if phase.command and transitions.lapsed(project, project.state()).keys() - {phase.name}:
                return False
            reason = str(refusal) if phase.command else refusal.message
            report(f"{phase.name}: the gate refused: {reason}")
            raise jobs.Refused(reason) from None
        return True

    try:
        return job.run_until_accepted(apply_gate)
    except jobs.Refused as refusal:
        message = f"{phase.name} did not pass in {jobs.ATTEMPTS} attempts: {refusal.message}"
        raise RelayError(message, f"relay resume {project.slug} --headless") from None


def _prompt(project: Project, phase: Phase, agent: AgentAdapter, refusal: str | None) -> str:
    brief = briefs.compose(project, phase, alone=True, agent=agent)
    if refusal:
        brief.notes.append(f"The last attempt at this phase was refused, so mend this: {refusal}")
    skill = brief.skill and files.read_text(brief.skill)
    return f"{brief.render()}\n\nThe skill, to follow now:\n\n{skill}" if skill else brief.render()
