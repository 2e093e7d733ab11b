"""File a project away, and bring it back. Each step can be killed and run again, and none loses work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from relay_cli.checkouts import ignored
from relay_cli.checkouts.consent import Confirm
from relay_cli.errors import RelayError
from relay_cli.git import nested, repository, snapshots, worktrees
from relay_cli.git.repository import Repo, commit_of
from relay_cli.git.run import git
from relay_cli.git.snapshots import SavedWork
from relay_cli.projects import catalog, kept_files, merged, moves, parents, rebuild, settings, watches, workspace
from relay_cli.projects.merged import MergeStatus
from relay_cli.projects.records import Project, Saved
from relay_cli.sessions import launcher, registry
from relay_cli.store import paths
from relay_cli.store.clock import stamp
from relay_cli.store.locks import locked
from relay_cli.text import Progress, counted, listed


@dataclass(frozen=True)
class SweepResult:
    slug: str
    archived: bool  # or would be, on a dry run
    reason: str
    has_failed: bool = False


def archive(
    project: Project, report: Progress, force: bool = False, merge_status: MergeStatus | None = None
) -> Project:
    if force and not project.is_archived:
        launcher.stop(project.slug)
    with _alone(project) as project:
        if project.is_archived:
            return project
        if (adopted := project.manifest.adopted) and project.is_in_users_checkout:
            with project.edit_manifest() as manifest:  # from here on, it has no worktree to save or remove
                manifest.worktree = adopted.home
        if project.repo.is_dir():
            _save_and_remove(project, repository.locate(project.repo), force, merge_status, report)
        elif not force:
            raise RelayError(
                f"the repository is no longer at {project.repo}",
                f"{workspace.MOVED}, or: relay archive {project.slug} --force",
            )
        with project.edit_manifest() as manifest:
            manifest.status, manifest.archived = "archived", stamp()
        watches.stop(project.slug)
        project.log("archived", "archived")
        return _move(project, "archived")


def archive_named(name: str, report: Progress, force: bool) -> Project:
    """Archive a project by its slug. With `force`, even one whose records are damaged."""
    folder = catalog.folder_of(name)
    if force:
        try:
            rebuild.records_of(folder, report)
        except rebuild.TooLittleLeft:
            rebuild.with_no_repository(folder, report)
    return archive(catalog.get(folder.name), report, force)


def restore(project: Project, report: Progress, confirm: Confirm) -> Project:
    if not project.is_archived and project.manifest.status not in ("archiving", "archived"):
        return project
    if not project.is_archived:
        project = archive(project, report, force=True)
    with _alone(project) as project:
        workspace.require_repository(project)
        repo, saved, found = repository.locate(project.repo), project.manifest.saved, settings.of(project)
        workspace.recover_branch(project, report)
        moves.follow_adopted(project)
        if has_own_worktree := not (project.is_in_users_checkout or project.strangers):
            _bring_back_worktree(project, repo, report)
            workspace.copy_ignored(project, found)
        elif saved and _holds_more_than_its_tip(project, saved):
            _set_aside(project, saved, f"Your checkout {project.worktree} has the branch, and is left as it is", report)
        with project.edit_manifest() as manifest:
            manifest.status, manifest.archived, manifest.set_up = "active", None, False
        project.log("restored", "restored")
        project = _move(project, "active")
        with project.edit_manifest() as manifest:
            manifest.saved = None
        if has_own_worktree:
            kept_files.release(project, report)
        elif (kept := project.dir / kept_files.FOLDER).exists():
            report(f"The ignored files of its earlier worktree stay in {kept}")
    if has_own_worktree:
        workspace.set_up(project, found, report, confirm)
    return project


def _bring_back_worktree(project: Project, repo: Repo, report: Progress) -> None:
    worktrees.add(repo, project.worktree, project.manifest.start_sha, project.manifest.branch, report)
    if (saved := project.manifest.saved) and commit_of(repo.root, saved.files):
        worktrees.unlock_index(project.worktree)
        snapshot = SavedWork(saved.files, saved.index, saved.head, saved.tip, saved.overlooked)
        if not snapshots.lay_out(project.worktree, project.manifest.branch, snapshot, report):
            _set_aside(project, saved, "The branch has moved, and the saved work conflicts with it", report)
    kept_files.put_back(project)


def _holds_more_than_its_tip(project: Project, saved: Saved) -> bool:
    commits = filter(None, (commit_of(project.repo, each) for each in (saved.files, saved.index, saved.tip)))
    return len({repository.tree_of(project.repo, commit) for commit in commits}) > 1


def _set_aside(project: Project, saved: Saved, why: str, report: Progress) -> None:
    aside = f"refs/relay/unapplied/{project.slug}-{saved.files[:10]}"
    git(project.repo, "update-ref", aside, saved.files)
    report(f"{why}. To merge: git stash apply {aside}")


def sweep(report: Progress, dry_run: bool) -> Iterator[SweepResult]:
    """Archive each project that has merged and holds nothing else. One that cannot be judged stops no other."""
    fetched = set()
    for slug in catalog.slugs("active"):
        try:
            project = catalog.get(slug)
            if (source := (project.repo, *merged.targets(project))) not in fetched:
                merged.fetch(project, report)
                fetched.add(source)
            merge_status = merged.merge_status(project, report)
            if spared := _why_kept(project, merge_status):
                yield SweepResult(slug, False, spared)
                continue
            if not dry_run:
                archive(project, report, merge_status=merge_status)
            elif _has_own_worktree(project) and (losses := ignored.sort(project.worktree).losses()):
                report(f"Would delete from {slug}: {losses}")
            yield SweepResult(slug, True, "merged")
        except (RelayError, OSError) as error:
            yield SweepResult(slug, False, str(error), has_failed=_is_half_archived(slug))


def wasted_space() -> list[Path]:
    """Return the copies of dependencies and build output that archived projects hold."""
    kept = (catalog.status_dir("archived") / slug / kept_files.FOLDER for slug in catalog.slugs("archived"))
    return [folder for store in kept for folder in ignored.generated_in(store)]


def _is_half_archived(slug: str) -> bool:
    return any(project.slug == slug and project.manifest.status == "archiving" for project in catalog.readable())


def _why_kept(project: Project, merge_status: MergeStatus) -> str | None:
    if _is_worktree_archived(project):
        return None
    if reason := parents.of(project).why_kept(project, has_commits=merge_status.kind != "empty"):
        return reason
    if merge_status.kind == "unmerged" and not merge_status.after_merge:
        return "not merged"
    live = ["a live session"] if registry.is_live(project.slug) else []
    held = [*live, *_unsaved(project, merge_status), *_unsavable(project)]
    return f"merged, but it has {'; '.join(held)}" if held else None


def _save_and_remove(
    project: Project, repo: Repo, force: bool, merge_status: MergeStatus | None, report: Progress
) -> None:
    # The worktree leaves by one rename. Until then, each attempt looks afresh at what it holds.
    trash = project.worktree.with_name(f".archiving-{project.slug}")
    if not _is_worktree_archived(project):
        tip = merged.branch_tip(project)
        if merge_status is None or merge_status.tip != tip:
            merged.fetch(project, report)
            merge_status = merged.merge_status(project, report)
        if project.manifest.adopted:  # its branch stays, and so do the commits
            merge_status = replace(merge_status, kind="unmerged", commits=[])
        if problems := _unsavable(project):
            raise RelayError(f"{project.slug} has {'; '.join(problems)}")
        if (work := _unsaved(project, merge_status)) and not force:
            fix = f"relay archive {project.slug} --force, which saves all of that first"
            raise RelayError(f"{project.slug} has {'; '.join(work)}", fix)
        saved = _save(project, repo, merge_status, report)
        with project.edit_manifest() as manifest:
            manifest.status, manifest.saved = "archiving", saved
        if work and saved:
            report(f"Saved {'; '.join(work)} under {saved.ref}")
        if project.worktree.exists():
            worktrees.remove(repo, trash)
            project.worktree.rename(trash)
    worktrees.remove(repo, trash)
    worktrees.remove(repo, project.worktree)
    saved, branch = project.manifest.saved, project.manifest.branch
    if saved and saved.branch_is_spent and not worktrees.on_branch(repo.root, branch):
        repository.delete_branch(repo, branch, saved.tip)


def _has_own_worktree(project: Project) -> bool:
    return worktrees.is_whole(project.worktree) and not project.is_in_users_checkout


def _is_worktree_archived(project: Project) -> bool:
    return project.manifest.status in ("archiving", "archived") and not project.worktree.exists()


def _unsaved(project: Project, merge_status: MergeStatus) -> list[str]:
    """Return the work that exists nowhere but in this project."""
    work, folder = [], project.worktree
    if merge_status.commits:
        work.append(f"{counted(len(merge_status.commits), 'unmerged commit')}: {listed(merge_status.commits)}")
    if _has_own_worktree(project):
        if adrift := git(folder, "log", "--format=%h %s", "HEAD", "--not", "--branches", "--remotes", "--tags"):
            work.append(f"commits on a detached HEAD: {listed(adrift.splitlines())}")
        if dirty := [*worktrees.uncommitted(folder), *worktrees.overlooked_edits(folder)]:
            work.append(f"{counted(len(dirty), 'uncommitted file')}: {listed(dirty, 20)}")
    return work


def _unsavable(project: Project) -> list[str]:
    """Return what no commit of this repository can hold, so that not even `--force` may remove it."""
    folder = project.worktree
    if project.is_in_users_checkout:
        return []
    if not worktrees.is_whole(folder) or (folder / ".git").is_dir():
        lost = project.manifest.status != "creating" and folder.exists() and any(folder.iterdir())
        return [f"files in {folder}, which git no longer knows as a worktree: move them away first"] if lost else []
    problems = [f"work in the nested repository {name}: push or move it first" for name in nested.with_work(folder)]
    if worktrees.is_locked(folder):
        problems.append(f"a locked worktree: run git worktree unlock {folder} first")
    return problems


def _save(project: Project, repo: Repo, merge_status: MergeStatus, report: Progress) -> Saved | None:
    """Save the worktree under a ref. This is always done: it costs nothing, and makes a wrong verdict harmless."""
    if worktrees.is_whole(project.worktree):
        kept_files.keep(project, report)
    else:
        snapshots.save_from_deleted(repo, project.worktree, project.manifest.branch, report)
    if merge_status.tip is None:
        return None
    ref = f"refs/relay/archive/{project.slug}"
    repository.unlock_ref(repo, ref)
    snapshot = snapshots.save(repo.root, project.worktree, merge_status.tip, ref)
    return Saved(ref=ref, branch_is_spent=merge_status.kind != "unmerged", **asdict(snapshot))


@contextmanager
def _alone(project: Project) -> Iterator[Project]:
    """Lock the project against sessions and other commands, and yield it as it is now."""
    slug = project.slug
    live = RelayError(f"{slug} has a live session", f"relay stop {slug}, or: relay archive {slug} --force")
    with locked(paths.lock_file(f"project-{slug}")), locked(registry.lock_file(slug), busy=live):
        yield catalog.load(project.dir) if project.dir.exists() else catalog.get(slug)


def _move(project: Project, status: str) -> Project:
    with locked(paths.lock_file("projects")):
        target = paths.make_dir(catalog.status_dir(status)) / project.slug
        if target.exists() and target != project.dir:  # an archived project has the same name
            earlier = catalog.load(target)
            with earlier.edit_manifest() as manifest:
                manifest.slug = catalog.free_slug(project.slug)
            target.rename(target.with_name(earlier.slug))
        return Project(project.dir.rename(target), project.manifest)
