"""Make a project's worktree ready to work in, and say what it holds."""

import shlex
from contextlib import nullcontext, suppress
from pathlib import Path

from relay_cli.checkouts import consent, copies, ignored, layout, preparation
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm, nobody_to_ask
from relay_cli.checkouts.preparation import Unready
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, hooks, rebases, remotes, repository, snapshots, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.repository import Repo, commit_of, tip_of
from relay_cli.git.run import about, git, query
from relay_cli.projects import access, moves, settings
from relay_cli.projects.records import Project
from relay_cli.projects.settings import Settings
from relay_cli.text import Progress, listed

MOVED = "relay doctor --fix, in its new place"


def build(project: Project, repo: Repo, repo_settings: Settings, report: Progress) -> None:
    manifest = project.manifest
    worktrees.add(repo, project.worktree, manifest.start_sha, manifest.branch, report)
    copy_ignored(project, repo_settings)


def copy_ignored(project: Project, found: Settings) -> None:
    copies.copy_ignored(found.main, project.worktree, found.config.worktree.copy_, found.trunk)


def ensure(project: Project, report: Progress, confirm: Confirm) -> None:
    """Finish a worktree whose creation was cut short, or rebuild one that was deleted."""
    manifest = project.manifest
    if manifest.status in ("archiving", "archived") and not worktrees.is_whole(project.worktree):
        raise RelayError(f"{project.slug} is half archived", f"relay restore {project.slug}")
    require_repository(project)
    if manifest.adopted:
        access.require_trust(project)
        moves.follow_adopted(project)
    if manifest.status == "creating" or not worktrees.is_whole(project.worktree):
        if manifest.status != "creating":
            recover_branch(project, report)
            manifest = project.manifest
            snapshots.save_from_deleted(repository.locate(project.repo), project.worktree, manifest.branch, report)
            report(f"{'Making a' if manifest.adopted else 'Rebuilding the'} worktree from {manifest.branch}")
        with project.edit_manifest() as edited:
            edited.set_up = False
        build(project, repository.locate(project.repo), settings.of(project), report)
    elif not project.is_in_users_checkout:
        worktrees.share_keys(project.worktree)
    if not project.manifest.set_up:
        set_up(project, settings.of(project), report, confirm)
    if manifest.status != "active":
        with project.edit_manifest() as edited:
            edited.status, edited.archived = "active", None


def set_up(project: Project, repo_settings: Settings, report: Progress, confirm: Confirm | None) -> None:
    """Prepare the worktree, if the user allows it. What is skipped or fails is tried again at resume.

    With no `confirm`, the user has asked for nothing to be run, and only the git hooks are seen to.
    """
    if project.is_in_users_checkout:
        _record(project, None, report)
        return
    if confirm is None:
        hooks.carry_over(repository.locate(project.repo), repo_settings.main, project.worktree, report)
        return
    tree = repository.head_of(project.repo, project.worktree) or project.manifest.start_sha
    with ignored.noting_installs(project.worktree) if repo_settings.config.worktree.setup else nullcontext():
        unready = preparation.prepare(_job(project, repo_settings, tree, report, confirm))
    _record(project, unready, report)


def refresh(project: Project, tree: str, report: Progress, confirm: Confirm | None) -> None:
    """Prepare again whatever `tree` has new dependencies for. With `confirm`, also what was skipped or failed."""
    if project.is_in_users_checkout:
        return
    found = settings.of(project)
    if found.config.worktree.is_automatic:
        job = _job(project, found, tree, report, confirm or nobody_to_ask)
        _record(project, preparation.refresh(job, retry=bool(confirm)), report)
    elif confirm and not project.manifest.set_up:
        set_up(project, found, report, confirm)


def explain(project: Project, unready: Unready | None) -> str | None:
    if unready is None:
        return None
    again = f"relay check -p {project.slug} --prepare"
    if unready.needs_consent:
        return f"Skipped {unready.reason}; a person can allow them with: {again} --yes"
    return f"Set-up stopped: {unready.reason}. Its log is {project.dir / 'setup.log'}. To try again: {again}"


def awaits_consent(project: Project) -> bool:
    """Whether the worktree's set-up was skipped because no person has allowed it."""
    return (project.manifest.unready or "").startswith("Skipped ")


def ask_ahead(folder: Path, confirm: Confirm) -> None:
    """Get the user's consent to a repository's set-up now, for worktrees that will be made with nobody to ask."""
    found = settings.of_repository(folder)
    main, config = Checkout(found.repo, found.main, found.main), found.config.worktree
    wanted = preparation.commands_of(main, layout.of_tree(found.repo, found.trunk), config)
    consent.obtain(found.repo, config, wanted, confirm)


def _job(project: Project, found: Settings, tree: str, report: Progress, confirm: Confirm) -> preparation.Preparation:
    present, log = layout.of_tree(project.repo, tree), project.dir / "setup.log"
    return preparation.Preparation(access.checkout(project), present, found.config.worktree, log, report, confirm)


def _record(project: Project, unready: Unready | None, report: Progress) -> None:
    if why := explain(project, unready):
        report(why)
    if (project.manifest.set_up, project.manifest.unready) != (not why, why):
        with project.edit_manifest() as manifest:
            manifest.set_up, manifest.unready = not why, why


def require_repository(project: Project) -> None:
    if not project.repo.is_dir():
        raise RelayError(f"the repository of {project.slug} is no longer at {project.repo}", MOVED)


def require(project: Project) -> Path:
    require_repository(project)
    if project.manifest.adopted and not has_checkout(project):
        message = f"{project.manifest.branch} is not checked out anywhere"
        raise RelayError(message, f"git switch {project.manifest.branch}, or: relay resume {project.slug}")
    if not worktrees.is_whole(project.worktree):
        raise RelayError(f"the worktree of {project.slug} is missing", f"relay resume {project.slug}")
    return project.worktree


def has_checkout(project: Project) -> bool:
    return worktrees.is_whole(project.worktree) and not (
        project.is_in_users_checkout and moves.has_left_branch(project)
    )


def hand_to_agent(project: Project) -> None:
    """Raise if an agent, starting in the user's own checkout, could take their uncommitted files for its own."""
    if (adopted := project.manifest.adopted) is None:
        return
    access.require_trust(project)
    state = project.state()
    is_mid_edit = any(state.of(name).status == "in-progress" for name in ("implement", "simplify"))
    is_theirs = project.is_in_users_checkout and not (is_mid_edit or rebases.in_progress(require(project)))
    if is_theirs and (dirty := worktrees.uncommitted(project.worktree)):
        raise RelayError(
            f"your checkout {project.worktree} has uncommitted files, so no agent starts there: {listed(dirty)}",
            f"commit or stash them, then: relay resume {project.slug}",
        )
    if adopted.only_watches:
        with project.edit_manifest() as manifest:
            manifest.adopted = adopted.model_copy(update={"only_watches": False})


def base_ref(project: Project) -> str | None:
    return bases.known_ref(project.repo, project.remotes.base, project.manifest.base_branch)


def base_commit(project: Project) -> str | None:
    """Return the commit of the project's base, as last fetched."""
    return bases.known_commit(project.repo, project.remotes.base, project.manifest.base_branch)


def change(project: Project, head: str | None = None) -> Change:
    """Return what the project's worktree, or the commit `head`, adds to its base."""
    if project.manifest.adopted and not (head or has_checkout(project)):
        head = tip_of(project.repo, project.manifest.branch)
    head = head or repository.head_of(project.repo, require(project)) or "HEAD"
    base, start = base_commit(project), project.manifest.start_sha
    if start != base and not (start and commit_of(project.repo, start)):  # it may have been pruned
        start = ""
    known = list(dict.fromkeys(filter(None, (base, start))))
    if not known:
        raise RelayError(f"the base of {project.slug}, {project.manifest.base_branch}, is gone", "git fetch")
    present = changes.of(project.repo, head, *known)
    return _on_trunk(project, present) or present


def _on_trunk(project: Project, present: Change) -> Change | None:
    """Return the change against the trunk, if the branch has been moved there from a base of its own."""
    repo, name = project.repo, project.manifest.trunk
    if name == project.manifest.base_branch:
        return None
    if not (trunk := bases.known_commit(repo, project.remotes.base, name)):
        return None
    forks = [present.base]
    with suppress(RelayError):  # they share no commit
        forks = about(repo, ("merge-base", "--all"), present.head, present.base, trunk).split()
    if forks == [present.base] or (present.base in forks and not changes.has_merged(repo, present.base, trunk)):
        return None
    moved = changes.of(repo, present.head, trunk)
    return moved if moved.base != moved.head else None  # the trunk has merged the branch itself


def committed_change(project: Project) -> Change:
    """Return the worktree's change, provided that all of it is committed on the project's branch."""
    folder, branch = require(project), project.manifest.branch
    if rebases.in_progress(folder):
        raise RelayError("the worktree is in the middle of a rebase", "git rebase --continue, or: git rebase --abort")
    if (actual := repository.current_branch(folder)) != branch:
        raise RelayError(f"the worktree is on {actual or 'a detached HEAD'}, not {branch}", f"git switch {branch}")
    if dirty := worktrees.uncommitted(folder):
        if (folder / ".gitmodules").exists() and (moved := worktrees.moved_submodules(folder)):
            raise RelayError(
                f"the submodule {listed(moved)} is at another commit than the branch records",
                "git submodule update, unless you moved it on purpose",
            )
        theirs = "Commit those that you wrote. This is the user's own checkout, so ask them about any other"
        mend = theirs if project.is_in_users_checkout else "Commit or remove them"
        raise RelayError(f"the worktree has uncommitted files: {listed(dirty)}. {mend}", "git status")
    return change(project)


def require_change(project: Project) -> None:
    """Raise unless the branch has a committed change."""
    present = committed_change(project)
    if present.tree == repository.tree_of(project.repo, present.base):
        raise RelayError(f"{project.manifest.branch} does not differ from {project.manifest.base_branch} yet")


def recover_branch(project: Project, report: Progress) -> None:
    """Follow a renamed branch. Bring a deleted one back from the archive, or at the last commit known of it."""
    moves.follow_branch(project)
    repo, branch = project.repo, project.manifest.branch
    if tip_of(repo, branch):
        return
    repository.unlock_ref(repository.locate(repo), f"refs/heads/{branch}")
    if (saved := project.manifest.saved) and query(repo, "branch", "--no-track", "--", branch, saved.tip) == "":
        return
    commit = _last_known_commit(project)
    if commit is None and project.state().of("implement").status == "done":
        raise RelayError(
            f"the branch {branch} was deleted, and Relay knows none of its commits. `git fsck --lost-found` lists "
            f"those that are on no branch, and {project.manifest.start_sha[:10]} is where it began",
            f"git -C {shlex.quote(str(repo))} branch {branch} COMMIT",
        )
    if commit := commit or commit_of(repo, project.manifest.start_sha):
        report(f"The branch {branch} was deleted; making it again at {commit[:10]}, the last commit known of it")
        query(repo, "branch", "--no-track", "--", branch, commit)


def _last_known_commit(project: Project) -> str | None:
    """Return the newest commit of the project's own that its worktree, its remote branch or its records name."""
    repo, state, remote = project.repo, project.state(), project.remotes.push
    seen = (state.evidence.last_reviewed, *state.evidence.changes(), state.published)
    named = [
        worktrees.last_commit_made(repository.locate(repo), project.worktree),
        remote and remotes.tracking_ref(remote, project.remote_branch),
        *(record.head for record in seen if record),
        moves.adoption_ref(project.slug),
    ]
    known = [commit for name in named if name and (commit := commit_of(repo, name))]
    return git(repo, "rev-list", "-1", "--date-order", *known) if known else None
