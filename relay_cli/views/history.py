"""What is known of a change once its base holds it, or its project is archived."""

from functools import lru_cache
from pathlib import Path

from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.git.repository import commit_of, is_ancestor
from relay_cli.projects import workspace
from relay_cli.projects.records import Project, State

_has_merged = lru_cache(maxsize=500)(changes.has_merged)  # it is asked only about hashes


def change(project: Project, state: State) -> Change:
    """Return the project's change. A base that has merged it leaves no difference, so it is then the one on record."""
    saved = project.manifest.saved if project.is_archived else None
    present = workspace.change(project, saved.tip if saved else None)
    if present.base != present.head:
        return present
    recorded = [each for each in (*state.evidence.changes(), state.evidence.last_reviewed) if each]
    merged = [each for each in recorded if each.base != each.head and _holds(project.repo, present.head, each.head)]
    return next((each for each in merged if each.head == present.head), merged[0] if merged else present)


def has_merged(project: Project, made: Change) -> bool:
    """Whether the base, as last fetched, has taken the change in."""
    base = workspace.base_commit(project)
    return bool(base and base != made.base != made.head and _has_merged(project.repo, made.head, base))


def _holds(repo: Path, tip: str, commit: str) -> bool:
    return bool(commit_of(repo, commit)) and is_ancestor(repo, commit, tip)
