"""The run log as trees, with their totals."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypedDict

from relay_cli.config.models import fields_of
from relay_cli.runs import log, usage
from relay_cli.runs.log import Run
from relay_cli.runs.outlines import OutlineView


class RunFields(TypedDict):
    run_id: str
    workflow_id: str
    parent_run_id: str | None
    name: str
    kind: str
    agent: str | None
    model: str | None
    conversation: str | None
    error: str | None
    started: str
    ended: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    usage_reported: bool
    is_relayed: bool
    folder: str | None
    outline: OutlineView | None


class RunView(RunFields):
    status: str
    seconds: float
    project: str | None
    log: str | None
    # With all the runs below it
    total_input_tokens: int
    total_output_tokens: int
    total_cost_usd: float | None
    run_count: int
    unknown_usage_count: int


class TreeRow(RunView):
    depth: int


class Forest:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = {run.run_id: run for run in runs}
        self._children: dict[str | None, list[Run]] = defaultdict(list)
        for run in sorted(runs, key=lambda run: (run.started, run.run_id)):
            self._children[run.parent_run_id if run.parent_run_id in self._runs else None].append(run)

    def roots(self) -> list[Run]:
        """Return the runs that have no parent, newest first."""
        return self._children[None][::-1]

    def every(self) -> list[Run]:
        """Return all runs, newest first."""
        return sorted(self._runs.values(), key=lambda run: run.run_id, reverse=True)

    def tree(self, key: str) -> list[TreeRow]:
        """Return a workflow's runs, or one run and all below it, depth first."""
        tops = [run for run in self._children[None] if run.workflow_id == key]
        tops = tops or ([self._runs[key]] if key in self._runs else [])
        return [row for top in tops for row in self.below(top)]

    def below(self, top: Run) -> list[TreeRow]:
        """Return one run and all below it, depth first."""
        return [{**self.view(run), "depth": depth} for depth, run in self._below(top, 0)]

    def view(self, run: Run) -> RunView:
        family = [member for _, member in self._below(run, 0)]
        spent = usage.total(family)
        return {
            **fields_of(RunFields, run),
            "status": "answered" if self._was_answered(run) else run.status,
            "seconds": (run.seconds or _age(run)) if run.status == "running" else run.seconds,
            "total_input_tokens": spent.input_tokens,
            "total_output_tokens": spent.output_tokens,
            "total_cost_usd": spent.cost_usd and round(spent.cost_usd, 6),
            "run_count": len(family),
            "unknown_usage_count": sum(member.is_usage_unknown for member in family),
            "project": self.project_of(run),
            "log": str(path) if run.status == "failed" and (path := self.log_of(run)) else None,
        }

    def _was_answered(self, run: Run) -> bool:
        parent = self._runs.get(run.parent_run_id or "")
        return run.status == "waiting" and parent is not None and (parent.status == "ok" or self._ran_again(run))

    def _ran_again(self, run: Run) -> bool:
        return any(each.name == run.name and each.run_id > run.run_id for each in self._children[run.parent_run_id])

    def log_of(self, run: Run) -> Path | None:
        """Return the file that says more of how a run went: its traceback, its script's output or its agent's."""
        places = [log.folder(run.run_id) / name for name in (log.TRACEBACK, "stderr.log", "output.jsonl")]
        parent = self._runs.get(run.parent_run_id or "")
        if parent and parent.folder and not self._ran_again(run):  # a step keeps only its last log
            places.append(Path(parent.folder, "logs", f"{run.name}.log"))
        return next((path for path in places if path.is_file() and path.stat().st_size), None)

    def project_of(self, run: Run) -> str | None:
        """Return the slug of the project that a run worked on."""
        return run.project or next((each.name for each in self._above(run) if each.kind == "project"), None)

    def root_of(self, run: Run) -> Run:
        return list(self._above(run))[-1]

    def _above(self, run: Run) -> Iterator[Run]:
        """Yield the run, then each of its ancestors."""
        yield run
        if parent := self._runs.get(run.parent_run_id or ""):
            yield from self._above(parent)

    def _below(self, run: Run, depth: int) -> Iterator[tuple[int, Run]]:
        yield depth, run
        for child in self._children.get(run.run_id, ()):
            yield from self._below(child, depth + 1)


def _age(run: Run) -> int:
    return round(time.time() - datetime.fromisoformat(run.started).timestamp())


def load() -> tuple[Forest, list[str]]:
    """Return every run, and a warning for each record that is damaged."""
    runs, damaged = log.load_all()
    return Forest(runs), damaged


def workflow(tree: Sequence[RunView]) -> dict[str, Any]:
    spent = usage.total([usage.Total(run["input_tokens"], run["output_tokens"]) for run in tree])
    cost = {"runCount": len(tree), "inputTokens": spent.input_tokens, "outputTokens": spent.output_tokens}
    return {"runs": list(tree), "cost": cost}


def tokens(tops: Sequence[RunView], way: Literal["input", "output"]) -> str:
    """Write the total of these runs and all below them. It ends in + if some did not report theirs."""
    count = sum(run["total_input_tokens"] if way == "input" else run["total_output_tokens"] for run in tops)
    if not any(run["unknown_usage_count"] for run in tops):
        return f"{count:,}"
    return f"{count:,}+" if count else "unknown"
