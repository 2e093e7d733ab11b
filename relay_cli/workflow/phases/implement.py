"""Make the change, and commit it."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError
from relay_cli.evidence import criteria_file, reproducing, review_file
from relay_cli.git import worktrees
from relay_cli.projects import checks, questions, workspace
from relay_cli.projects.records import Project, State
from relay_cli.text import Progress, listed
from relay_cli.workflow import amendments, facts
from relay_cli.workflow.phase import Phase


class Implement(Phase):
    reads = ("requirements.md", "plan.md", "review.json", "notes.md")
    edits_code = True

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        present = workspace.change(project)
        notes = [*facts.change_so_far(present), *facts.how_to_check(project, present, agent)]
        if dirty := worktrees.uncommitted(project.worktree):
            notes.append(f"Uncommitted work is already here, so build on it: {listed(dirty)}")
        failed = checks.failure_report([result for result in state.evidence.checks if result.tree == present.tree])
        if why := state.rework or (present.head != present.base and failed):
            notes.append(f"Sent back because {why}")
        notes += [
            f"New from the person{questions.RELAYED * each.is_relayed}, as criterion {each.id}: {each.text}"
            for each in amendments.take_news(project)
        ]
        if numbers := list(criteria_file.wanted(project)):
            notes.append(f"Say what shows each criterion ({listed(numbers, 30)}) in {project.dir / criteria_file.NAME}")
        if "simplify" in state.order and not state.of("simplify").starts:
            notes.append(f"Write plainly: no pass simplifies a change of up to {facts.LARGE_LINES} new lines of code.")
        if state.evidence.reproductions:
            notes += [*facts.reproduced(state), "Keep each of those as a test in the repository."]
        return [*notes, *facts.how_to_compare(project), facts.where_notes_go(project)]

    def gate(self, project: Project, report: Progress) -> None:
        if news := amendments.take_news(project):
            told = "\n".join(f"{each.id}: {each.text}" for each in news)
            raise RelayError(
                f"the person changed the requirements meanwhile. Meet these too:\n{told}", "relay phase next"
            )
        workspace.require_change(project)
        criteria_file.read(project)
        reproducing.refuse_rewriting(project, review_file.written_findings(project))


PHASE = Implement("implement")
