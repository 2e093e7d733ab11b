"""The actions on a pull request. They need the user's credentials, which a sandbox may not reach."""

from typing import Any

from relay_cli.errors import RelayError
from relay_cli.projects import access, catalog, hosting, watches
from relay_cli.projects.records import Project
from relay_cli.pulls import rebasing, replies
from relay_cli.pulls.publish import Opened
from relay_cli.sessions.requests import Handler
from relay_cli.stacks import layers
from relay_cli.stacks import records as stacks
from relay_cli.store.locks import locked
from relay_cli.text import Progress
from relay_cli.watcher import observe
from relay_cli.workflow import publishing


def carry_out(report: Progress, step: str, slug: str, agent: str | None, **arguments: Any) -> Any:
    """Carry out one step on a project's pull request, in this process.

    `agent` is the sandboxed one that asks, whose limits then hold for the branch's hooks and checks.
    """
    project = catalog.find_active(slug)
    if step in _ON_THE_FORGE:
        return _ON_THE_FORGE[step](project, **arguments)
    # A launcher goes on when the command that asked is killed, and the agent then runs that command again.
    with locked(project.dir / ".pr.lock"), access.for_agent(project, agent):
        return _ON_THE_BRANCH[step](project, report, **arguments)


def _open(project: Project, report: Progress, draft: bool) -> Opened:
    return _published(project, publishing.open_pull_request(project, report, draft))


def _push(project: Project, report: Progress) -> Opened:
    return _published(project, publishing.push(project, report))


def _rebase(project: Project, report: Progress) -> Opened | None:
    """Rebase the branch, and push it if it is published. Returns None where nothing was pushed."""

    moved = rebasing.rebase(project, report)
    report(f"Rebased onto {project.manifest.base_branch}." if moved else "The branch is up to date.")
    opened = publishing.after_rebase(project, report)
    return _published(project, opened) if opened else None


def _published(project: Project, opened: Opened) -> Opened:
    if stack := stacks.holding(project):
        layers.refresh_listings(stack)
    return opened


def _rerun(project: Project, check: str) -> str:
    outcome = replies.rerun(hosting.require_pull(project), check)
    project.log("rerun", outcome)
    return outcome


def _reply(project: Project, item: str, body: str, resolve: bool) -> replies.Reply:
    sent = replies.reply(project.slug, hosting.require_pull(project), item, body, resolve)
    if sent.posted:
        project.log("replied", f"replied: {sent.url}")
    return sent


def _read(project: Project, reader: str | None) -> None:
    known = watches.read(project.slug) or hosting.watch_for(project)
    try:
        observe.observe(project, known, reader=reader)
    except RelayError as error:
        with watches.edit(project.slug, known) as watch:
            watch.error = error.message
        raise


_ON_THE_BRANCH: dict[str, Handler] = {"open": _open, "push": _push, "rebase": _rebase}
_ON_THE_FORGE: dict[str, Handler] = {"rerun": _rerun, "reply": _reply, "read": _read}
