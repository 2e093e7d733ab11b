"""The phases that a repository defines in `.relay.toml`: one class for each kind of gate."""

from collections.abc import Sequence
from pathlib import Path

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config.own_phases import OwnPhase
from relay_cli.errors import RelayError
from relay_cli.evidence.rounds import Rework
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.markdown import code, text
from relay_cli.projects import approvals, checks, own_skills, questions, workspace
from relay_cli.projects.records import Project, Question, State
from relay_cli.text import Progress, listed
from relay_cli.workflow import facts
from relay_cli.workflow.phase import Phase


def build(name: str, definition: OwnPhase, earlier: Sequence[Phase]) -> Phase:
    gate = definition.gate
    kind = Custom if gate is None else CommandGate if gate.run else FileGate if gate.file else ApprovalGate
    return kind(name, definition, earlier)


class Custom(Phase):
    """A phase with a skill and no gate of its own."""

    reads = ("requirements.md", "plan.md", "notes.md")

    def __init__(self, name: str, definition: OwnPhase, earlier: Sequence[Phase]) -> None:
        super().__init__(name)
        self.has_skill = bool(definition.skill or definition.prompt)
        self.target = (definition.gate and (definition.gate.run or definition.gate.file)) or ""
        self.writer = next((phase.name for phase in earlier if phase.edits_code), None)  # None before implement
        self.previous = earlier[-1].name if earlier else name

    def skill_path(self, project: Project, agent: AgentAdapter) -> Path | None:
        return own_skills.path(project.dir, self.name) if self.has_skill else None

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        return facts.change_so_far(workspace.change(project))

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        if self.writer:
            workspace.committed_change(project)

    def section(self, project: Project, state: State, present: Change) -> list[str]:
        if state.of(self.name).status != "done":
            return []
        return [f"**{text(self.name)}:** {self.outcome(project, state, present)}."]

    def outcome(self, project: Project, state: State, present: Change) -> str:
        return "done; it has no gate"

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        return not self.has_skill


class FileGate(Custom):
    """Holds when a file in the project's folder has been written."""

    def __init__(self, name: str, definition: OwnPhase, earlier: Sequence[Phase]) -> None:
        super().__init__(name, definition, earlier)
        self.writes = (self.target,)

    def outcome(self, project: Project, state: State, present: Change) -> str:
        return f"{code(self.target)} was {'written' if project.text(self.target) else 'not written'}"

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        return False


class CommandGate(Custom):
    """Holds when a command has passed. After implement, that is on the present tree."""

    def __init__(self, name: str, definition: OwnPhase, earlier: Sequence[Phase]) -> None:
        super().__init__(name, definition, earlier)
        self.evidence = "tree" if self.writer else None

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        return [*super().notes(project, state, agent), f"To finish, Relay runs `{self.target}`, which must pass."]

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        result = checks.run_command(project, self.target, report)
        if failure := checks.failure_report([result]):
            if result.failed and self.writer and not self.has_skill:
                raise Rework(failure, f"relay phase reopen {self.writer}", headline=failure.split(". Its log")[0])
            raise RelayError(failure)
        with project.edit() as state:
            state.evidence.gates[self.name] = workspace.change(project)

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        result = checks.result_of(state, self.target, present.tree)
        return None if not self.writer or (result and result.passed) else f"`{self.target}` has not passed on this tree"

    def outcome(self, project: Project, state: State, present: Change) -> str:
        if not self.writer:
            return f"{code(self.target)} {'passed' if self.name in state.evidence.gates else 'did not pass'} beforehand"
        result = checks.result_of(state, self.target, present.tree)
        return f"{code(self.target)} {text(checks.describe(result)) if result else 'was not run'}"


class ApprovalGate(Custom):
    """Holds when a person has approved. After implement, that is of the present change."""

    settles = "approval"

    def __init__(self, name: str, definition: OwnPhase, earlier: Sequence[Phase]) -> None:
        super().__init__(name, definition, earlier)
        self.evidence = "change" if self.writer else None

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        if self._approval(project, state, workspace.change(project)):
            return ["The person has approved, so just run Finish."]
        return [*super().notes(project, state, agent), "When you finish, Relay asks the person for their approval."]

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        present = workspace.change(project)
        with project.edit() as state:
            if self._approval(project, state, present):
                state.evidence.gates[self.name] = present
            else:
                look = f"the change in {project.worktree}" if self.writer else f"the files in {project.dir}"
                asked = questions.add(state, f"{self.name} needs your approval: see {look}", "approval")
                asked.gate, asked.change = self.name, present
                asked.shown = asked.shown or approvals.snapshot(project)
                asked.phase = self.name if self.has_skill else self.writer or self.previous
        questions.stop_if_waiting(project)

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        holds = not self.writer or self._approval(project, state, present)
        return None if holds else "the change is not the one that was approved"

    def on_done(self, state: State) -> None:
        for question in state.questions:
            if question.gate == self.name and not self.writer:
                question.change = None  # so that it is asked again if the phase is reopened

    def outcome(self, project: Project, state: State, present: Change) -> str:
        is_approved = self._approval(project, state, present) if self.writer else self.name in state.evidence.gates
        if not is_approved or self.writer:
            return "approved by a person" if is_approved else "not approved"
        asked = [question for question in state.questions if question.gate == self.name]
        edited = [name for question in asked[-1:] for name in approvals.rewritten_since(project, question)]
        return "approved by a person beforehand" + (f"; {text(listed(edited))} changed afterwards" if edited else "")

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        return not self.has_skill or bool(self._approval(project, project.state(), workspace.change(project)))

    def _approval(self, project: Project, state: State, present: Change) -> Question | None:
        last = next((question for question in reversed(state.questions) if question.gate == self.name), None)
        if last is None or not last.is_approved or last.change is None:
            return None
        if self.writer:
            return last if changes.same(project.repo, last.change, present) else None
        return last if last.shown is None or last.shown == approvals.snapshot(project) else None
