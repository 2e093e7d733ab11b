"""Bring every idle project up to date with its base, and check it again."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from relay_cli.errors import RelayError
from relay_cli.git import rebases, worktrees
from relay_cli.projects import activity, catalog, checks, merged, watches, workspace
from relay_cli.projects.records import Project
from relay_cli.pulls import rebasing
from relay_cli.sessions import registry
from relay_cli.stacks import records as stacks
from relay_cli.store.locks import locked
from relay_cli.text import Progress, listed
from relay_cli.views import summary
from relay_cli.workflow import publishing, transitions


@dataclass
class ProjectUpdate:
    slug: str
    branch: Literal["rebased", "up to date", "conflict", "left"] = "left"
    checks: Literal["passed", "failed", "not run"] = "not run"
    pushed: bool = False
    note: str = ""
    has_failed: bool = False


def update_all(report: Progress) -> list[ProjectUpdate]:
    """A project that fails stops no other, and one that conflicts is put back as it was."""
    updates = []
    for slug in _bases_first():
        updates.append(update := ProjectUpdate(slug))
        try:
            _update(catalog.get(slug), update, lambda line: report(f"{updates[-1].slug}: {line}"))
        except (RelayError, OSError) as error:
            update.note, update.has_failed = getattr(error, "message", str(error)), True
    return updates


def _bases_first() -> list[str]:
    """Return the active projects' slugs, each after the project whose branch is its base."""
    slugs, owners, bases = catalog.slugs("active"), {}, {}
    for slug in slugs:
        with suppress(RelayError, OSError):  # its own row will say what is wrong
            project = catalog.get(slug)
            owners[project.repo, project.manifest.branch] = slug
            bases[slug] = project.repo, project.manifest.base_branch

    def depth(slug: str) -> int:
        chain = [slug]
        while chain[-1] in bases and (below := owners.get(bases[chain[-1]])) and below not in chain:
            chain.append(below)
        return len(chain)

    return sorted(slugs, key=depth)


def _update(project: Project, update: ProjectUpdate, report: Progress) -> None:
    with locked(project.dir / ".pr.lock"):
        update.note = _why_left(project, report) or ""
        if update.note:
            return
        _rebase(project, update, report)
        if (present := workspace.change(project)).base == present.head:
            return
        if checks.not_passed(project, present.tree):
            checks.run(project, report, only_missing=True)
        if failing := checks.not_passed(project, present.tree):
            update.checks = "failed"
            raise RelayError(f"{listed([f'`{entry.run}`' for entry in failing])} failed: relay check {project.slug}")
        if any(entry.applies for entry in checks.plan(project, present.tree)):
            update.checks = "passed"
        if project.state().published:
            opened = publishing.after_rebase(project, report)
            update.pushed = bool(opened and opened.url)
        else:
            transitions.recheck(project, report)
        if due := summary.view(project)["phase"]:
            update.note = f"{due} is due: relay resume {project.slug}"


def _rebase(project: Project, update: ProjectUpdate, report: Progress) -> None:
    try:
        update.branch = "rebased" if rebasing.rebase(project, report) else "up to date"
    except RelayError:
        if not rebases.in_progress(project.worktree):
            raise
        files, update.branch = rebases.conflicts(project.worktree), "conflict"
        rebases.undo(project.worktree, project.manifest.branch, report)
        raise RelayError(f"in {listed(files)}. To resolve it: relay pr rebase {project.slug}") from None


def _why_left(project: Project, report: Progress) -> str | None:
    adopted = project.manifest.adopted
    if stack := stacks.of(project) or stacks.holding(project):
        return f"it moves with its stack: relay stack sync {stack.slug}"
    if registry.is_live(project.slug) or project.slug in activity.busy():
        return "its agent is running"
    if adopted and (adopted.only_watches or adopted.strangers):
        return "Relay only watches it"
    if watches.last_state(project.slug) == "closed":
        return "its pull request is closed"
    if project.is_in_users_checkout:
        return "it is in your own checkout"
    if rebases.in_progress(folder := workspace.require(project)):
        return "it is in the middle of a rebase"
    if worktrees.uncommitted(folder):
        return "it has uncommitted files"
    merged.fetch(project, report)
    status = merged.merge_status(project, report)
    return "it has merged" if status.kind == "merged" or status.after_merge else None
