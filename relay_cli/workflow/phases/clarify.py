"""Settle what the task asks for."""

from relay_cli.errors import RelayError
from relay_cli.projects import questions
from relay_cli.projects.records import Project
from relay_cli.text import Progress
from relay_cli.workflow.phase import Phase


class Clarify(Phase):
    writes = ("requirements.md",)
    settles = "ask"

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        if waiting := project.state().open_questions:
            raise RelayError(f"a question is still open: {waiting[0].text}", questions.command(project, waiting[0]))


PHASE = Clarify("clarify")
