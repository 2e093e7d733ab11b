"""Tell when a change is so small that a phase is not worth a fresh agent's run. Its gate still applies."""

from relay_cli.git import changes
from relay_cli.projects import workspace
from relay_cli.projects.records import Project

MOST_FILES = 4
MOST_LINES = 80


def is_small(project: Project) -> bool:
    present = workspace.change(project)
    files = changes.line_counts(project.repo, present.base, present.tree)
    return len(files) <= MOST_FILES and sum((f["added"] or 0) + (f["removed"] or 0) for f in files) <= MOST_LINES
