"""The actions on a pull request. They need the user's credentials, which a sandbox may not reach."""

from dataclasses import asdict
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.projects import access, catalog, hosting, watches
from relay_cli.projects.records import Project
from relay_cli.pulls import publish
from relay_cli.pulls.publish import Opened
from relay_cli.sessions.requests import Handler
from relay_cli.stacks import layers
from relay_cli.stacks import records as stacks
from relay_cli.store.locks import locked
from relay_cli.text import Progress
from relay_cli.workflow import follow_up, transitions


def carry_out(report: Progress, step: str, slug: str, agent: str | None, **arguments: Any) -> Any:
    """`agent` is the sandboxed one that asks, whose limits then hold for the branch's hooks and checks."""
    project = catalog.find_active(slug)
    if step in _ON_GITHUB:
        return _ON_GITHUB[step](project, **arguments)
    # A launcher goes on when the command that asked is killed, and the agent then runs that command again.
    with locked(project.dir / ".pr.lock"), access.for_agent(project, agent):
        return _ON_THE_BRANCH[step](project, report, **arguments)


def _open(project: Project, report: Progress, draft: bool) -> dict[str, Any]:
    return _published(project, publish.open_pull_request(project, report, draft))


def _push(project: Project, report: Progress) -> dict[str, Any]:
    return _published(project, follow_up.push(project, report))


def _rebase(project: Project, report: Progress) -> dict[str, Any] | None:
    """None where nothing was pushed."""

    moved, state = follow_up.rebase(project, report), project.state()
    report(f"Rebased onto {project.manifest.base_branch}." if moved else "The branch is up to date.")
    lapsed = transitions.lapsed(project, state)
    can_push = state.published and state.of("review").status == "done" and "review" not in lapsed
    if can_push and (lapsed or state.phase):
        return _push(project, report)
    if lapsed or state.phase:
        transitions.reopen_lapsed(project)  # so that `relay status` shows it
        needs_review = state.published and project.state().phase == "review"
        way_on = (
            follow_up.REVIEW_AND_PUSH if needs_review else f"relay {'pr push' if state.published else 'phase next'}"
        )
        report(f"Not pushed{', because its change needs a new review' if needs_review else ''}. Go on with: {way_on}")
    return None


def _published(project: Project, opened: Opened) -> dict[str, Any]:
    if stack := stacks.holding(project):
        layers.refresh_listings(stack)
    return asdict(opened)


def _rerun(project: Project, check: str) -> str:
    from relay_cli.pulls import replies

    outcome = replies.rerun(hosting.require_pull(project), check)
    project.log("rerun", outcome)
    return outcome


def _reply(project: Project, item: str, body: str, resolve: bool) -> dict[str, Any]:
    from relay_cli.pulls import replies

    sent = replies.reply(project.slug, hosting.require_pull(project), item, body, resolve)
    if sent.posted:
        project.log("replied", f"replied: {sent.url}")
    return asdict(sent)


def _read(project: Project, reader: str | None) -> None:
    from relay_cli.watcher import observe

    known = watches.read(project.slug) or hosting.watch_for(project)
    try:
        observe.observe(project, known, reader=reader)
    except RelayError as error:
        with watches.edit(project.slug, known) as watch:
            watch.error = error.message
        raise


_ON_THE_BRANCH: dict[str, Handler] = {"open": _open, "push": _push, "rebase": _rebase}
_ON_GITHUB: dict[str, Handler] = {"rerun": _rerun, "reply": _reply, "read": _read}
