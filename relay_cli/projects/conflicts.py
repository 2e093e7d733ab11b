"""Find the open projects that conflict with their trunk or with each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path, PurePosixPath

from relay_cli.git import bases, changes, merges, repository
from relay_cli.projects import catalog, merged, moves, watches
from relay_cli.projects.known_conflicts import Conflict
from relay_cli.projects.records import Project
from relay_cli.text import Progress


@dataclass
class Group:
    """The open projects of one repository that are bound for one branch."""

    repo: Path
    trunk: str
    trunk_tip: str
    projects: dict[str, Project] = field(default_factory=dict)  # those with a change, by slug
    tips: dict[str, str] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)

    def conflict(self, slugs: Sequence[str], files: Sequence[str] = (), check: str | None = None) -> Conflict:
        tips = {slug: self.tips[slug] for slug in slugs}
        branches = {slug: self.projects[slug].manifest.branch for slug in slugs}
        return Conflict(
            repo=str(self.repo), trunk=self.trunk, tips=tips, branches=branches, files=list(files), check=check
        )


def find(repo: Path | None, report: Progress) -> Iterator[Group]:
    """Merge the commits of each open project, in one repository or in all, with the trunk and with the others."""
    by_repo = defaultdict(list)
    for project in catalog.readable():
        if (
            repo in (None, project.repo)
            and project.repo.is_dir()
            and watches.last_state(project.slug) in (None, "open")
        ):
            by_repo[project.repo].append(moves.follow(project))
    for root, projects in by_repo.items():
        base_of = {project.remote_branch: project.manifest.base_branch for project in projects}
        by_trunk = defaultdict(list)
        for project in projects:
            by_trunk[_bound_for(project.manifest.base_branch, base_of)].append(project)
        for trunk, bound in by_trunk.items():
            merged.fetch_branches(root, [trunk], report)
            if tip := bases.known_commit(root, bound[0].remotes.base, trunk):
                yield _compare(Group(root, trunk, tip), bound)
            else:
                report(f"warning: left out {', '.join(each.slug for each in bound)}: the base {trunk} is gone")


def _bound_for(base: str, base_of: dict[str, str]) -> str:
    """Follow a base that is another project's branch down to one that is not."""
    for _ in base_of:
        base = base_of.get(base, base)
    return base


def _compare(group: Group, projects: Sequence[Project]) -> Group:
    repo, trunk = group.repo, group.trunk_tip
    present = [(p, tip) for p in projects if (tip := repository.tip_of(repo, p.manifest.branch))]
    touched, with_trunk = {}, {}
    for (project, tip), merge in zip(present, merges.of_pairs(repo, [(trunk, tip) for _, tip in present]), strict=True):
        if files := {*changes.paths(repo, trunk, merge.tree), *merge.conflicts}:
            slug = project.slug
            group.projects[slug], group.tips[slug] = project, tip
            touched[slug], with_trunk[slug] = files, merge.conflicts
            if not merge.is_clean:
                group.conflicts.append(group.conflict([slug], merge.conflicts))
    # One's file may be the other's folder.
    reach = {
        slug: files | {str(folder) for path in files for folder in PurePosixPath(path).parents}
        for slug, files in touched.items()
    }
    shared = {
        (one, other): files
        for one, other in combinations(touched, 2)
        if (files := touched[one] & reach[other] | touched[other] & reach[one])
        and not _move_together(group.projects[one], group.projects[other])
    }
    results = merges.of_pairs(repo, [(group.tips[one], group.tips[other]) for one, other in shared])
    for ((one, other), files), merge in zip(shared.items(), results, strict=True):
        of_the_trunk = {*with_trunk[one], *with_trunk[other]} - files  # the newer of the two brings the trunk along
        if own := [path for path in merge.conflicts if path not in of_the_trunk]:
            group.conflicts.append(group.conflict([one, other], own))
    return group


def _move_together(one: Project, other: Project) -> bool:
    return one.manifest.owner is not None and one.manifest.owner == other.manifest.owner
