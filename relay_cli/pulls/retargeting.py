"""Make the trunk a project's base, once the branch that was its base has merged there."""

from relay_cli import forges
from relay_cli.errors import RelayError
from relay_cli.git import bases, changes, remotes
from relay_cli.git.repository import commit_of, is_ancestor, tip_of
from relay_cli.projects import hosting, merged, workspace
from relay_cli.projects.records import Project
from relay_cli.text import Progress


def leave_merged_base(project: Project, report: Progress) -> None:
    """Give up a base that has merged, if it was then deleted or the branch was moved onto the trunk."""
    repo, name, trunk = project.repo, project.manifest.base_branch, project.manifest.trunk
    if trunk == name:
        return
    remote = project.remotes.base
    is_deleted = not (remotes.tip(repo, remote, name) if remote else tip_of(repo, name))
    is_moved = stands_on_trunk(project)
    if not (is_deleted or is_moved):
        return
    last, target = workspace.base_ref(project), bases.known_ref(repo, remote, trunk) or trunk
    fork = workspace.change(project).base
    tips = [last and commit_of(repo, last), fork if is_deleted else None]
    if any(changes.has_merged(repo, tip, target) for tip in dict.fromkeys(filter(None, tips))):
        _retarget(project, name, trunk)
        with project.edit_manifest() as manifest:
            manifest.base_branch, manifest.start_sha = trunk, fork
        report(f"{name} has merged{' and been deleted' * is_deleted}, so the base is now {trunk}")
    elif is_deleted and last != f"refs/heads/{name}":
        raise RelayError(f"the base branch {name} has been deleted, and its change is not in {trunk}: restore it")


def before_publishing(project: Project, report: Progress) -> None:
    """Keep the trunk's commits out of a pull request for another branch. A stack sees to its own layers."""
    if project.manifest.parent or not stands_on_trunk(project):
        return
    merged.fetch(project, report)
    if stands_on_trunk(project):
        leave_merged_base(project, report)
    if stands_on_trunk(project):
        base, trunk = project.manifest.base_branch, project.manifest.trunk
        raise RelayError(f"the branch holds commits of {trunk} that its base, {base}, lacks", "relay pr rebase")


def stands_on_trunk(project: Project) -> bool:
    """Whether the branch has been moved onto commits of the trunk that its base lacks."""
    manifest = project.manifest
    if manifest.trunk == manifest.base_branch:
        return False
    fork = workspace.change(project).base
    known = filter(None, (workspace.base_ref(project), manifest.start_sha))
    return not any(is_ancestor(project.repo, fork, each) for each in known)


def _retarget(project: Project, old: str, new: str) -> None:
    if known := hosting.pull_of(project):
        pull = forges.get_pull(known)
        if (pull.state, pull.base) == ("open", old):
            forges.update_pull(known, base=new)
