"""Undo or break the change in many small ways, and see which of them a test notices.

Each mutant first gets the few tests that reach it. Those that survive are then put in together, for one run of every
test. So a test that sees a line only through a cache or a shared fixture still counts, for the cost of one run.
"""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import PurePosixPath

from relay_cli.proof import judge
from relay_cli.proof.experiments import one_mutant, one_start
from relay_cli.proof.experiments.one_mutant import MutantResult
from relay_cli.proof.experiments.one_start import FIRST_FILES
from relay_cli.proof.lab import Lab
from relay_cli.proof.mutants import Mutant, Mutation, applied
from relay_cli.proof.probes import Reacher
from relay_cli.proof.scenarios import Scenario, TestFiles

FIRST_TESTS = 40  # the likeliest, which a mutant gets to itself
MOST_ROUNDS = 3  # of survivors together
WORTH_A_CORE = 40  # mutants, for which a second runner is worth its start-up
_CAN_CANCEL_OUT = ("small edit", "removal", "undone", "emptied")  # undone together, they are the old code, which works


class Breaker:
    """`settle` is called once for each mutation that gets a result, from any thread."""

    def __init__(
        self,
        lab: Lab,
        every: Mapping[int, Mutation],
        settle: Callable[[int, MutantResult], None],
        everything: TestFiles,
    ) -> None:
        self._lab, self._every, self._settle, self._everything = lab, every, settle, everything
        self._open, self._lock = dict.fromkeys(every), threading.Lock()
        self._passed: dict[int, set[Reacher]] = {number: set() for number in every}
        self._logs: dict[int, str | None] = {}

    def run(self) -> None:
        lab, changed = self._lab, self._lab.versions.new_test_files()
        if changed and lab.has_run(changed) and not lab.has_run(self._everything):  # these may catch them all
            self._try({number: self._likeliest(number, changed) for number in self._open})
        if not self._open or not lab.budget.has_time():
            return
        if mishap := (sound := lab.sound(self._everything)).mishap:
            self._close(list(self._open), MutantResult(mishap, log=sound.log))
            return
        self._try({number: self._likeliest(number, self._everything) for number in self._open})
        self._alone([number for number in self._open if self._needs_own_run(number)])
        for _ in range(MOST_ROUNDS):
            if not self._open or not self._together():
                return
        self._alone(list(self._open))

    def _reachers(self, number: int, only: TestFiles) -> Sequence[Reacher] | None:
        """None if any test may depend on it: it has no probe, or it runs outside the tests."""
        probe, reach = self._every[number].probe, self._lab.sound(only).reach
        found = None if probe is None or reach is None else reach.get(probe, ())
        return found if found is None or all(test.file for test in found) else None

    def _likeliest(self, number: int, only: TestFiles) -> Sequence[Reacher]:
        mutation, versions = self._every[number], self._lab.versions
        near = versions.tests_near(mutation.path) or ()
        if (found := self._reachers(number, only)) is None:
            is_far = mutation.is_data and mutation.path not in versions.loaded_data  # no test is likelier than another
            return [] if is_far else [Reacher(file, "") for file in near if only is None or file in only]
        name = (mutation.function or "").rpartition(".")[2].strip("_'").lower()
        stem, cases = PurePosixPath(mutation.path).stem.strip("_"), dict[str, int]()

        def rank(test: Reacher) -> tuple[int, bool, bool, bool]:
            title = test.id.partition("[")[0]
            cases[title] = cases.get(title, 0) + 1
            is_new = title.rpartition("::")[2] in versions.new_test_titles
            return 0 if is_new else cases[title] // 8, not is_new, name not in title.lower(), stem not in test.file

        return sorted(found, key=rank)[:FIRST_TESTS]

    def _try(self, wanted: Mapping[int, Sequence[Reacher]], most_files: int | None = FIRST_FILES) -> None:
        """Give each mutant these tests, less those that it has passed."""
        left = {n: [test for test in tests if not self._has_passed(n, test)] for n, tests in wanted.items()}
        left = {number: tests for number, tests in left.items() if tests and number in self._open}
        forkable = {n: tests for n, tests in left.items() if one_start.can_fork(self._every[n], tests)}
        survivors = self._in_one_start(one_start.in_forks, forkable)
        for number in survivors:
            self._passed[number].update(left[number])
        switchable = {n: tests for n, tests in left.items() if one_start.can_switch(self._lab, self._every[n], tests)}
        if most_files and len(switchable) > 1:  # a survivor is not sure, so not where this is its last try
            unsure = self._in_one_start(one_start.with_switches, switchable)
            survivors += [number for number in unsure if self._every[number].kind not in _CAN_CANCEL_OUT]
        fresh = {n: tests for n, tests in left.items() if n in self._open and n not in survivors}
        files = {n: sorted(one_start.files_of(tests)[:most_files]) for n, tests in fresh.items()}
        self._in_parallel(partial(self._in_process, number, only) for number, only in files.items())

    def _has_passed(self, number: int, test: Reacher) -> bool:
        return bool({test, Reacher(test.file, "")} & self._passed[number])

    def _in_one_start(self, run: one_start.Way, wanted: Mapping[int, Sequence[Reacher]]) -> list[int]:
        """Close the mutants that a test notices, and return those that passed theirs."""
        lab, numbers, survivors = self._lab, list(wanted), list[int]()

        def judge_share(share: Sequence[int]) -> None:
            lab.request.report(f"Breaking the change in {len(share)} ways")
            for number, result in run(lab, {n: (self._every[n], wanted[n]) for n in share}).items():
                if result.failed is None:
                    survivors.append(number)
                    self._logs[number] = result.log
                else:
                    self._close([number], one_mutant.of_one_start(lab, result))

        shares = max(1, min(lab.pool.size, len(numbers) // WORTH_A_CORE))
        self._in_parallel(partial(judge_share, numbers[first::shares]) for first in range(shares) if numbers)
        return survivors

    def _in_process(self, number: int, only: TestFiles) -> None:
        mutation, lab = self._every[number], self._lab
        with self._lock:
            where = judge.place(mutation.path, mutation.lines[0], mutation.function)
            judged = len(self._every) - len(self._open)
            lab.request.report(f"Breaking {where}, with {judged} of {len(self._every)} mutants judged")
        outcome = one_mutant.run(lab, mutation, only)
        is_last = only == self._everything or not lab.sound(only).is_selected
        if outcome.word != "missed" or is_last:
            self._close([number], outcome)
        else:
            self._passed[number].update(Reacher(file, "") for file in only or ())
            self._logs[number] = outcome.log

    def _needs_own_run(self, number: int) -> bool:
        mutation = self._every[number]
        is_only_reported = mutation.is_data and mutation.path not in self._lab.versions.loaded_data
        is_untraced = self._reachers(number, self._everything) is None
        return mutation.kind in _CAN_CANCEL_OUT and is_untraced and not is_only_reported

    def _alone(self, numbers: Sequence[int]) -> None:
        self._in_parallel(partial(self._in_process, number, self._everything) for number in numbers)

    def _together(self) -> bool:
        """Run every test on as many survivors as fit together. Returns whether some are still to be judged."""
        lab, chosen = self._lab, dict[int, Mutant]()
        for number in self._open:
            if not any(map(self._every[number].mutants[0].overlaps, chosen.values())):
                chosen[number] = self._every[number].mutants[0]
        if len(self._open) == 1:
            self._alone(list(self._open))
            return False
        lab.request.report(f"Running the tests on {len(chosen)} surviving mutants together")
        paths = {mutant.path for mutant in chosen.values()}
        edits = {p: applied(lab.versions.new_text(p), (m for m in chosen.values() if m.path == p)) for p in paths}
        sound = lab.sound(self._everything)
        result = lab.run(Scenario("survivors", lab.versions.new, self._everything, edits))
        failed = [case for case in result.cases if case.status == "failed" and case.name not in sound.failures]
        if result.mishap == "no time":
            return False
        if one_mutant.is_unharmed(sound, result):
            return self._finish(list(chosen), result.log)
        if not failed or result.mishap or not all(case.file and case.cause != "not loaded" for case in failed):
            self._alone(list(self._open))
            return False
        before = len(self._open)
        self._try(dict.fromkeys(self._open, tuple(Reacher(case.file, case.id) for case in failed)), None)
        if len(self._open) == before:  # only their sum is noticed, or a test is flaky
            return self._finish(list(chosen), result.log)
        return True

    def _finish(self, missed: Sequence[int], log: str | None) -> bool:
        """Close the survivors. The mutants that lie on one of them get each test that reaches them."""
        self._close(missed, MutantResult("missed", log=log))
        reached = {number: self._reachers(number, self._everything) for number in self._open}
        self._try({number: tests for number, tests in reached.items() if tests}, None)
        self._alone([number for number in self._open if reached[number] is None])
        if self._lab.budget.has_time():
            for number in list(self._open):
                self._close([number], MutantResult("missed", log=self._logs.get(number, log)))
        return False

    def _close(self, numbers: Sequence[int], outcome: MutantResult) -> None:
        with self._lock:
            for number in numbers:
                if outcome.word != "no time":
                    self._settle(number, outcome)
                self._open.pop(number, None)

    def _in_parallel(self, jobs: Iterable[Callable[[], None]]) -> None:
        def attempt(job: Callable[[], None]) -> None:
            if self._lab.budget.has_time():
                self._lab.budget.note_new_step()
                job()

        with ThreadPoolExecutor(self._lab.pool.size) as threads:
            try:
                for future in [threads.submit(attempt, job) for job in jobs]:
                    future.result()
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                self._settle = lambda number, outcome: None  # a run that is ended says nothing
                self._lab.pool.cancel()
                raise
