"""The actions on a stack that change other worktrees or start agents, and so are a launcher's to carry out."""

from relay_cli.projects import create
from relay_cli.stacks import arranging, layers, records, shipping
from relay_cli.stacks import sync as syncing
from relay_cli.text import Progress


def add(
    report: Progress,
    slug: str,
    task: str,
    name: str | None,
    agent: str | None,
    workflow: str | None,
    branch: str | None = None,
    before: str | None = None,
) -> str:
    return layers.add(
        records.find(slug), create.ProjectSpec(task, name, agent, workflow, branch=branch), report, before
    ).slug


def drop(report: Progress, slug: str, layer: str) -> None:
    layers.drop(records.find(slug), layer, report)


def move(report: Progress, slug: str, layer: str, before: str | None) -> None:
    arranging.move(records.find(slug), layer, before, report)


def restore(report: Progress, slug: str, layer: str) -> None:
    arranging.restore(records.find(slug), layer, report)


def sync(report: Progress, slug: str, go_on: bool, onto_newest: bool) -> syncing.Synced:
    return syncing.run(records.find(slug), report, go_on, onto_newest)


def abort(report: Progress, slug: str) -> None:
    syncing.abort(records.find(slug), report)


def deliver(report: Progress, slug: str, in_tabs: bool) -> bool:
    return shipping.deliver(records.find(slug), report, in_tabs)


def advance(report: Progress, slug: str) -> None:
    shipping.advance(records.find(slug))
