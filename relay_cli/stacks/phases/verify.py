"""Check a stack's goal on the merged code."""

from relay_cli.config.workflows import STACK
from relay_cli.workflow.phase import Phase


class Verify(Phase):
    skill = STACK
    reads = ("requirements.md",)
    writes = ("verification.md",)


PHASE = Verify("verify")
