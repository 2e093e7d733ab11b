"""The workflow of a stack."""

from relay_cli.config.workflows import Workflow

WORKFLOW = "stack-ship"
WORKFLOWS = {WORKFLOW: Workflow(("outline", "ship", "verify"), "relay_cli.stacks.phases", skill=WORKFLOW)}
