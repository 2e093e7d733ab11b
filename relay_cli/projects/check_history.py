"""The checks and settings that a project once had, so that none can leave unseen."""

from relay_cli.checks import planning
from relay_cli.config.repo import RepoConfig
from relay_cli.projects import checks, settings
from relay_cli.projects.records import Project, State

# The settings that decide what a change is held to
_GATE_SETTINGS = ("checks", "proof", "agents", "pause_after", "worktree")


def dropped(project: Project, state: State, tree: str) -> list[dict[str, str]]:
    """Return each check that the project began with or has run, and that this tree is no longer held to."""
    found, evidence = settings.of(project), state.evidence
    had = list(evidence.had_checks)
    if (first := settings.at_start(project)) and first.checks != found.config.checks:
        changed = checks.changed_files(project, tree)
        planned = planning.for_tree(project.repo, first, found.source, found.trunk, tree, changed)
        had += [entry.run for entry in planned if entry.applies]
    last = {result.run: result for result in evidence.checks if not result.on_base}
    present = {entry.run: entry.applies for entry in checks.plan(project, tree)}
    is_same = first is not None and first.checks == found.config.checks  # then only the change can have skipped one
    gone = (run for run in dict.fromkeys(had) if not (present.get(run) or (run in present and is_same)))
    return [
        {"run": run, "outcome": f"which last {checks.describe(last[run])}" if run in last else "which never ran"}
        for run in gone
        if run not in evidence.replaced_checks
    ]


def edited_settings(project: Project) -> list[str]:
    """Name the gates' settings that differ from those that the project began with."""
    present = settings.of(project).config
    first: RepoConfig = settings.at_start(project) or present
    return [name for name in _GATE_SETTINGS if getattr(first, name) != getattr(present, name)]
