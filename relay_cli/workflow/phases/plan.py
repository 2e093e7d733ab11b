"""Decide how to make the change."""

from relay_cli.projects.records import Project
from relay_cli.workflow.phase import Phase


class Plan(Phase):
    reads = ("requirements.md", "notes.md")
    writes = ("plan.md",)

    def is_folded(self, project: Project) -> bool:
        """Clarify has written it, and it has not been sent back or reopened since."""
        return bool(project.text("plan.md")) and project.state().of(self.name).starts <= 1


PHASE = Plan("plan")
