"""Bring a project's branch up to date with its base, and with what others pushed to it."""

from pathlib import Path

from relay_cli import agents
from relay_cli.agents import skills
from relay_cli.errors import RelayError
from relay_cli.git import changes, rebases, remotes
from relay_cli.git.repository import commit_of, is_ancestor
from relay_cli.projects import merged, parents, workspace
from relay_cli.projects.records import Project
from relay_cli.pulls import retargeting
from relay_cli.text import Progress, listed


def rebase(project: Project, report: Progress) -> bool:
    """Take in what others pushed to the branch, then move it onto the newest base. False if nothing moved."""
    folder = workspace.require(project)
    parents.of(project).check_rebase(project)
    if project.is_in_users_checkout:
        raise RelayError(
            f"{project.manifest.branch} is checked out in {folder}, and Relay moves no branch in the user's checkout",
            f"git rebase, as that user; or switch it to another branch, then: relay resume {project.slug}",
        )
    if rebases.in_progress(folder):
        raise _stopped(project, folder, "the last rebase has not finished")
    before = workspace.committed_change(project).head
    merged.fetch(project, report)
    remote, branch = project.remotes.push, project.remote_branch
    if remote and (theirs := remotes.tip(project.repo, remote, branch)):
        remotes.fetch(project.repo, remote, branch)
    if remote and theirs and is_foreign(project, theirs):
        if not rebases.take_in(folder, theirs, unpushed_since(project, theirs), report):
            raise _stopped(project, folder, "the commits on the remote branch conflict with these")
        report(f"Took in the commits on {remote}/{branch}")
    retargeting.leave_merged_base(project, report)
    base = workspace.base_ref(project)
    if base is None:
        raise RelayError(f"the base branch {project.manifest.base_branch} is gone")
    since = workspace.change(project).base
    is_in_place = is_ancestor(folder, base, "HEAD") and not retargeting.stands_on_trunk(project)
    if not is_in_place and not rebases.onto(folder, base, since, report):
        raise _stopped(project, folder, f"{project.manifest.base_branch} conflicts with this branch")
    if moved := commit_of(folder, "HEAD") != before:
        project.log("rebased", f"rebased onto {project.manifest.base_branch}")
    return moved


def is_foreign(project: Project, theirs: str) -> bool:
    """Whether the remote branch's commit holds work that the local branch never did."""
    last, branch = project.state().published, project.manifest.branch
    return not (last and theirs == last.head) and not remotes.was_local(
        project.repo, branch, theirs, f"refs/heads/{branch}"
    )


def unpushed_since(project: Project, theirs: str) -> str:
    """Return where the commits to replay on `theirs` begin: after the base, `theirs` and the last push.

    GitHub may have rebased all that was pushed, and the local branch may have moved since. A rebase takes only one
    commit to leave out, so this one has all three as parents.
    """
    last = project.state().published
    known = dict.fromkeys([theirs, workspace.change(project).base, *([last.head] if last else [])])
    return changes.scratch_commit(project.repo, f"{theirs}^{{tree}}", *known)


def _stopped(project: Project, folder: Path, what: str) -> RelayError:
    files, skill = rebases.conflicts(folder), skills.path(agents.get(project.manifest.agent), "rebase")
    commit = "git commit --no-edit && " if rebases.is_merging(folder) else ""
    return RelayError(
        f"{what}{f', in {listed(files)}' if files else ''}. Resolve that in {folder} as {skill} says",
        f"{commit}GIT_EDITOR=true git rebase --continue, then: relay pr rebase",
    )
