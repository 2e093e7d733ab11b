"""Follow a project whose branch was renamed, whose worktree was moved, or whose whole repository was."""

import os
import re
from pathlib import Path

from relay_cli.git import rebases, repository, worktrees
from relay_cli.git.repository import Repo, commit_of, tip_of
from relay_cli.git.run import attempt, query
from relay_cli.projects.records import Project
from relay_cli.store import files


def follow(project: Project) -> Project:
    """Bring the manifest up to date after `git worktree move` or `git branch -m`. Runs git only if one happened."""
    if project.manifest.status != "active" or project.is_archived or not project.repo.is_dir():
        return project
    if not (project.worktree.exists() or project.is_in_users_checkout):
        _follow_worktree(project)
    if repository.branch_on_disk(project.worktree) != project.manifest.branch:
        follow_branch(project)
    follow_adopted(project)
    return project


def follow_adopted(project: Project) -> None:
    """Point an adopted project at the checkout that has its branch, or else at the place for Relay's own."""
    adopted = project.manifest.adopted
    if adopted is None or worktrees.is_whole(Path(adopted.home)):
        place = adopted and adopted.home
    elif has_left_branch(project):
        holder = worktrees.on_branch(project.repo, project.manifest.branch)
        place = str(holder) if holder and holder.is_dir() else adopted.home
    else:
        return
    if place and place != project.manifest.worktree:
        with project.edit_manifest() as manifest:
            manifest.worktree, manifest.set_up = place, False


def has_left_branch(project: Project) -> bool:
    folder = project.worktree
    return repository.current_branch(folder) != project.manifest.branch and not rebases.in_progress(folder)


def adoption_ref(slug: str) -> str:
    """Return the ref that keeps an adopted branch's commit, as it was found."""
    return f"refs/relay/adopted/{slug}"


def belongs_to(project: Project, repo: Repo) -> bool:
    """Return whether a project whose repository has vanished was made in this one.

    Another clone has no ref of its own.
    """
    manifest = project.manifest
    if manifest.saved:
        return commit_of(repo.root, manifest.saved.ref) == manifest.saved.files
    if manifest.adopted:
        return bool(commit_of(repo.root, adoption_ref(project.slug)))
    has_start = bool(commit_of(repo.root, manifest.start_sha or "HEAD"))
    return has_start and (repo.common_dir / "worktrees" / _worktree_id(project)).is_dir()


def follow_repository(project: Project, repo: Repo) -> None:
    """Point a project, and git's own record of its worktree, at the repository's new place."""
    old, worktree = project.repo, project.worktree
    beside = repo.worktrees_beside / worktree.name
    if worktree.is_relative_to(old):
        worktree = repo.root / worktree.relative_to(old)
    elif not worktree.exists() and worktree.parent == Path(f"{old}.worktrees"):
        candidates = (beside, repo.root.parent / worktree.parent.name / worktree.name)
        worktree = next((each for each in candidates if each.exists()), beside)
    if worktree.exists():
        attempt(repo.root, "worktree", "repair", str(worktree))
    with project.edit_manifest() as manifest:
        if manifest.adopted:
            home = repo.worktrees_beside / Path(manifest.adopted.home).name
            manifest.adopted.home = str(home if project.is_in_users_checkout else worktree)
        manifest.repo, manifest.worktree, manifest.set_up = str(repo.root), str(worktree), False
    project.log("moved", f"followed the repository to {repo.root}")


def _worktree_id(project: Project) -> str:
    return project.manifest.worktree_id or project.worktree.name


def _follow_worktree(project: Project) -> None:
    common = query(project.repo, "rev-parse", "--path-format=absolute", "--git-common-dir")
    admin = Path(common or project.repo, "worktrees", name := _worktree_id(project))
    pointer = (files.read_text(admin / "gitdir") or "").strip()
    if pointer and (marker := Path(os.path.normpath(admin / pointer))).is_file():
        with project.edit_manifest() as manifest:
            manifest.worktree, manifest.worktree_id = str(marker.parent), name
        project.log("moved", f"followed the worktree to {marker.parent}")


def follow_branch(project: Project) -> None:
    """Find the project's branch under its new name, whether or not any worktree has it."""
    old = project.manifest.branch
    if tip_of(project.repo, old) or (new := _new_name(project)) is None:
        return
    state = project.state()
    with project.edit_manifest() as manifest:
        manifest.worktree, manifest.branch = str(project.worktree), new
        if state.pr and state.pr.number:  # a pull request cannot change its branch
            manifest.remote_branch = manifest.remote_branch or old
    project.log("renamed", f"followed the branch to {new}")


def _new_name(project: Project) -> str | None:
    """Return the branch that the project's was last renamed to. A reflog follows a rename, and a copy too."""
    shown = ("--no-show-signature", "--date=unix", "--format=%gD %gs", "--grep-reflog=^[Bb]ranch: renamed ")
    listing = query(project.repo, "log", "--walk-reflogs", *shown, "--branches") or ""
    pattern = r"^(?:refs/heads/)?(\S+)@\{(\d+)\} \w+: renamed refs/heads/(\S+) to refs/heads/(\S+)$"
    renames = re.findall(pattern, listing, re.MULTILINE)
    originals = {branch for branch, _, _, new in renames if new == branch}
    found = [(int(time), branch) for branch, time, old, _ in renames if old == project.manifest.branch]
    start = project.manifest.start_sha
    for _, branch in sorted(found, key=lambda each: (each[1] in originals, each[0]), reverse=True):
        # An earlier project may have had the same name for its branch.
        if project.manifest.adopted or not start or start in dict(repository.reflog(project.repo, branch)):
            return str(branch)
        if repository.is_ancestor(project.repo, start, f"refs/heads/{branch}"):
            return str(branch)
    return None
