"""Which run the present code belongs to, so that a run started from a tool or a step finds its parent."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Lineage:
    workflow_id: str | None = None
    run_id: str | None = None
    depth: int = 0  # how many agents are waiting on this code

    def within(self, workflow_id: str | None) -> "Lineage":
        """Return the lineage for a run in a workflow. Naming another workflow starts a tree of its own."""
        return self if workflow_id in (None, self.workflow_id) else Lineage(workflow_id, None, self.depth)


_NONE = Lineage()
current: ContextVar[Lineage] = ContextVar("relay_lineage", default=_NONE)
