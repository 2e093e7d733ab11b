"""Which checks a project has, running them, and the evidence that they leave."""

import hashlib
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from relay_cli.checkouts import commands, consent, layout
from relay_cli.checkouts.consent import Confirm, KeptChecks
from relay_cli.checkouts.scratch import Blueprint
from relay_cli.checks import planning, verdicts
from relay_cli.checks.planning import DETECTED, KEPT, NAMED, Planned
from relay_cli.checks.running import Attempt, CheckRunner
from relay_cli.checks.scratch_runs import Finished, Pool
from relay_cli.checks.verdicts import CheckSetting, CheckVerdict
from relay_cli.config.repo import Check
from relay_cli.errors import RelayError
from relay_cli.git import changes, repository, worktrees
from relay_cli.projects import access, check_status, questions, settings, workspace
from relay_cli.projects.records import CheckResult, Project, State
from relay_cli.store import caller, records
from relay_cli.text import Progress, listed, silent

RESULTS_KEPT = 200
NAMES_KEPT = 50


def plan(project: Project, tree: str) -> list[Planned]:
    """The checks for a tree. The agent can add to the repository's, and replace a detected one that cannot run."""
    repo, found, evidence = project.repo, settings.of(project), project.state().evidence
    needs_paths = found.config.checks is None or any(check.paths for check in found.config.checks)
    changed = changed_files(project, tree) if needs_paths else ()
    planned = planning.for_tree(repo, found.config, found.source, found.trunk, tree, changed)
    planned = [entry for entry in planned if entry.is_configured or entry.run not in evidence.replaced_checks]
    known = {entry.run for entry in planned}
    return planned + [Planned(Check(run=command), NAMED) for command in evidence.named_checks if command not in known]


def changed_files(project: Project, tree: str) -> list[str]:
    return changes.paths(project.repo, workspace.change(project).base, tree)


def result_of(state: State, command: str, tree: str) -> CheckResult | None:
    return next((result for result in state.evidence.checks if (result.run, result.tree) == (command, tree)), None)


def test_results(project: Project, tree: str) -> dict[str, str] | None:
    """Each test's status when the checks ran on a tree. None if no runner named its tests."""
    state = project.state()
    results = filter(None, (result_of(state, entry.run, tree) for entry in plan(project, tree)))
    lists = [records.read_json(f"{result.log}.json") or {} for result in results]
    return {name: status for tests in lists for name, status in tests.items()} or None


def not_passed(project: Project, tree: str) -> list[Planned]:
    state = project.state()
    results = ((entry, result_of(state, entry.run, tree)) for entry in plan(project, tree) if entry.applies)
    return [entry for entry, result in results if not (result and result.lets_pass)]


def run(
    project: Project, report: Progress, only_missing: bool = False, confirm: Confirm | None = None, tree: str = ""
) -> list[CheckResult]:
    """Run the checks on the worktree as it is. Uncommitted work counts once it is committed unchanged.

    With `confirm`, a preparation that was skipped or failed is tried again first. `tree` is what the worktree holds,
    if the caller has just looked.
    """
    folder = workspace.require(project)
    with check_status.alone(project, report):
        tree = tree or worktrees.working_tree(project.repo, folder)
        planned = plan(project, tree)
        for entry in planned:
            for pattern in entry.dead_patterns:
                report(f"warning: {entry.source}: the path {pattern} of `{entry.run}` matches no tracked file")
        wanted = not_passed(project, tree) if only_missing else [entry for entry in planned if entry.applies]
        if not (wanted or confirm):
            return []
        with project.edit() as state:
            state.evidence.had_checks = list(dict.fromkeys([*state.evidence.had_checks, *(e.run for e in wanted)]))
        with _in_worktree(project, tree, report, confirm) as attempt:
            return [_run_one(project, attempt, entry, tree, report, project.manifest.unready) for entry in wanted]


def run_command(project: Project, command: str, report: Progress) -> CheckResult:
    """Run one command on the worktree, as a configured check would be, unless it has passed on this tree."""
    with check_status.alone(project, report):
        tree = worktrees.working_tree(project.repo, workspace.require(project))
        if (known := result_of(project.state(), command, tree)) and known.passed:
            return known
        entry = Planned(Check(run=command), settings.of(project).source)
        with _in_worktree(project, tree, report) as attempt:
            return _run_one(project, attempt, entry, tree, report, project.manifest.unready)


@contextmanager
def _in_worktree(project: Project, tree: str, report: Progress, confirm: Confirm | None = None) -> Iterator[Attempt]:
    """Prepare the worktree, which holds `tree`, and yield the way to run a check there."""
    check_status.begin(project, "preparing the worktree")
    workspace.refresh(project, tree, report, confirm)
    setting = CheckSetting(
        access.checkout(project), layout.of_tree(project.repo, tree), changed_files(project, tree), report
    )

    def attempt(entry: Planned, log: Path) -> Finished:
        verdict = verdicts.run(setting, entry, log, project.state().evidence.redirect)
        after = worktrees.working_tree(project.repo, project.worktree)
        altered = changes.paths(project.repo, tree, after) if after != tree else ()
        return Finished([(entry, verdict)], altered=altered, folder=project.worktree)

    found, log = settings.of(project), project.dir / "checks" / "scratch-setup.log"
    with Pool(Blueprint(setting.checkout, tree, found.config.worktree, found.trunk, log, silent, borrows=True)) as pool:
        base, is_ready = workspace.change(project).base, not project.manifest.unready
        yield CheckRunner(project.repo, pool, tree, base, setting.changed, report, attempt, is_ready).run


def run_on_base(
    project: Project, report: Progress, only: Sequence[str] | None = None, may_ask: bool = True
) -> list[CheckResult]:
    """Run the checks on the base commit. One that fails both here and there becomes a question for the person."""
    repo, base, found = project.repo, workspace.change(project).base, settings.of(project)
    tree = worktrees.working_tree(repo, project.worktree)
    wanted = [entry for entry in plan(project, tree) if entry.applies and (only is None or entry.run in only)]
    with check_status.alone(project, report):
        check_status.begin(project, "preparing the base")
        like, log = access.checkout(project), project.dir / "setup.log"
        with Pool(Blueprint(like, base, found.config.worktree, found.trunk, log, report)) as pool:
            unready, base_tree = pool.open(), repository.tree_of(repo, base)
            attempt = CheckRunner(
                repo, pool, base, base, changed_files(project, tree), report, is_ready=not unready
            ).run
            if unready and not unready.needs_consent and not found.config.worktree.is_automatic:
                raise RelayError(f"the base cannot be checked: its set-up command {unready.reason}")
            why = workspace.explain(project, unready)
            results = [_run_one(project, attempt, entry, base_tree, report, why, on_base=True) for entry in wanted]
    if may_ask:
        refer_inherited_failures(project, tree)
    return results


def inherited_failures(project: Project, tree: str) -> list[Planned]:
    """The checks that are known to fail on the base in the same way as on this tree."""
    base_tree, state = repository.tree_of(project.repo, workspace.change(project).base), project.state()

    def is_inherited(entry: Planned) -> bool:
        here, there = result_of(state, entry.run, tree), result_of(state, entry.run, base_tree)
        return bool(here and there and here.failed and there.failed and {*here.failing} <= {*there.failing})

    return list(filter(is_inherited, (entry for entry in not_passed(project, tree) if entry.may_test)))


def refer_inherited_failures(project: Project, tree: str) -> None:
    """Ask the person, once, about each such check. If they answer instead of waiving, it is the agent's to fix."""
    for entry in inherited_failures(project, tree):
        text = (
            f"`{entry.run}` fails on the base commit too. Say what to do about it, or waive it with: "
            f'relay phase done validate -p {project.slug} --override "REASON"'
        )
        if all(question.text != text for question in project.state().questions):
            questions.ask(project, text, "base")


def add(project: Project, command: str) -> None:
    if not command.strip():
        raise RelayError("the check is empty", 'relay check --add "pytest -q"')
    with project.edit() as state:
        evidence = state.evidence
        evidence.named_checks = list(dict.fromkeys([*evidence.named_checks, command.strip()]))
        evidence.withdrawn_checks = [other for other in evidence.withdrawn_checks if other != command.strip()]
        evidence.replaced_checks.pop(command.strip(), None)


def withdraw(project: Project, command: str, is_replaced: bool) -> None:
    """Take back a named check, or a detected one that cannot run and has something in its place.

    The pull request says so, or this would be a way round a failing one.
    """
    planned = plan(project, worktrees.working_tree(project.repo, workspace.require(project)))
    source = next((entry.source for entry in planned if entry.run == command), None)
    if source == KEPT:
        caller.require_person("take back a check that is kept for the repository")
        kept = consent.kept_checks(project.repo)
        left = [other for other in kept.commands if other != command]
        consent.keep_checks(project.repo, KeptChecks(commands=left, replaced=kept.replaced if left else []))
        return
    with project.edit() as state:
        evidence = state.evidence
        last = next((result for result in reversed(evidence.checks) if result.run == command), None)
        if command in evidence.named_checks:
            evidence.named_checks.remove(command)
            evidence.withdrawn_checks.append(command)
        elif source is None:
            raise RelayError(f"`{command}` is not one of the checks: {listed([entry.run for entry in planned])}")
        elif source != DETECTED:
            raise RelayError(f"`{command}` comes from {source}, so it can be changed only there")
        elif not (last and last.remedy and not last.on_base):
            raise RelayError(f"`{command}` can be replaced only after Relay has seen that it cannot run", "relay check")
        elif not is_replaced:
            raise RelayError(f"`{command}` needs another check in its place", _replacing(command))
        else:
            evidence.replaced_checks[command] = last.outcome


def declare_none(project: Project, reason: str) -> None:
    """Say why a project has no checks at all."""
    if not reason.strip():
        raise RelayError("the reason is empty", 'relay check --none "only prose changes"')
    if planned := plan(project, workspace.change(project).tree):
        raise RelayError(f"this project has checks: {listed([entry.run for entry in planned])}", "relay check")
    with project.edit() as state:
        state.evidence.no_checks_reason = reason.strip()


def describe(result: CheckResult) -> str:
    outcome = f"flaky: passed on attempt {result.attempts}" if result.passed and result.attempts > 1 else result.outcome
    return outcome + verdicts.describe_counts(result.counts)


def failure_report(results: Sequence[CheckResult]) -> str:
    """What an agent needs to know of each check that did not pass."""
    return "\n".join(
        f"`{result.run}` {describe(result)}. {f'{result.remedy}. ' if result.remedy else ''}"
        f"{f'Failing: {listed(result.failing, 10)}. ' if result.failing else ''}"
        f"Its log, {result.log}, ends:\n{commands.tail(result.log)}" + (f"\n{result.advice}" if result.advice else "")
        for result in results
        if not result.lets_pass
    )


def _run_one(
    project: Project,
    attempt: Attempt,
    entry: Planned,
    tree: str,
    report: Progress,
    unready: str | None,
    on_base: bool = False,
) -> CheckResult:
    """Run a check, with its retries, and keep the result as evidence for `tree`."""
    check, state = entry.check, project.state()
    log = project.dir / "checks" / f"{tree[:12]}-{hashlib.sha256(check.run.encode()).hexdigest()[:8]}.log"
    earlier = result_of(state, check.run, tree)
    failures = earlier.attempts - earlier.passed if earlier else 0  # failing, then passing by hand, is flaky too
    check_status.begin(project, check.run)
    for _ in range(check.retries + 1):
        report(f"$ {check.run}")
        finished = attempt(entry, log)
        verdict = finished.verdict
        if finished.altered:
            raise RelayError(
                f"{listed(finished.altered)} changed while `{check.run}` ran, so it counts for "
                "nothing. If the check writes these files, commit them or have git ignore them",
                "relay check",
            )
        if verdict.status != "failed":
            break
        failures += 1
    if tests := {case.name: case.status for case in verdict.cases or () if case.name}:
        records.write_json(log.with_suffix(".log.json"), tests)
    result = CheckResult(
        run=check.run,
        tree=tree,
        passed=verdict.status == "passed",
        outcome=verdict.outcome,
        attempts=failures + (verdict.status == "passed"),
        seconds=verdict.ran.seconds,
        log=os.fspath(log),
        remedy=_remedy(entry, verdict, unready, on_base),
        counts=verdict.counts,
        failing=verdict.failing[:NAMES_KEPT],
        is_local=verdict.is_local,
        on_base=on_base,
        advice=verdict.ruling.advice or None if verdict.ruling else None,
        is_excused=verdict.status == "not checked",
    )
    with project.edit() as state:
        others = [other for other in state.evidence.checks if (other.run, other.tree) != (check.run, tree)]
        state.evidence.checks = [*others, result][-RESULTS_KEPT:]
        if entry.may_test and not on_base and not verdict.obstacle:
            state.evidence.redirect = dict(verdict.redirect)
    project.log("check", f"`{check.run}`{' on the base' * on_base} {describe(result)} ({result.seconds:g} s)")
    return result


def _remedy(entry: Planned, verdict: CheckVerdict, unready: str | None, on_base: bool) -> str | None:
    if not verdict.obstacle or verdict.ruling:
        return None
    mend = unready or verdict.obstacle.remedy
    return f"{mend}. Or replace it: {_replacing(entry.run)}" if entry.source == DETECTED and not on_base else mend


def _replacing(command: str) -> str:
    return f'relay check --remove {shlex.quote(command)} --add "COMMAND"'
