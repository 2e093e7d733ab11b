"""Check a stack's goal on the merged code."""

from relay_cli.stacks.phases.workflows import WORKFLOW
from relay_cli.workflow.phase import Phase


class Verify(Phase):
    skill = WORKFLOW
    reads = ("requirements.md",)
    writes = ("verification.md",)


PHASE = Verify("verify")
