"""Describe the change, push it, and open its pull request."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.git.changes import Change
from relay_cli.git.repository import split_paths
from relay_cli.git.run import git
from relay_cli.projects import workspace
from relay_cli.projects.records import Project, State
from relay_cli.text import Progress
from relay_cli.workflow import facts, publishing
from relay_cli.workflow.phase import Phase


class OpenPullRequest(Phase):
    reads = ("requirements.md", "plan.md", "notes.md", "pr.md")
    writes = ("pr.md",)
    command = "relay pr open"

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        fill_in = (f"Fill in the repository's pull request template: {path}" for path in _templates(project))
        notes = [*facts.change_so_far(workspace.change(project)), *(facts.if_published(state) or fill_in)]
        if facts.is_small(project):
            notes.append(
                "Unless notes.md says that somebody has, first try the change once as its user would. If it does not "
                f"work, add an open important finding to {project.dir / 'review.json'}, and stop."
            )
        return notes

    def gate(self, project: Project, report: Progress) -> None:
        publishing.check(project)

    def lapse(self, project: Project, state: State, present: Change) -> str | None:
        has_moved = state.published and state.published.head != present.head
        return "the branch changed after it was published" if has_moved else None

    def complete(self, project: Project, report: Progress) -> None:
        publishing.open_pull_request(project, report)


def _templates(project: Project) -> list[str]:
    """Forges look in a few folders, in any letter case, for one file or a folder of them."""
    tracked = split_paths(git(project.worktree, "ls-files", "-z", ":(icase)*_request_template*"))
    homes = tuple(f"{folder}pull_request_template" for folder in ("", ".github/", "docs/", ".gitea/", ".forgejo/"))
    homes += (".gitlab/merge_request_templates/",)
    return [str(project.worktree / path) for path in tracked if path.lower().startswith(homes)]


PHASE = OpenPullRequest("open-pr")
