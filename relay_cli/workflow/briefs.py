"""The brief: all that an agent with no memory of the project needs in order to do one phase."""

import os
from dataclasses import dataclass, field

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config import workflows
from relay_cli.errors import RelayError, Waiting
from relay_cli.evidence.rounds import Rework
from relay_cli.mail import mailbox
from relay_cli.projects import choices
from relay_cli.projects.records import Project
from relay_cli.projects.watches import Watch
from relay_cli.store import caller
from relay_cli.text import Progress, listed
from relay_cli.workflow import transitions
from relay_cli.workflow.phase import Phase

TASK_SHOWN = 4000
TASK_REPEATED = 300
MAIL_SHOWN = 10
UNWATCHED = 'Nobody is watching. If you cannot go on without a person: relay ask "QUESTION", then stop.'


@dataclass
class Brief:
    project: str
    phase: str
    position: str
    skill: str
    task: str
    worktree: str
    branch: str
    read: list[str]
    write: list[str]
    notes: list[str] = field(default_factory=list)
    finish: str = ""
    shown: str | None = None  # in place of the task, for a reader who has it or its requirements

    def render(self) -> str:
        lines = [
            f"Phase: {self.phase} ({self.position}) of Relay project {self.project}",
            f"Skill: {self.skill or 'none; this phase is only a gate'}",
            f"Worktree: {self.worktree} (branch {self.branch})",
            *(f"Read: {path}" for path in self.read),
            *(f"Write: {path}" for path in self.write),
            f"\nTask:\n{self.shown or self.task}\n",
            *self.notes,
            f"Finish: {self.finish}",
        ]
        return "\n".join(lines)


def compose(project: Project, phase: Phase, alone: bool = False, agent: AgentAdapter | None = None) -> Brief:
    """`alone` is for an agent that Relay runs for this one phase."""
    agent = agent or agents.get(os.environ.get("RELAY_AGENT") or project.manifest.agent)
    if not skills.path(agent, workflows.DEFAULT).exists():  # the project is driven by hand, with no launch
        setup.generate(agent)
    state, task = project.state(), project.task()
    reads = [name for name in phase.reads if (project.dir / name).exists() and (project.dir / name).stat().st_size]
    if len(task) > TASK_SHOWN:
        task, reads = f"{task[:TASK_SHOWN]}\n[cut short: the whole task is in task.md]", ["task.md", *reads]
    brief = Brief(
        project=project.slug,
        phase=phase.name,
        position=f"{state.order.index(phase.name) + 1} of {len(state.order)}",
        skill=str(phase.skill_path(project, agent) or ""),
        task=task,
        worktree=str(project.worktree),
        branch=project.manifest.branch,
        read=[str(project.dir / name) for name in reads],
        write=[str(project.dir / name) for name in phase.writes],
        finish=phase.finish_advice(),
    )
    has_it = "requirements.md" in reads or (not alone and state.order.index(phase.name) > 0)
    if has_it and len(task) > TASK_REPEATED and phase.evidence != "change":  # a judge gets the person's own words
        brief.shown = f"{project.manifest.title}\n[the whole task is in {project.dir / 'task.md'}]"
    brief.notes = [
        f"Asked earlier: {question.text}\nAn agent relayed this answer: {question.answer}"
        if question.is_relayed
        else f"The person was asked: {question.text}\nThey answered: {question.answer}"
        for question in state.answered
        if question.kind != "budget"
    ]
    if any(question.is_sent_back and question.phase == phase.name for question in state.questions[-1:]):
        brief.notes.append(f"So {phase.name} was sent back. Revise it as they say; they will then be asked again.")
    brief.notes += filter(None, [project.manifest.background])
    if subfolder := project.manifest.subfolder:
        brief.notes.append(f"The person gave this task from {subfolder}, so it is probably about that folder.")
    if (port := project.manifest.port) and not alone and os.environ.get("RELAY_PORT") != str(port):
        brief.notes.append(f"Before you start a server, run: export RELAY_PORT={port}")
    brief.notes += phase.notes(project, state, agent)
    if phase.sees_mail and (mail := mailbox.waiting(project.slug)):
        brief.notes.append(mailbox.render(mail[:MAIL_SHOWN]))
        if len(mail) <= MAIL_SHOWN and not alone and caller.session() == project.slug:
            mailbox.take(project.slug, limit=None)
    if alone:
        brief.notes.append(UNWATCHED)
        brief.finish = "end your turn with a short report. Relay applies the gate itself."
    elif assigned := choices.assigned_agent(project, phase.name):
        brief.notes.append(f"This phase belongs to {assigned}, which Relay runs for you. {agent.long_commands}")
        brief.finish = f"relay phase run {phase.name}"
    elif phase.evidence and phase.needs_only_gate(project):
        brief.notes.append("The work is small, so this phase needs no subagent and no skill: just run Finish.")
    return brief


def next_for_session(project: Project, report: Progress, wanted: str | None = None) -> Brief | None:
    """Start the phase that is due, and return its brief. None when every phase is done.

    A phase with no work and nothing to run is finished on the way, unless it is the `wanted` one.
    """
    while (phase := transitions.start_next(project)) and phase.name != wanted:
        if phase.evidence or not transitions.needs_only_gate(project, phase):
            break
        try:
            transitions.finish(project, phase, report)
        except Waiting:
            raise
        except RelayError:  # so there is work after all, and its gate will say what
            break
        report(f"{phase.name}: the work is small, so it needs no turn of its own")
    if phase is None:
        return None
    try:
        phase.prepare(project, report, is_headless=False)
    except Rework as problem:
        brief = compose(project, phase)
        brief.notes.insert(0, f"Not ready for {phase.name}: {problem}\nSettle that first, then run: relay phase next")
        return brief
    except Waiting:
        raise
    except RelayError as error:  # the gate that it belongs to will say so again
        report(f"warning: {error.message}")
    return compose(project, phase)


def attention(project: Project, watch: Watch) -> str:
    """The message that wakes an agent for its pull request. It holds nobody's words."""
    skill = skills.path(agents.get(project.manifest.agent), "pr-monitor")
    what = listed(watch.seen.attention if watch.seen else [], 4)
    return (
        f"Pull request #{watch.number} of {project.slug} needs attention: {what}.\n"
        f"Follow {skill}, starting from: relay pr watch digest {project.slug}"
    )
