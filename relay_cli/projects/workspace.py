"""Make a project's worktree ready to work in, and say what it holds."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field

from relay_cli.config.shapes import Shape
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, remotes, repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.repository import Repo, commit_of
from relay_cli.git.run import query
from relay_cli.projects import commands, copies, settings
from relay_cli.projects.records import ChangeRef, Project
from relay_cli.projects.settings import Settings
from relay_cli.store import paths, records
from relay_cli.store.locks import locked
from relay_cli.wording import Report

Confirm = Callable[[Sequence[str]], bool]  # may these set-up commands run?
SETUP_TIMEOUT = 3600


class Approvals(Shape):
    """The set-up commands that the user has confirmed, by repository."""

    setup: dict[str, list[str]] = Field(default_factory=dict)


def nobody_to_ask(commands: Sequence[str]) -> bool:
    """The `Confirm` for unattended work: only what the user has allowed before may run."""
    return False


def build(project: Project, repo: Repo, repo_settings: Settings, report: Report) -> None:
    manifest = project.manifest
    repository.hide(repo, "/.worktrees/")
    worktrees.add(repo, project.worktree, manifest.start_sha, manifest.branch, report)
    copies.copy_ignored(project, repo_settings, project.worktree)


def ensure(project: Project, report: Report, confirm: Confirm) -> None:
    """Finish a worktree whose creation was cut short, or rebuild one that was deleted."""
    manifest = project.manifest
    if manifest.status in ("archiving", "archived") and not worktrees.is_whole(project.worktree):
        raise RelayError(f"{project.slug} is half archived", f"relay restore {project.slug}")
    if not project.repo.is_dir():
        raise RelayError(f"the repository of {project.slug} is no longer at {project.repo}: move it back")
    if manifest.status == "creating" or not worktrees.is_whole(project.worktree):
        if manifest.status != "creating":
            recover_branch(project, report)
            report(f"Rebuilding the worktree from {manifest.branch}")
        with project.edit_manifest() as edited:
            edited.set_up = False
        build(project, repository.locate(project.repo), settings.of(project), report)
    if not project.manifest.set_up:
        set_up(project, settings.of(project), report, confirm)
    if manifest.status != "active":
        with project.edit_manifest() as edited:
            edited.status, edited.archived = "active", None


def set_up(project: Project, repo_settings: Settings, report: Report, confirm: Confirm) -> None:
    """Run the repository's set-up commands, if the user allows them. What is skipped or fails is tried at resume."""
    wanted = repo_settings.config.worktree.setup
    again = f"relay resume {project.slug}"
    if not _consent(project.repo, wanted, confirm):
        report(f"Skipped the set-up commands ({'; '.join(wanted)}); to allow them, run: {again} --yes")
        return
    for command in wanted:
        report(f"Setting up: {command}")
        ran = commands.run(project, command, project.worktree, project.dir / "setup.log", SETUP_TIMEOUT, report)
        if not ran.passed:
            report(f"Set-up stopped: `{command}` {ran.outcome}. It runs again with: {again}")
            return
    with project.edit_manifest() as manifest:
        manifest.set_up = True


def ask_ahead(folder: Path, confirm: Confirm) -> None:
    """Get the user's consent to a repository's set-up now, for worktrees that will be made with nobody to ask."""
    repo = repository.locate(folder)
    with locked(repo.lock):
        trunk = bases.trunk(repo.root, remotes.choose(repo.root).base, folder)
    _consent(repo.root, settings.read(repo.root, trunk.branch, trunk.commit).config.worktree.setup, confirm)


def is_approved(repo: Path, setup: list[str]) -> bool:
    return not setup or (records.read(_approvals(), Approvals) or Approvals()).setup.get(str(repo)) == setup


def _consent(repo: Path, setup: list[str], confirm: Confirm) -> bool:
    if not is_approved(repo, setup) and confirm(setup):
        with records.update(_approvals(), Approvals, Approvals()) as approvals:
            approvals.setup[str(repo)] = setup
    return is_approved(repo, setup)


def require(project: Project) -> Path:
    if not worktrees.is_whole(project.worktree):
        raise RelayError(f"the worktree of {project.slug} is missing", f"relay resume {project.slug}")
    return project.worktree


def base_ref(project: Project) -> str | None:
    return bases.known_ref(project.repo, remotes.choose(project.repo).base, project.manifest.base_branch)


def change(project: Project, head: str | None = None) -> Change:
    """What the project's worktree, or the commit `head`, adds to its base."""
    head = head or repository.head_of(project.repo, require(project)) or "HEAD"
    start = commit_of(project.repo, project.manifest.start_sha) if project.manifest.start_sha else None
    base = base_ref(project)
    known = list(dict.fromkeys(filter(None, (base and commit_of(project.repo, base), start))))
    if not known:
        raise RelayError(f"the base of {project.slug}, {project.manifest.base_branch}, is gone", "git fetch")
    return changes.of(project.repo, head, *known)


def remember(present: Change) -> ChangeRef:
    return ChangeRef(base=present.base, head=present.head, tree=present.tree)


def recall(stored: ChangeRef) -> Change:
    return Change(stored.base, stored.head, stored.tree)


def recover_branch(project: Project, report: Report) -> None:
    """A deleted branch comes back from the archive, its pushed copy, or the last commit that Relay saw."""
    branch = project.manifest.branch
    if commit_of(project.repo, f"refs/heads/{branch}"):
        return
    repository.unlock_ref(repository.locate(project.repo), f"refs/heads/{branch}")
    if (saved := project.manifest.saved) and query(project.repo, "branch", "--no-track", "--", branch, saved.tip) == "":
        return
    state, remote = project.state(), remotes.choose(project.repo).push
    seen = (state.evidence.last_reviewed, state.published)
    candidates = [remotes.tracking_ref(remote, branch)] if remote else []
    for revision in (*candidates, *(record.head for record in seen if record), project.manifest.start_sha):
        if commit := commit_of(project.repo, revision):
            report(f"The branch {branch} was deleted; making it again at {commit[:10]}, the last commit known of it")
            query(project.repo, "branch", "--no-track", "--", branch, commit)
            return


def _approvals() -> Path:
    return paths.home() / "approvals.json"
