"""What several phases need to know of a change, and the lines that their briefs share."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.projects import checks, workspace
from relay_cli.projects.records import Project, State

MOST_FILES = 4
MOST_LINES = 80


def change_so_far(present: Change) -> list[str]:
    return [f"The change so far: git diff {present.base[:12]} HEAD"] if present.head != present.base else []


def how_to_check(project: Project, present: Change, agent: AgentAdapter) -> list[str]:
    planned = ", ".join(f"`{entry.run}`" for entry in checks.plan(project, present.tree))
    unready = [f"The worktree is not ready. {project.manifest.unready}"] if project.manifest.unready else []
    return [*unready, f"Checks (relay check): {planned or 'none configured or detected'}", agent.long_commands]


def where_notes_go(project: Project) -> str:
    return f"Leave notes for later phases in {project.dir / 'notes.md'}"


def if_published(state: State) -> list[str]:
    advice = (
        "This is published already, so change pr.md only where it has become untrue. "
        "`relay pr push` runs the checks and finishes every phase that is left."
    )
    return [advice] if state.published else []


def is_small(project: Project) -> bool:
    """Whether the change is so small that simplifying or trying it is not worth a fresh agent's run."""
    present = workspace.change(project)
    files = changes.line_counts(project.repo, present.base, present.tree)
    return len(files) <= MOST_FILES and sum((f["added"] or 0) + (f["removed"] or 0) for f in files) <= MOST_LINES
