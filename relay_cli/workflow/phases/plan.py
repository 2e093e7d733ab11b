"""Decide how to make the change."""

from relay_cli.projects.records import Project
from relay_cli.workflow.phase import Phase


class PlanPhase(Phase):
    reads = ("requirements.md", "notes.md")
    writes = ("plan.md",)

    def needs_only_gate(self, project: Project) -> bool:
        """Clarify has written it, and it has not been sent back or reopened since."""
        return bool(project.text("plan.md")) and project.state().of(self.name).starts <= 1


PHASE = PlanPhase("plan")
