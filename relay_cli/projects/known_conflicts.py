"""What `relay conflicts` last found, kept so that status can show it without running git."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.git import repository
from relay_cli.projects import catalog
from relay_cli.store import paths, records
from relay_cli.store.clock import stamp
from relay_cli.text import listed, one_line


class Conflict(Record):
    """One project that conflicts with its trunk, or several that do with each other: in files, or by a check."""

    repo: str
    trunk: str
    tips: dict[str, str]  # the commit that was merged, by slug; empty when the trunk fails a check by itself
    branches: dict[str, str]
    files: list[str] = Field(default_factory=list)
    check: str | None = None
    log: str | None = None
    found: str = Field(default_factory=stamp)


class KnownConflicts(Record):
    conflicts: list[Conflict] = Field(default_factory=list)


def save(repo: Path | None, found: Sequence[Conflict], ran_checks: bool) -> None:
    """Replace what is known of one repository, or of all. A failed check that was not run again stays known."""
    if records.read_unless_damaged(paths.conflicts(), KnownConflicts) is None:
        paths.conflicts().unlink(missing_ok=True)
    with records.update(paths.conflicts(), KnownConflicts, KnownConflicts()) as known:
        kept = [
            each
            for each in known.conflicts
            if repo not in (None, Path(each.repo)) or (each.check and not ran_checks and not _has_moved(each))
        ]
        known.conflicts = [*filter(_is_open, kept), *found]


def by_slug() -> dict[str, list[dict[str, Any]]]:
    """Return the known conflicts among active projects, under each project that they involve."""
    found = defaultdict(list)
    known = records.read_unless_damaged(paths.conflicts(), KnownConflicts)
    for conflict in filter(_is_open, known.conflicts if known else ()):
        shown = view(conflict)
        for slug in conflict.tips:
            found[slug].append(shown)
    return found


def view(conflict: Conflict) -> dict[str, Any]:
    is_outdated = _has_moved(conflict)
    return {
        "projects": list(conflict.tips),
        **conflict.model_dump(include={"repo", "trunk", "files", "check", "log", "found"}),
        "is_outdated": is_outdated,
        "text": _describe(conflict) + " (before the latest commits)" * is_outdated,
    }


def _describe(conflict: Conflict) -> str:
    slugs = list(conflict.tips)
    names = " and ".join(slugs if len(slugs) > 1 else [*slugs, conflict.trunk])
    if conflict.check:
        verb = "fail together" if slugs else "fails by itself"
        return f"{names} {verb}: `{one_line(conflict.check, 100)}`"
    return f"{names} conflict" + (f" in {one_line(listed(conflict.files, 20))}" if conflict.files else "")


def _is_open(conflict: Conflict) -> bool:
    return all((catalog.status_dir("active") / slug).is_dir() for slug in conflict.tips)


def _has_moved(conflict: Conflict) -> bool:
    now = {
        slug: repository.ref_on_disk(Path(conflict.repo), f"refs/heads/{branch}")
        for slug, branch in conflict.branches.items()
    }
    return any(now[slug] not in (None, tip) for slug, tip in conflict.tips.items())
