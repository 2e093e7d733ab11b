"""Settle what the task asks for."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError
from relay_cli.evidence import criteria_file
from relay_cli.projects import questions
from relay_cli.projects.records import Project, State
from relay_cli.text import Progress
from relay_cli.workflow.phase import Phase


class Clarify(Phase):
    writes = ("requirements.md",)
    settles = "ask"

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        plan_too = (
            "If the work is small (a few files, and no design to choose), also write a plan of a few lines in "
            f"{project.dir / 'plan.md'}. The plan then needs no run of its own."
        )
        return [plan_too] if "plan" in state.order and "challenge" not in state.order else []

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        criteria_file.wanted(project)  # which raises if their numbers are ambiguous
        if waiting := project.state().open_questions:
            raise RelayError(f"a question is still open: {waiting[0].text}", questions.command(project, waiting[0]))


PHASE = Clarify("clarify")
