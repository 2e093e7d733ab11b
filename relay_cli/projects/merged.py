"""Whether a project's commits have reached its base: by a merge, a squash or a rebase, with or without a forge."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, remotes, repository, worktrees
from relay_cli.git.remotes import Unreachable
from relay_cli.git.repository import commit_of, is_ancestor, tip_of
from relay_cli.git.run import git
from relay_cli.projects import hosting, moves, workspace
from relay_cli.projects.records import Project
from relay_cli.store.locks import locked
from relay_cli.text import Progress


@dataclass(frozen=True)
class MergeStatus:
    kind: Literal["empty", "merged", "unmerged"]
    tip: str | None  # the commit that was judged
    commits: list[str] = field(default_factory=list)  # those that nothing has merged, one line each
    after_merge: bool = False  # its pull request merged, but without these commits


def targets(project: Project) -> list[str]:
    """Return the branches that the project's work may be merged into."""
    manifest = project.manifest
    return list(dict.fromkeys((manifest.base_branch, manifest.trunk)))


def fetch(project: Project, report: Progress) -> None:
    fetch_branches(project.repo, targets(project), report)


def fetch_branches(repo: Path, branches: list[str], report: Progress) -> None:
    if remote := remotes.choose(repo).base:
        with locked(repository.locate(repo).lock):
            for branch in branches:
                try:
                    remotes.fetch(repo, remote, branch)
                except Unreachable as error:
                    report(f"Using {branch} as last fetched: {error.message}")


def merge_status(project: Project, report: Progress) -> MergeStatus:
    repo, manifest = project.repo, project.manifest
    tip = branch_tip(project)
    if tip is None or tip == manifest.start_sha:
        return MergeStatus("empty", tip)
    change, remote = workspace.change(project, tip), project.remotes.base
    for target in filter(None, (bases.known_ref(repo, remote, branch) for branch in targets(project))):
        if is_ancestor(repo, tip, target):  # as is a branch that only ever caught up with its base
            return MergeStatus("merged" if had_commits(project, tip) else "empty", tip)
        if changes.landed(repo, change, target):
            return MergeStatus("merged", tip)
    merged_head = _merged_head(project, report)
    if merged_head and is_ancestor(repo, tip, merged_head):
        return MergeStatus("merged", tip)
    outside = git(repo, "log", "--format=%h %s", tip, "--not", change.base, *filter(None, [merged_head]))
    return (
        MergeStatus("unmerged", tip, outside.split("\n"), bool(merged_head)) if outside else MergeStatus("empty", tip)
    )


def branch_tip(project: Project) -> str | None:
    """Return the commit of the project's branch, or of its worktree if the branch is gone."""
    tip = tip_of(project.repo, project.manifest.branch)
    if project.manifest.adopted and not tip:  # its checkout may be the user's, and on any branch by now
        published = project.state().published
        return commit_of(project.repo, published.head if published else moves.adoption_ref(project.slug))
    return tip or (commit_of(project.worktree, "HEAD") if worktrees.is_whole(project.worktree) else None)


def had_commits(project: Project, tip: str) -> bool:
    if (published := project.state().published) and published.head == tip:
        return True
    if (
        project.manifest.adopted
        and commit_of(project.repo, moves.adoption_ref(project.slug)) != project.manifest.start_sha
    ):
        return True
    return any(repository.made_a_commit(*entry) for entry in repository.reflog(project.repo, project.manifest.branch))


def _merged_head(project: Project, report: Progress) -> str | None:
    """Return the head that the forge merged. Git cannot recognise a merge whose content was altered."""
    if (known := hosting.pull_of(project)) is None:
        return None
    forge = forges.of(known.repository)
    try:
        pull = forges.get_pull(known)
    except RelayError as error:
        report(f"Judging {project.slug} without {forge.title}: {error.message}")
        return None
    if pull.state != "merged":
        return None
    if not commit_of(project.repo, pull.head_sha) and (remote := project.remotes.base):
        with suppress(Unreachable):
            remotes.fetch_refs(project.repo, remote, forge.head_ref(pull.number))
    return commit_of(project.repo, pull.head_sha)
