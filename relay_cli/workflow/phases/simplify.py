"""Make the change as small and plain as it can be."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.git import worktrees
from relay_cli.projects import workspace
from relay_cli.projects.records import Project, State
from relay_cli.text import Progress
from relay_cli.workflow import facts
from relay_cli.workflow.phase import Phase


class Simplify(Phase):
    reads = ("requirements.md",)
    edits_code = True
    repeats_on_rework = False  # a fix after the review is too small to be worth it

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        present = workspace.change(project)
        return [*facts.change_so_far(present), *facts.how_to_check(project, present, agent)]

    def needs_only_gate(self, project: Project) -> bool:
        return not (facts.is_large(project) or worktrees.uncommitted(project.worktree))

    def gate(self, project: Project, report: Progress) -> None:
        workspace.require_change(project)


PHASE = Simplify("simplify")
