"""What a phase is. Each one is a subclass in `phases/`, and overrides only what is particular to it."""

from pathlib import Path
from typing import Literal

from relay_cli.agents import skills
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError
from relay_cli.git.changes import Change
from relay_cli.projects.records import Project, QuestionKind, State
from relay_cli.text import Progress


class Outdated(RelayError):
    """The phase's work is about an earlier change, so it must be done again. `advice` is for whoever does that."""

    def __init__(self, why: str, fix: str | None = None, advice: str = "") -> None:
        super().__init__(why + advice, fix)
        self.why = why


class Phase:
    skill: str | None = None  # if not the one named like the phase
    reads: tuple[str, ...] = ()  # files in the project's folder
    writes: tuple[str, ...] = ()
    edits_code = False  # its agent is named as an author, and rework goes back to the first such phase
    repeats_on_rework = True
    sees_mail = True
    # What its evidence is about. That of a "change" outlasts a clean rebase; that of a "tree" does not.
    evidence: Literal["change", "tree"] | None = None
    settles: QuestionKind | None = None  # the questions that waiving it answers
    command: str | None = None  # that finishes it, in place of `relay phase done`. Such a gate cannot be waived

    def __init__(self, name: str) -> None:
        self.name = name

    # The brief

    def prepare(self, project: Project, report: Progress, is_headless: bool) -> None:
        """Gather what the phase's agent needs. Raise `Rework` if the change is not worth its time yet."""

    def skill_path(self, project: Project, agent: AgentAdapter) -> Path | None:
        return skills.path(agent, self.skill or self.name)

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        """The facts that the brief lists."""
        return []

    def finish_advice(self) -> str:
        return self.command or f"relay phase done {self.name}"

    def needs_only_gate(self, project: Project) -> bool:
        """Whether a neighbouring phase does this one's work, which is too small for an agent of its own."""
        return False

    # The gate

    def gate(self, project: Project, report: Progress) -> None:
        """Raise unless the phase's work is done. By default, each file that it writes must have something in it."""
        for name in self.writes:
            project.require_text(name)

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        """Say why the gate no longer holds for the present change, or return None."""
        return None

    def on_done(self, state: State) -> None:
        """Update the state as the phase is recorded as done."""

    def on_waived(self, state: State) -> None:
        """Update the state as a person waives the gate."""

    def remember(self, project: Project) -> None:
        """Copy into Relay's own record whatever the phase's files hold that must not get lost."""

    # The pull request

    def summary_section(self, project: Project, state: State, present: Change) -> list[str]:
        """The phase's paragraphs at the top of the evidence, as Markdown. They are never folded."""
        return []

    def section(self, project: Project, state: State, present: Change) -> list[str]:
        """The phase's paragraphs in the evidence, as Markdown."""
        return []

    # Headless runs

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        """Do the phase's work and return True, if the usual run of an agent in the worktree is not needed."""
        return False

    def after_run(self, project: Project, agent: AgentAdapter, started: float) -> None:
        """Note what an agent's run, begun at the time `started`, has done."""

    def before_rework(self, project: Project, report: Progress) -> None:
        """Raise `Waiting` if a person should decide before the work is sent back."""

    def complete(self, project: Project, report: Progress) -> None:
        """Do what `command` does, once the gate holds."""

    def summary(self, state: State) -> str:
        return "done"
