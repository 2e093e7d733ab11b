"""The actions on a program that make worktrees or start agents, and so are a launcher's to carry out."""

from dataclasses import asdict
from typing import Any

from relay_cli.programs import children, workers
from relay_cli.programs.records import Program
from relay_cli.text import Progress


def dispatch(report: Progress, slug: str, item: str, launch: bool) -> str:
    return workers.dispatch(Program(slug), item, launch, report).slug


def revive(report: Progress, slug: str) -> None:
    workers.revive(Program(slug), report)


def tick(report: Progress, slug: str) -> dict[str, Any]:
    return asdict(children.tick(Program(slug), report))


def change(report: Progress, slug: str, item: str, body: str, sender: str) -> dict[str, Any]:
    return asdict(workers.request_change(Program(slug), item, body, sender, report))


def cleanup(report: Progress, slug: str, item: str) -> None:
    workers.clean_up(Program(slug), item, report)
