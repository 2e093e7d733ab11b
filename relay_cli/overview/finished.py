"""The finished changes, in the order in which a person should read them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from relay_cli.config.workflows import STACK
from relay_cli.errors import RelayError
from relay_cli.git import changes
from relay_cli.git.run import git
from relay_cli.projects import catalog
from relay_cli.views.model import ProjectView


class FinishedChange(TypedDict):
    slug: str
    title: str
    repo: str
    finished: str  # when its last phase ended
    has_merged: bool
    unblocks: int
    verdict: str
    # None where its worktree or its base is gone
    open_findings: int | None  # or where it has had no review
    lines_to_read: int | None
    behind: int | None  # commits of its base, as last fetched


def gather(projects: Sequence[ProjectView], unblocks: Counter[str]) -> list[FinishedChange]:
    """List first what unblocks most, then what is quickest to judge. Merged work comes last."""
    found = [_entry(view, unblocks[view["slug"]]) for view in projects if _is_finished(view)]
    return sorted(found, key=_place)


def _is_finished(view: ProjectView) -> bool:
    if view["workflow"] == STACK:  # its layers are the changes
        return False
    return view["has_merged"] or view["deferred"] or view["phase"] is None


def _place(entry: FinishedChange) -> tuple[bool, int, bool, int, int, str]:
    lines, findings = entry["lines_to_read"], entry["open_findings"]
    return entry["has_merged"], -entry["unblocks"], lines is None, findings or 0, lines or 0, entry["finished"]


def _entry(view: ProjectView, unblocks: int) -> FinishedChange:
    entry = FinishedChange(
        slug=view["slug"],
        title=view["title"],
        repo=view["repo"],
        finished=max((phase.get("finished") or "" for phase in view["phases"].values()), default="") or view["updated"],
        has_merged=view["has_merged"],
        unblocks=unblocks,
        verdict="unknown",
        open_findings=None,
        lines_to_read=None,
        behind=None,
    )
    with suppress(RelayError, OSError):  # a broken repository must not hide the others
        _add_evidence(entry)
    return entry


def _add_evidence(entry: FinishedChange) -> None:
    from relay_cli.evidence import proving
    from relay_cli.projects import workspace
    from relay_cli.views import details, history  # with every gate, and `relay status` may need none

    project = catalog.get(entry["slug"])
    state = project.state()
    change = history.change(project, state)
    verdict = (proving.as_it_stood if entry["has_merged"] else proving.known)(project, state, change)
    entry["verdict"] = verdict.word if verdict else "not proved"
    if verdict and verdict.report.lines:
        entry["lines_to_read"] = sum(place.last - place.first + 1 for place in verdict.to_read)
    else:  # no test vouches for any of them
        files = changes.line_counts(project.repo, change.base, change.tree, finds_renames=True)
        entry["lines_to_read"] = sum((file["added"] or 0) + (file["removed"] or 0) for file in files)
    if review := details.review(project, state, change):
        entry["open_findings"] = sum(finding["status"] == "open" for finding in review["findings"])
    if not entry["has_merged"] and (base := workspace.base_commit(project)):
        entry["behind"] = int(git(project.repo, "rev-list", "--count", f"{change.head}..{base}"))
