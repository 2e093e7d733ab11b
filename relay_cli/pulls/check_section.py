"""What the pull request says of the checks."""

from relay_cli.checkouts import layout
from relay_cli.checks import planning
from relay_cli.checks.planning import Planned
from relay_cli.ecosystems import offers
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.markdown import code, text
from relay_cli.projects import check_history, checks, settings
from relay_cli.projects.records import Project, State
from relay_cli.text import listed


def paragraphs(project: Project, state: State, present: Change) -> list[str]:
    planned, changed = checks.plan(project, present.tree), changes.paths(project.repo, present.base, present.tree)
    if edited := planning.defining(changed, [entry.run for entry in planned]):
        defining = f"**This change edits files that define checks:** {', '.join(map(code, edited[:20]))}"
    elif "checks" in check_history.edited_settings(project):
        defining = "The checks were changed outside this branch."
    else:
        defining = "This change edits no file that defines a check."
    reach = _reach(project, state, planned, present.tree, changed)
    return [_checks(state, planned, present), *reach, *_left_to_ci(project, planned), defining]


def _left_to_ci(project: Project, planned: list[Planned]) -> list[str]:
    lines = offers.described(planning.not_run(project.repo, settings.of(project).trunk, planned), code)
    return ["\n- ".join(["CI also runs these, and Relay did not:\n", *lines[:12]])] if lines else []


def warnings(project: Project, state: State, present: Change) -> list[str]:
    """What the project was once held to, and is not any more."""
    parts = [
        f"**No longer checked:** {code(check['run'])}, {text(check['outcome'])}."
        for check in check_history.dropped(project, state, present.tree)
    ]
    if edited := check_history.edited_settings(project):
        source = text(settings.of(project).source)
        parts.append(f"**Settings changed after the project began,** in {source}: {', '.join(map(code, edited))}.")
    return parts


def _checks(state: State, planned: list[Planned], present: Change) -> str:
    rows = ["| Check | Source | Result | Retries | Duration |", "|---|---|---|---|---|"]
    for entry in planned:
        if result := checks.result_of(state, entry.run, present.tree):
            seen = f"{text(checks.describe(result))} | {max(result.attempts - 1, 0)} | {result.seconds:.1f} s"
        else:
            seen = "not run | |" if entry.applies else "skipped: the change touches none of its paths | |"
        rows.append(f"| {code(entry.run)} | {text(entry.source)} | {seen} |")
    reason = text(state.evidence.no_checks_reason or "none was given")
    parts = ["\n".join(rows) if planned else f"**No checks ran.** The stated reason: {reason}"]
    # `warnings` names one that was ever due, with how it last ended.
    if withdrawn := [run for run in state.evidence.withdrawn_checks if run not in state.evidence.had_checks]:
        parts.append(f"Named as a check, then removed: {', '.join(map(code, withdrawn))}")
    for command, outcome in state.evidence.replaced_checks.items():
        parts.append(f"**Replaced by the agent:** {code(command)}, which {text(outcome)}.")
    for entry in planned:
        if entry.dead_patterns:
            parts.append(f"Paths of {code(entry.run)} that match no file: {', '.join(map(code, entry.dead_patterns))}")
    return "\n\n".join(parts)


def _reach(project: Project, state: State, planned: list[Planned], tree: str, changed: list[str]) -> list[str]:
    """What the checks are known not to have run, and whether what they ran is known to be this branch's code."""
    if not (source := list(filter(planning.is_source, changed))):
        return []
    parts = []
    if missed := planning.uncovered(planned, layout.of_tree(project.repo, tree), source):
        parts.append(f"**No configured or detected check covers:** {listed([*map(code, missed)], 20)}")
    tests = (entry for entry in planned if entry.may_test)
    results = [result for entry in tests if (result := checks.result_of(state, entry.run, tree)) and result.passed]
    if any(result.is_local for result in results):
        parts.append("Relay confirmed that the checks load the changed code from this branch's worktree.")
    elif results:
        parts.append("Relay could not confirm that the checks load the changed code from this branch's worktree.")
    return parts
