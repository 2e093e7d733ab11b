"""Cut a stack's goal into layers."""

from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.projects.records import Project
from relay_cli.stacks.parent import parts
from relay_cli.text import Progress
from relay_cli.workflow.phase import Phase


class OutlinePhase(Phase):
    skill = STACK
    writes = ("requirements.md", "plan.md")

    def gate(self, project: Project, report: Progress) -> None:
        super().gate(project, report)
        if not parts(project.state()):
            raise RelayError("no layer has been added", f'relay stack add {project.slug} "TASK"')


PHASE = OutlinePhase("outline")
