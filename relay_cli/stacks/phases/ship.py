"""Deliver a stack's layers, and see each of them merge."""

from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.projects.records import Project
from relay_cli.stacks import shipping
from relay_cli.stacks.parent import parts
from relay_cli.stacks.records import Stack
from relay_cli.text import Progress, listed
from relay_cli.workflow.phase import Phase


class Ship(Phase):
    skill = STACK
    reads = ("requirements.md", "plan.md")

    def finish_advice(self) -> str:
        return f"{super().finish_advice()}, once every layer has merged"

    def gate(self, project: Project, report: Progress) -> None:
        layers = parts(project.state())
        if not layers or not all(layers.values()):
            unmerged = listed([slug for slug, has_merged in layers.items() if not has_merged]) or "everything"
            raise RelayError(f"still to merge: {unmerged}", f"relay stack sync {project.slug}")

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        shipping.ship_unattended(Stack(project), report)
        return True


PHASE = Ship("ship")
