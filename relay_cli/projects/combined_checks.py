"""Run the checks on several projects merged together, and narrow a failure to those that cause it."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from relay_cli import agents
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.scratch import Blueprint
from relay_cli.checks import planning
from relay_cli.checks.planning import Planned
from relay_cli.checks.running import CheckRunner
from relay_cli.checks.scratch_runs import Pool
from relay_cli.errors import RelayError
from relay_cli.git import changes, merges
from relay_cli.projects import access, settings
from relay_cli.projects.conflicts import Group
from relay_cli.store import paths
from relay_cli.text import Progress, listed, silent


@dataclass
class Checked:
    projects: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # each with the reason
    checks: list[str] = field(default_factory=list)


def run(group: Group, report: Progress, confirm: Confirm) -> Checked:
    """Check the group's projects together, and add each failure to its conflicts.

    Those that do not merge with each other go in separate combinations, each with as many of the rest as it can take.
    """
    checked = Checked()
    for slug, project in group.projects.items():
        if project.strangers:
            checked.left_out[slug] = "you have not agreed to run its code"
        elif any(list(conflict.tips) == [slug] for conflict in group.conflicts):
            checked.left_out[slug] = f"it conflicts with {group.trunk}"
        else:
            checked.projects.append(slug)
    waiting = checked.projects
    while waiting:
        members: list[str] = []
        commit = group.trunk_tip
        for slug in dict.fromkeys([*waiting, *checked.projects]):
            if combined := merges.commit(group.repo, commit, group.tips[slug]):
                members, commit = [*members, slug], combined
        checked.checks = list(dict.fromkeys([*checked.checks, *_check(group, members, commit, report, confirm)]))
        waiting = [slug for slug in waiting[1:] if slug not in members]
    return checked


def _check(group: Group, members: list[str], commit: str, report: Progress, confirm: Confirm) -> list[str]:
    """Run the checks on one combination, in a scratch checkout. Returns their commands."""
    projects = [group.projects[slug] for slug in members]
    strictest = max(projects, key=lambda project: access.has_sandbox(agents.get(project.manifest.agent)))
    found, changed = settings.of(strictest), changes.paths(group.repo, group.trunk_tip, commit)
    planned = planning.for_tree(group.repo, found.config, found.source, found.trunk, commit, changed)
    if not (planned := [entry for entry in planned if entry.applies]):
        return []
    like, config = access.checkout(strictest), found.config.worktree
    with Pool(Blueprint(like, commit, config, found.trunk, _log("setup"), report, confirm, borrows=True)) as pool:
        if unready := pool.open():
            fix = "relay conflicts --checks --yes" if unready.needs_consent else None
            raise RelayError(f"the combination cannot be checked without {unready.reason}", fix)
        combinations = _Combinations(group, pool, report)
        for entry in planned:
            rest, fails = members, partial(combinations.fails, entry)
            while rest and fails(rest):
                culprits = narrow(rest, fails)
                conflict = group.conflict(sorted(culprits), check=entry.run)
                conflict.log = str(combinations.log(entry, culprits))
                if all((known.tips, known.check) != (conflict.tips, entry.run) for known in group.conflicts):
                    group.conflicts.append(conflict)
                rest = [slug for slug in rest if culprits and slug != culprits[-1]]  # another pair may fail too
    return [entry.run for entry in planned]


def narrow(failing: Sequence[str], fails: Callable[[Sequence[str]], bool]) -> list[str]:
    """Return a part of `failing` that fails too, and that needs each of its members to. It keeps their order."""
    needed: list[str] = []
    rest = list(failing)
    while rest and not fails(needed):
        last = bisect_left(range(1, len(rest)), True, key=lambda count: fails([*rest[:count], *needed]))
        needed, rest = [rest[last], *needed], rest[:last]
    return needed


@dataclass
class _Combinations:
    group: Group
    pool: Pool
    report: Progress
    known: dict[tuple[str, ...], bool] = field(default_factory=dict)

    def fails(self, entry: Planned, slugs: Sequence[str]) -> bool:
        if (key := (entry.run, *slugs)) not in self.known:
            self.known[key] = self._run(entry, slugs)
        return self.known[key]

    def log(self, entry: Planned, slugs: Sequence[str]) -> Path:
        return _log(hashlib.sha256(repr((self.group.repo, entry.run, *slugs)).encode()).hexdigest()[:12])

    def _run(self, entry: Planned, slugs: Sequence[str]) -> bool:
        group, commit = self.group, self.group.trunk_tip
        for slug in slugs:
            if (combined := merges.commit(group.repo, commit, group.tips[slug])) is None:
                return False  # it merges only after another, so this part says nothing
            commit = combined
        log = self.log(entry, slugs)
        changed = changes.paths(group.repo, group.trunk_tip, commit)
        runner = CheckRunner(group.repo, self.pool, commit, group.trunk_tip, changed, silent)
        self.report(f"$ {entry.run}  (on {listed([group.trunk, *slugs])})")
        log.unlink(missing_ok=True)
        for _ in range(entry.check.retries + 1):
            if (verdict := runner.run(entry, log).verdict).status != "failed":
                break
        if (
            verdict.obstacle and not verdict.ruling and not any(key[0] == entry.run for key in self.known)
        ):  # a part may lack the tests
            raise RelayError(f"`{entry.run}` {verdict.outcome}. {verdict.obstacle.remedy}. Its log is {log}")
        return verdict.status == "failed"


def _log(name: str) -> Path:
    return paths.conflict_logs() / f"{name}.log"
