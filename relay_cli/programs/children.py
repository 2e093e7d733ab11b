"""What an item's project says of it: from disk alone, or after asking git and GitHub."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.programs import model, pools
from relay_cli.programs.model import UNDER_WAY, Item, ItemStatus, ProgramPlan
from relay_cli.programs.records import Program, digest
from relay_cli.projects import catalog, hosting, merged
from relay_cli.projects.records import Project
from relay_cli.text import Progress
from relay_cli.views import summary


class Missing(RelayError):
    """An item has no project on disk."""


@dataclass(frozen=True)
class Child:
    """An unreadable one is a warning. Its item stays as it was, so it frees no slot."""

    view: Mapping[str, Any] = field(default_factory=dict)
    warning: str | None = None


@dataclass
class TickResult:
    changes: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)


def project_of(item: Item) -> Project:
    if project := catalog.lookup(item.project):
        return project
    raise Missing(f"the project of {item.id} is missing" if item.project else f"{item.id} has not been dispatched")


def look(plan: ProgramPlan) -> dict[str, Child]:
    """Return the children of the items under way. Those that have published count as in review from here on."""
    found = {}
    for item in plan.items:
        if item.status in UNDER_WAY:
            try:
                state = (project := project_of(item)).state()
                found[item.id] = Child(
                    summary.view(project, state), "its project is archived" if project.is_archived else None
                )
                item.status = "in-review" if state.published else item.status
            except (RelayError, OSError) as error:
                found[item.id] = Child(warning=str(error))
    return found


def pull_state(item: Item, report: Progress) -> str:
    """Return merged, closed, open or building. GitHub's word is final, where there is a pull request."""
    project = project_of(item)
    if pull := hosting.pull_of(project):
        return forges.get_pull(pull).state
    state = project.state()
    if project.is_archived and (saved := project.manifest.saved) and saved.branch_is_spent and state.published:
        return "merged"
    merged.fetch(project, report)
    return (
        "merged" if merged.merge_status(project, report).kind == "merged" else "open" if state.published else "building"
    )


def tick(program: Program, report: Progress) -> TickResult:
    """Bring the plan up to date with what has happened to the items' projects.

    The network is asked before the lock is taken. Nothing is written if nothing has changed.
    """
    ticked, states = TickResult(), {}
    for item in program.read().items:
        if item.status in UNDER_WAY:
            try:
                states[item.id] = pull_state(item, report)
            except (RelayError, OSError) as error:
                ticked.warnings[item.id] = str(error)
    with program.edit(even_ended=True) as edit:
        for item in list(edit.plan.items):
            if item.id in states and item.status in UNDER_WAY:
                ticked.changes += record(edit.plan, item, states[item.id])
        edit.events.extend(ticked.changes)
    return ticked


def record(plan: ProgramPlan, item: Item, now: str) -> list[str]:
    """Bring an item and its slot in line with its pull request's state, and say what changed."""
    if now == "building" or not item.project:
        return []
    status: ItemStatus = "merged" if now == "merged" else "in-review"
    if now == "open":
        pools.take(plan.slug, item.project, regardless=True)
    else:
        pools.release(plan.slug, item.project)
    if (item.status, item.closed) == (status, now == "closed"):
        return []
    item.status, item.closed = status, now == "closed"
    if now == "merged":
        return [f"{item.id} merged", *_follow_up_what_was_missed(plan, item)]
    return [f"{item.id} {'was closed without merging' if item.closed else 'is in review'}"]


def _follow_up_what_was_missed(plan: ProgramPlan, item: Item) -> list[str]:
    """Make an item of the changes that were asked for, and that the merged pull request did not have yet."""
    project = project_of(item)
    if not (missed := [each.text for each in project.state().unpublished_amendments]):
        return []
    later = model.follow_up(plan, item, "\n\n".join(missed))
    item.requests |= {key: later.id for text in missed if (key := request_key(text)) in item.requests}
    words = f"Your pull request has merged, so {later.id} makes the rest of the change. Commit what you have, and stop."
    mailbox.post(project.slug, mailbox.RELAY, words, "followed-up")
    return [f"{item.id} merged without a change that was asked for, so that is now {later.id}"]


def request_key(body: str) -> str:
    return digest(body.strip().encode())[:16]
