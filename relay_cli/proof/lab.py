"""Run scenarios in confined scratch checkouts, each within limits that the sound code's own run sets."""

import os
import re
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from relay_cli.checkouts import layout
from relay_cli.checkouts.preparation import Unready
from relay_cli.checkouts.scratch import Blueprint, Isolation
from relay_cli.checks import linters, planning
from relay_cli.checks.planning import Planned
from relay_cli.checks.scratch_runs import NOTES, Finished, Pool, Task
from relay_cli.proof import misnamed, plans, probes, switches
from relay_cli.proof.budget import TimeBudget
from relay_cli.proof.plans import ProofPlan
from relay_cli.proof.request import Request
from relay_cli.proof.roles import Roles
from relay_cli.proof.scenarios import Result, Scenario, TestFiles, result_of
from relay_cli.proof.store import Store
from relay_cli.proof.versions import Versions
from relay_cli.runners.protocol import Selection
from relay_cli.text import silent

TIMES_AS_LONG, SHORTEST_LIMIT = 3, 10  # a busy machine may take that many seconds to start a very quick run
TIMES_AS_LARGE, SMALLEST_LIMIT = 4, 2 << 30
SHORTEST_FIRST_LIMIT = 300  # seconds; a clean checkout may have everything to compile
_CHECKING_SCRIPT = re.compile(r"(check|verify|smoke|test)[^/]*\.(ba)?sh$")  # a recipe may name the code under test too


def versions_of(request: Request) -> Versions:
    scripts = planning.named_files(entry.run for entry in _without_linters(request).values())
    recipes = (entry.recipe for entry in layout.of_tree(request.checkout.repo, request.change.tree).entry_points)
    scripts |= set(filter(_CHECKING_SCRIPT.search, planning.named_files(recipes)))
    repo, roles = request.checkout.repo, Roles(request.config.proof.tests, scripts)
    return Versions(repo, request.change, replace(roles, corrected=misnamed.find(repo, request.change, roles)))


def may_use_network(request: Request) -> bool:
    return request.config.proof.side_effects or Store(request.checkout.repo).memory().allows_network


class Lab:
    """`sound` must run first: it shows which checks name their tests, and how much time and memory they take."""

    def __init__(self, request: Request, versions: Versions, budget: TimeBudget, logs: Path) -> None:
        self.request, self.versions, self.budget, self._logs = request, versions, budget, logs
        self.has_network = may_use_network(request)
        wanted = _without_linters(request)
        self.has_passed = all(command in request.passed for command in wanted)
        self.held_back = [run for run, entry in wanted.items() if entry.check.stateful and not self.has_network]
        self.checks = [entry for run, entry in wanted.items() if run not in self.held_back]
        self.naming: set[str] = set()  # the checks that name their tests
        self.sound_runs: dict[tuple[str, ...] | None, Result] = {}
        self.unready: Unready | None = None
        self.runs = 0
        self.can_switch = False  # whether a runner can go from one mutant to the next
        self._seconds = {entry.run: request.passed[run] for run, entry in wanted.items() if run in request.passed}
        self._memory = 0
        self._takes_probes = True
        self._adds_chosen_files = False
        self._lock = threading.RLock()

    @cached_property
    def pool(self) -> Pool:
        request, config, log = self.request, self.request.config, self._logs / "setup.log"
        like, head = request.checkout, request.change.head
        source = Blueprint(like, head, config.worktree, request.trunk, log, silent, request.confirm, borrows=True)
        isolation = Isolation.of(like, config, self.has_network)
        return Pool(source, isolation, size=1 if self.has_network or isolation.writable else None)

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self.pool:
            self.unready = self.pool.open()
            yield

    @property
    def builds(self) -> set[str]:
        """The checks that seem only to build what a later one tests."""
        return {entry.run for entry in self.checks[:-1] if entry.run not in self.naming and "test" not in entry.run}

    @property
    def names_every_test(self) -> bool:
        return all(entry.run in self.naming | self.builds for entry in self.checks)

    def copied_files(self) -> list[str]:
        """The ignored files that the checkout gets from the user's, less dependencies. They may be secrets."""
        names = self.pool.source.copied_files()
        return [name for name in names if not re.search(r"(^|/)(node_modules|\.?venv|target|vendor)/", name)]

    @cached_property
    def plan(self) -> ProofPlan:
        return plans.of(self.versions, self.budget.has_time)

    def has_run(self, only: TestFiles) -> bool:
        return (None if only is None else tuple(only)) in self.sound_runs

    def names_by_id(self) -> dict[str, str]:
        return {case.id: case.name for result in list(self.sound_runs.values()) for case in result.cases}

    def sound(self, only: TestFiles) -> Result:
        """Run the new tests on the new code, unless that has been done."""
        key = None if only is None else tuple(only)
        with self._lock:
            if key not in self.sound_runs:
                self.sound_runs[key] = result = self._whole_run_of(only) or self._run_sound(only)
                files = {case.file for case in result.cases} & {*self.versions.all_test_files(self.versions.new)}
                result.is_selected = bool(result.cases) and (only is None or files <= {*only})
            return self.sound_runs[key]

    def part_of_sound(self, only: TestFiles) -> Result:
        """Like `sound`, but these files' part of a clean run of every test will do."""
        whole = self._clean_whole_run()
        if only is None or self.has_run(only) or not (whole and all(case.file for case in whole.cases)):
            return self.sound(only)
        return replace(whole, cases=[case for case in whole.cases if case.file in only])

    def _clean_whole_run(self) -> Result | None:
        """The run of every test, if it has named each one that choosing files could run."""
        whole = self.sound_runs.get(None)
        is_complete = whole and whole.cases and self.names_every_test and not self._adds_chosen_files
        return whole if whole and whole.is_clean and is_complete else None

    def _whole_run_of(self, only: TestFiles) -> Result | None:
        """The clean run of every test, if choosing these files would leave none of them out."""
        if not (whole := self._clean_whole_run()):
            return None
        every = {*self.versions.all_test_files(self.versions.new), *(case.file for case in whole.cases)}
        return whole if every <= set(only or ()) else None

    def _run_sound(self, only: TestFiles) -> Result:
        """Run with the probes in place. A failure must repeat without them to count."""
        plain, probed = Scenario("new-code", self.versions.new, only), self.plan.probed if self._takes_probes else {}
        first = result = self._run(replace(plain, edits=probed, variables={"RELAY_PROBES": NOTES}), is_sound=True)
        self.can_switch |= switches.OFFER in first.notes
        known = {name for earlier in self.sound_runs.values() for name in earlier.failures}
        for _ in range(2 if probed else 1):
            if (result.mishap or result.failures - known) and not result.is_unfinished:
                known |= result.failures
                again = self._run(plain, is_sound=True)
                result = result if again.mishap == "no time" else again
                if result.mishap and first.mishap:
                    break
        harmed = first.failures - result.failures
        if probed and not first.mishap and len(harmed) <= len(first.named("passed")) // 10:
            tree, notes = self.versions.new, first.notes.get(probes.FILE, "")
            paths = layout.of_tree(self.versions.repo, tree).paths
            result.reach = probes.read(notes, first.folder, paths, self.versions.all_test_files(tree))
        elif not first.is_unfinished:
            self._takes_probes = False
        return result

    def run(self, scenario: Scenario) -> Result:
        """Run old or broken code, or other tests than the change's own."""
        return self._run(scenario, is_sound=False)

    def _run(self, scenario: Scenario, is_sound: bool) -> Result:
        if not self.budget.has_time():
            return Result(mishap="no time")
        versions, only = self.versions, scenario.only
        unlinted = linters.edits(versions.repo, scenario.tree, (entry.run for entry in self.checks))
        left_out = sorted(set(versions.all_test_files(scenario.tree)) - set(only)) if only else []
        log = self._logs / f"{scenario.name}-{uuid.uuid4().hex[:6]}.log"
        task = Task(
            tree=scenario.tree,
            checks=self.checks,
            changed=list(versions.changed),
            log=log,
            edits={**unlinted, **scenario.edits},
            selection=Selection(only, left_out, scenario.stops_early, past_load_errors=not scenario.stops_early),
            seconds={run: scenario.runs * limit for run, limit in self._time_limits(is_sound).items()},
            deadline=self.budget.deadline,
            memory=self._memory_limit(is_sound),
            is_sound=is_sound,
            notes=scenario.notes,
            variables=scenario.variables,
        )
        finished = self.pool.run(task)
        self.runs += 1
        is_late = not self.budget.has_time()
        if is_sound:
            self._learn(finished)
        return result_of(finished, log, self.naming, is_late)

    def _learn(self, finished: Finished) -> None:
        for entry, verdict in finished.verdicts:
            self._adds_chosen_files |= verdict.adds_chosen_files
            if verdict.cases is not None:
                self.naming.add(entry.run)
            if verdict.ran.code is not None and not verdict.ran.is_out_of_memory:
                self._seconds[entry.run] = max(self._seconds.get(entry.run, 0), verdict.ran.seconds)
                self._memory = max(self._memory, verdict.ran.memory)
        self.budget.make_room_for(sum(self._seconds.values()))

    def _time_limits(self, is_sound: bool) -> Mapping[str, float]:
        if is_sound and not self.has_passed:  # a part of the suite says nothing of how long the whole may take
            return {}
        shortest = SHORTEST_FIRST_LIMIT if is_sound else SHORTEST_LIMIT
        return {run: max(TIMES_AS_LONG * normal, shortest) for run, normal in self._seconds.items()}

    def _memory_limit(self, is_sound: bool) -> int:
        most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
        return most if is_sound else min(most, max(TIMES_AS_LARGE * self._memory, SMALLEST_LIMIT))


def _without_linters(request: Request) -> dict[str, Planned]:
    """The checks by their commands, less any linter, which would fail broken code for reasons of its own."""
    commands = ((entry, linters.without(entry.run)) for entry in request.checks if entry.applies and entry.may_test)
    return {
        entry.run: replace(entry, check=entry.check.model_copy(update={"run": command}))
        for entry, command in commands
        if command
    }
