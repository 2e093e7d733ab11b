"""What several phases need to know of a change, and the lines that their briefs share."""

from relay_cli.agents.protocol import AgentAdapter
from relay_cli.findings import reproductions
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.projects import checks, comparing, settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof.roles import Roles
from relay_cli.store import paths

MOST_FILES = 4
MOST_LINES = 80
LARGE_LINES = 300


def change_so_far(present: Change) -> list[str]:
    return [f"The change so far: git diff {present.base[:12]} HEAD"] if present.head != present.base else []


def how_to_check(project: Project, present: Change, agent: AgentAdapter) -> list[str]:
    planned = ", ".join(f"`{entry.run}`" for entry in checks.plan(project, present.tree))
    unready = [f"The worktree is not ready. {project.manifest.unready}"] if project.manifest.unready else []
    return [*unready, f"Checks (relay check): {planned or 'none configured or detected'}", agent.long_commands]


def how_to_compare(project: Project) -> list[str]:
    folder = paths.make_dir(comparing.scripts(project))
    return [f"Scripts for relay compare go in {folder}, which its commands know as ${comparing.SCRIPTS}"]


def reproduced(state: State) -> list[str]:
    return [
        f"{name} is {'a ' * known.first.is_regression}{reproductions.label(known.first)}, and is fixed when this "
        f"passes, with its scripts as they were then: {known.what}"
        for name, known in state.evidence.reproductions.items()
    ]


def where_notes_go(project: Project) -> str:
    return f"Leave notes for later phases in {project.dir / 'notes.md'}"


def if_published(state: State) -> list[str]:
    advice = (
        "This is published already, so change pr.md only where it has become untrue. "
        "`relay pr push` runs the checks and finishes every phase that is left."
    )
    return [advice] if state.published else []


def is_large(project: Project) -> bool:
    """Whether the change adds so much code, apart from tests and documents, that simplifying it is worth a turn."""
    present, roles = workspace.change(project), Roles(settings.of(project).config.proof.tests)
    files = changes.line_counts(project.repo, present.base, present.tree)
    return sum(file["added"] or 0 for file in files if roles.of(file["path"]) == "source") > LARGE_LINES


def is_small(project: Project) -> bool:
    """Whether the change is so small that trying it is not worth a fresh agent's run."""
    present = workspace.change(project)
    files = changes.line_counts(project.repo, present.base, present.tree)
    return len(files) <= MOST_FILES and sum((f["added"] or 0) + (f["removed"] or 0) for f in files) <= MOST_LINES
