"""Run a repository's tests on one tree after another, in one scratch checkout."""

import re
import socket
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from relay_cli.checkouts import consent, copies, layout, scratch
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checks import verdicts
from relay_cli.checks.planning import Planned
from relay_cli.checks.verdicts import Trial, Verdict
from relay_cli.config.repo import RepoConfig
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.proof.versions import Versions
from relay_cli.runners.protocol import Case, Selection
from relay_cli.text import Progress, silent

SHORTEST_LIMIT = 10  # seconds; three times a very quick run is less than a busy machine may take to start one
TRIES_IF_KILLED = 3
_ONLY_READS = re.compile(
    r"lint|ruff|mypy|pyright|tsc|type-?check|fmt|format|\bvet\b|clippy|flake8|black|prettier|\bbuild\b"
)


@dataclass(frozen=True)
class Subject:
    """A change, and all that it takes to experiment on it."""

    checkout: Checkout  # where it was made. Nothing runs there, and the experiments get no more access than it has
    change: Change
    checks: Sequence[Planned]
    config: RepoConfig
    trunk: str
    log: Path
    report: Progress
    passed: Mapping[str, float] = field(default_factory=dict)  # the checks that have in `checkout`, with their times
    confirm: Confirm = consent.nobody_to_ask

    @property
    def has_passed(self) -> bool:
        return all(check.run in self.passed for check in self.test_checks)

    @property
    def test_checks(self) -> list[Planned]:
        """The checks that may run tests. A linter would fail broken code for reasons of its own."""
        return [c for c in self.checks if c.applies and ("test" in c.run or not _ONLY_READS.search(c.run))]


@dataclass
class Outcome:
    """What one run of the tests showed."""

    cases: list[Case] = field(default_factory=list)
    failed_commands: list[str] = field(default_factory=list)  # of runners that name no tests
    problem: str | None = None  # why tests that should have run did not: it does not build, say
    is_unfinished: bool = False  # it ran out of time, or was killed at each try

    def named(self, status: str, *causes: str) -> set[str]:
        return {case.name for case in self.cases if case.status == status and (not causes or case.cause in causes)}

    @property
    def failures(self) -> set[str]:
        return self.named("failed") | set(self.failed_commands)

    @property
    def is_clean(self) -> bool:
        return not (self.failures or self.problem or self.is_unfinished)


class Lab:
    """The first run must be on the new tree: it shows which checks run tests, and how long they take."""

    def __init__(self, subject: Subject, versions: Versions, stack: ExitStack) -> None:
        self.subject, self.versions, self._stack = subject, versions, stack
        self.checks = [c for c in subject.test_checks if subject.config.proof.side_effects or not c.check.stateful]
        self.runs = 0
        self._names_tests: dict[str, bool] = {}
        self._seconds: dict[tuple[str, Sequence[str] | None], float] = {}
        self._redirect: Mapping[str, str] = {}
        self._known: dict[tuple[str, Sequence[str] | None], Outcome] = {}

    @property
    def names_tests(self) -> bool:
        return any(self._names_tests.values())

    def copied_files(self) -> list[str]:
        """The ignored files that the checkout gets from the user's, less dependencies. They may be secrets."""
        like, patterns = self.subject.checkout, self.subject.config.worktree.copy_
        names = copies.named_files(like.main, like.folder, patterns, self.subject.trunk, like.main)
        return [name for name in names if not re.search(r"(^|/)(node_modules|\.?venv|target|vendor)/", name)]

    def open(self) -> Checkout:
        return self._checkout

    def run(self, tree: str, only: Sequence[str] | None, stop_early: bool = False, again: bool = False) -> Outcome:
        """Run the tests in these files, or all of them. What has been run before is run again only with `again`."""
        only = None if only is None else tuple(only)
        if not again and (known := self._known.get((tree, only))):
            return known
        git(self._checkout.folder, "read-tree", "--reset", "-u", tree)
        git(self._checkout.folder, "clean", "-fdq")
        left_out = [path for path in self.versions.all_test_files(tree) if path not in only] if only else ()
        selection, outcome = Selection(only, left_out, stop_early), Outcome()
        for check in list(self.checks):
            for _ in range(TRIES_IF_KILLED):
                if not (verdict := self._run_check(check, tree, selection)).was_killed:
                    break
            self._add(outcome, check, verdict)
            if stop_early and outcome.failures and tree != self.versions.new:
                break
        if self.names_tests:  # then a check that names no test, and does not say that it runs any, is something else
            self.checks = [c for c in self.checks if self._names_tests.get(c.run, True) or "test" in c.run]
        self.runs += 1
        if not stop_early:
            self._known[tree, only] = outcome
        return outcome

    @cached_property
    def _checkout(self) -> Checkout:
        subject = self.subject
        made = scratch.Source(
            subject.checkout,
            subject.change.head,
            subject.config.worktree,
            subject.trunk,
            subject.log,
            silent,
            subject.confirm,
            borrows=True,
        )
        return self._stack.enter_context(scratch.worktree(made)).checkout

    def _run_check(self, check: Planned, tree: str, selection: Selection) -> Verdict:
        is_new, key = tree == self.versions.new, (check.run, selection.only)
        normal = self._seconds.get(key) or self._seconds.get((check.run, None)) or self.subject.passed.get(check.run)
        if normal and not is_new:
            limit = min(check.check.timeout, max(3 * normal, SHORTEST_LIMIT))
            check = replace(check, check=check.check.model_copy(update={"timeout": limit}))
        with tempfile.TemporaryDirectory(prefix="relay-", ignore_cleanup_errors=True) as temporary:
            own = {"RELAY_PORT": str(_free_port()), "TMPDIR": temporary}
            checkout = replace(self._checkout, variables={**self._checkout.variables, **own})
            packages = layout.of_tree(self.versions.repo, self.versions.new)
            trial = Trial(checkout, packages, list(self.versions.changed), silent, selection)
            verdict = verdicts.run(trial, check, self.subject.log, self._redirect)
        if is_new:
            self._seconds[key], self._redirect = verdict.ran.seconds, verdict.redirect
        self._names_tests[check.run] = self._names_tests.get(check.run, False) or verdict.cases is not None
        return verdict

    def _add(self, outcome: Outcome, check: Planned, verdict: Verdict) -> None:
        outcome.cases += verdict.cases or ()
        if verdict.ran.code is None or verdict.was_killed:
            outcome.is_unfinished = True
        elif verdict.cases == [] and verdict.obstacle:
            return  # none of the chosen files is this check's
        elif verdict.obstacle and {case.status for case in verdict.cases or ()} != {"skipped"}:
            outcome.problem = f"`{check.run}` {verdict.outcome}"
        elif verdict.ran.code and not verdict.cases:
            if self._names_tests[check.run]:
                outcome.problem = f"`{check.run}` {verdict.outcome} before any test ran"
            else:
                outcome.failed_commands.append(check.run)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
