"""Which checks a project has, running them, and the evidence that they leave."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from relay_cli.config.repo import Check
from relay_cli.errors import RelayError
from relay_cli.git import changes, repository, worktrees
from relay_cli.git.run import git
from relay_cli.projects import commands, copies, detect, questions, settings, workspace
from relay_cli.projects.records import CheckResult, Project, State
from relay_cli.store.locks import locked
from relay_cli.wording import Report, listed

RESULTS_KEPT = 200


@dataclass(frozen=True)
class Planned:
    check: Check
    source: str
    applies: bool = True  # false when the change touches none of its `paths`

    @property
    def run(self) -> str:
        return self.check.run


def plan(project: Project, tree: str) -> list[Planned]:
    """The checks for a tree. The agent can add to those of the repository, never replace them."""
    repo, found = project.repo, settings.of(project)
    if found.config.checks is not None:
        planned = [Planned(check, found.source, _applies(project, check, tree)) for check in found.config.checks]
    else:
        names = set(repository.split_paths(git(repo, "ls-tree", "-r", "-z", "--name-only", found.trunk)))
        detected = detect.checks(names, lambda name: git(repo, "cat-file", "blob", f"{found.trunk}:{name}"))
        planned = [Planned(Check(run=command), "detected") for command in detected]
    known = {entry.run for entry in planned}
    named = project.state().evidence.named_checks
    return planned + [Planned(Check(run=command), "named by the agent") for command in named if command not in known]


def result_of(state: State, command: str, tree: str) -> CheckResult | None:
    return next((result for result in state.evidence.checks if (result.run, result.tree) == (command, tree)), None)


def not_passed(project: Project, tree: str) -> list[Planned]:
    state = project.state()
    results = ((entry, result_of(state, entry.run, tree)) for entry in plan(project, tree) if entry.applies)
    return [entry for entry, result in results if not (result and result.passed)]


def run(project: Project, report: Report, only_missing: bool = False) -> list[CheckResult]:
    """Run the checks on the worktree as it is. Uncommitted work counts once it is committed unchanged."""
    folder = workspace.require(project)
    with locked(project.dir / ".checks.lock"):
        tree = worktrees.working_tree(project.repo, folder)
        wanted = not_passed(project, tree) if only_missing else [e for e in plan(project, tree) if e.applies]
        return [_run_one(project, entry.check, folder, tree, tree, report) for entry in wanted]


def run_on_base(project: Project, report: Report, only: Sequence[str] | None = None) -> list[CheckResult]:
    """Run the checks on the base commit. One that fails both here and there becomes a question for the person."""
    present = workspace.change(project)
    tree = worktrees.working_tree(project.repo, project.worktree)
    wanted = [entry for entry in plan(project, tree) if entry.applies and (only is None or entry.run in only)]
    with locked(project.dir / ".checks.lock"), _checkout(project, present.base, report) as folder:
        base_tree, set_up = repository.tree_of(project.repo, present.base), worktrees.working_tree(project.repo, folder)
        results = [_run_one(project, entry.check, folder, base_tree, set_up, report) for entry in wanted]
    refer_inherited_failures(project, tree)
    return results


def refer_inherited_failures(project: Project, tree: str) -> None:
    """The person is asked once. If they answer instead of waiving, the failure is the agent's to fix."""
    base_tree = repository.tree_of(project.repo, workspace.change(project).base)
    state = project.state()
    for entry in not_passed(project, tree):
        here, there = result_of(state, entry.run, tree), result_of(state, entry.run, base_tree)
        text = (
            f"`{entry.run}` fails on the base commit too. Say what to do about it, or waive it with: "
            f'relay phase done validate -p {project.slug} --override "REASON"'
        )
        if here and there and not there.passed and all(question.text != text for question in state.questions):
            questions.ask(project, text, "base")


def name(project: Project, command: str) -> None:
    if not command.strip():
        raise RelayError("the check is empty", 'relay check --add "pytest -q"')
    with project.edit() as state:
        evidence = state.evidence
        evidence.named_checks = list(dict.fromkeys([*evidence.named_checks, command.strip()]))
        evidence.withdrawn_checks = [other for other in evidence.withdrawn_checks if other != command.strip()]


def withdraw(project: Project, command: str) -> None:
    """Take back a mistyped check. The pull request says so, or this would be a way round a failing one."""
    with project.edit() as state:
        if command not in state.evidence.named_checks:
            raise RelayError(f"`{command}` was not named with --add, and only such a check can be removed")
        state.evidence.named_checks.remove(command)
        state.evidence.withdrawn_checks.append(command)


def excuse(project: Project, reason: str) -> None:
    """Say why a project has no checks at all."""
    if not reason.strip():
        raise RelayError("the reason is empty", 'relay check --none "only prose changes"')
    if planned := plan(project, workspace.change(project).tree):
        raise RelayError(f"this project has checks: {listed([entry.run for entry in planned])}", "relay check")
    with project.edit() as state:
        state.evidence.no_checks_reason = reason.strip()


def describe(result: CheckResult) -> str:
    if result.passed and result.attempts > 1:
        return f"flaky: passed on attempt {result.attempts}"
    return result.outcome


def failure_report(results: Sequence[CheckResult]) -> str:
    return "\n".join(
        f"`{result.run}` {result.outcome}. Its log, {result.log}, ends:\n{commands.tail(result.log)}"
        for result in results
        if not result.passed
    )


def _applies(project: Project, check: Check, tree: str) -> bool:
    globs = [f":(glob){glob}" for glob in check.paths]
    return not globs or bool(changes.paths(project.repo, workspace.change(project).base, tree, *globs))


def _run_one(project: Project, check: Check, folder: Path, tree: str, expected: str, report: Report) -> CheckResult:
    """`tree` is what the evidence is for; `expected` is what the folder must still hold afterwards."""
    log = project.dir / "checks" / f"{tree[:12]}-{hashlib.sha256(check.run.encode()).hexdigest()[:8]}.log"
    earlier = result_of(project.state(), check.run, tree)
    failures = earlier.attempts - earlier.passed if earlier else 0  # failing, then passing by hand, is flaky too
    for _ in range(check.retries + 1):
        report(f"$ {check.run}")
        ran = commands.run(project, check.run, folder, log, check.timeout, report)
        failures += not ran.passed
        if (after := worktrees.working_tree(project.repo, folder)) != expected:
            raise RelayError(
                f"{listed(changes.paths(folder, expected, after))} changed while `{check.run}` ran, so it counts for "
                "nothing. If the check writes these files, commit them or have git ignore them",
                "relay check",
            )
        if ran.passed:
            break
    result = CheckResult(
        run=check.run,
        tree=tree,
        passed=ran.passed,
        outcome=ran.outcome,
        attempts=failures + ran.passed,
        seconds=ran.seconds,
        log=os.fspath(log),
    )
    with project.edit() as state:
        others = [other for other in state.evidence.checks if (other.run, other.tree) != (check.run, tree)]
        state.evidence.checks = [*others, result][-RESULTS_KEPT:]
    where = "" if folder == project.worktree else " on the base"
    project.log("check", f"`{check.run}`{where} {describe(result)} ({ran.seconds:g} s)")
    return result


@contextmanager
def _checkout(project: Project, commit: str, report: Report) -> Iterator[Path]:
    """The base, set up like the worktree. It goes in the project's folder, which a sandboxed agent may write."""
    repo, folder, found = repository.locate(project.repo), project.dir / "checks" / "base", settings.of(project)
    worktrees.remove(repo, folder)
    try:
        worktrees.add(repo, folder, commit, None, report)
        copies.copy_ignored(project, found, folder)
        setup = found.config.worktree.setup
        for command in setup if workspace.is_approved(project.repo, setup) else ():
            ran = commands.run(project, command, folder, project.dir / "setup.log", workspace.SETUP_TIMEOUT, report)
            if not ran.passed:
                raise RelayError(f"the base cannot be checked: its set-up command `{command}` {ran.outcome}")
        yield folder
    finally:
        worktrees.remove(repo, folder)
