"""Decide how to make the change."""

from relay_cli.workflow.phase import Phase


class Plan(Phase):
    reads = ("requirements.md", "notes.md")
    writes = ("plan.md",)


PHASE = Plan("plan")
