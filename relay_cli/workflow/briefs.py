"""The brief: all that an agent with no memory of the project needs in order to do one phase."""

import os
from dataclasses import dataclass, field

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import Agent
from relay_cli.config import workflows
from relay_cli.git import repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.mail import mailbox
from relay_cli.projects import settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.projects.watches import Watch
from relay_cli.text import listed
from relay_cli.workflow import checks, gates

TASK_SHOWN = 4000
MAIL_SHOWN = 10
FOLLOW_UP = (
    "This is published already, so change pr.md only where it has become untrue. "
    "`relay pr push` runs the checks and finishes every phase that is left."
)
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

    def render(self) -> str:
        lines = [
            f"Phase: {self.phase} ({self.position}) of Relay project {self.project}",
            f"Skill: {self.skill}",
            f"Worktree: {self.worktree} (branch {self.branch})",
            *(f"Read: {path}" for path in self.read),
            *(f"Write: {path}" for path in self.write),
            f"\nTask:\n{self.task}\n",
            *self.notes,
            f"Finish: {self.finish}",
        ]
        return "\n".join(lines)


def compose(project: Project, phase: str, alone: bool = False, agent: Agent | None = None) -> Brief:
    """`alone` is for an agent that Relay runs for this one phase."""
    agent = agent or agents.get(os.environ.get("RELAY_AGENT") or project.manifest.agent)
    if not skills.path(agent, workflows.DEFAULT).exists():  # the project is driven by hand, with no launch
        setup.generate(agent)
    state, spec, task = project.state(), workflows.PHASES.get(phase, workflows.Phase()), project.task()
    reads = [name for name in spec.reads if (project.dir / name).exists() and (project.dir / name).stat().st_size]
    if len(task) > TASK_SHOWN:
        task, reads = f"{task[:TASK_SHOWN]}\n[cut short: the whole task is in task.md]", ["task.md", *reads]
    brief = Brief(
        project=project.slug,
        phase=phase,
        position=f"{state.order.index(phase) + 1} of {len(state.order)}",
        skill=str(skills.path(agent, spec.skill or phase)),
        task=task,
        worktree=str(project.worktree),
        branch=project.manifest.branch,
        read=[str(project.dir / name) for name in reads],
        write=[str(project.dir / name) for name in spec.writes],
        finish="relay pr open" if phase == "open-pr" else f"relay phase done {phase}",
    )
    brief.notes = [
        f"The person was asked: {question.text}\nThey answered: {question.answer}"
        for question in state.questions
        if question.answer is not None
    ]
    if any(question.is_sent_back and question.phase == phase for question in state.questions[-1:]):
        brief.notes.append(f"So {phase} was sent back. Revise it as they say; they will then be asked again.")
    brief.notes += filter(None, [project.manifest.background])
    if subfolder := project.manifest.subfolder:
        brief.notes.append(f"The person gave this task from {subfolder}, so it is probably about that folder.")
    brief.notes += _facts(project, state, phase, agent)
    if phase != "review" and (mail := mailbox.waiting(project.slug)):
        brief.notes.append(mailbox.render(mail[:MAIL_SHOWN]))
        if len(mail) <= MAIL_SHOWN and not alone and os.environ.get("RELAY_SESSION") == project.slug:
            mailbox.take(project.slug, limit=None)
    if phase == "ship":
        brief.finish += ", once every layer has merged"
    if alone:
        brief.notes.append(UNWATCHED)
        brief.finish = "end your turn with a short report. Relay applies the gate itself."
    elif assigned := settings.of(project).config.agents.get(phase):
        brief.notes.append(f"This phase belongs to {assigned}, which Relay runs for you. {agent.long_commands}")
        brief.finish = f"relay phase run {phase}"
    return brief


def attention(project: Project, watch: Watch) -> str:
    """The message that wakes an agent for its pull request. It holds nobody's words."""
    skill = skills.path(agents.get(project.manifest.agent), "pr-monitor")
    what = listed(watch.seen.attention if watch.seen else [], 4)
    return (
        f"Pull request #{watch.number} of {project.slug} needs attention: {what}.\n"
        f"Follow {skill}, starting from: relay pr watch digest {project.slug}"
    )


def _facts(project: Project, state: State, phase: str, agent: Agent) -> list[str]:
    if phase not in ("implement", "simplify", "review", "validate", "open-pr"):
        return []
    present = workspace.change(project)
    facts = [f"The change so far: git diff {present.base[:12]} HEAD"] if present.head != present.base else []
    if phase in ("implement", "simplify", "validate"):
        planned = [f"`{entry.run}`" for entry in checks.plan(project, present.tree)]
        facts += filter(None, [project.manifest.unready and f"The worktree is not ready. {project.manifest.unready}"])
        facts.append(f"Checks (relay check): {', '.join(planned) or 'none configured or detected'}")
        facts.append(agent.long_commands)
    if phase == "implement":
        facts += _unfinished(project, state, present)
    if phase in ("implement", "validate"):
        facts.append(f"Leave notes for later phases in {project.dir / 'notes.md'}")
    if phase == "review":
        facts.append(f"Head to review: {present.head}")
        if (earlier := state.evidence.last_reviewed) and (tree := gates.since(project, earlier, present)):
            edits = git(project.repo, "diff", "--stat=100", "--stat-count=30", tree, present.tree) or "nothing"
            facts.append(f"Changed since the last review (git diff {tree[:12]} HEAD):\n{edits}")
    if phase in ("validate", "open-pr") and state.published:
        facts.append(FOLLOW_UP)
    elif phase == "open-pr":
        facts += [f"Fill in the repository's pull request template: {path}" for path in templates(project)]
    return facts


def _unfinished(project: Project, state: State, present: Change) -> list[str]:
    facts = []
    if dirty := worktrees.uncommitted(project.worktree):
        facts.append(f"Uncommitted work is already here, so build on it: {listed(dirty)}")
    failed = checks.failure_report([result for result in state.evidence.checks if result.tree == present.tree])
    if why := state.rework or (present.head != present.base and failed):
        facts.append(f"Sent back because {why}")
    return facts


def templates(project: Project) -> list[str]:
    """GitHub looks in three folders, in any letter case, for one file or a folder of them."""
    tracked = repository.split_paths(git(project.worktree, "ls-files", "-z", ":(icase)*pull_request_template*"))
    homes = tuple(f"{folder}pull_request_template" for folder in ("", ".github/", "docs/"))
    return [str(project.worktree / path) for path in tracked if path.lower().startswith(homes)]
