"""Take a change through the experiments in order, within its budget, and past those that an earlier run finished."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from relay_cli.proof import interface, judge
from relay_cli.proof.budget import TimeBudget
from relay_cli.proof.earlier import Earlier
from relay_cli.proof.experiments import new_code, old_code, old_tests, reached_lines, side_files
from relay_cli.proof.experiments.broken_code import Breaker
from relay_cli.proof.experiments.one_mutant import MutantResult
from relay_cli.proof.lab import Lab
from relay_cli.proof.model import Report, digest
from relay_cli.proof.mutants import Mutation
from relay_cli.proof.observations import (
    Broken,
    Cause,
    Changed,
    NoTests,
    NotTried,
    Observation,
    OldCode,
    TestsPass,
    Unconfined,
)
from relay_cli.proof.request import Request
from relay_cli.proof.store import Results, Unwell
from relay_cli.proof.versions import Versions

SAVES_EVERY = 0.5  # seconds


def run(
    request: Request, versions: Versions, kept: Results, earlier: Earlier | None, logs: Path, save: Callable[[], None]
) -> Report:
    """Return the observations. `save` is called now and then, as `kept` gains steps."""
    budget = TimeBudget(request.config.proof.budget, bool(kept.steps or kept.unsettled))
    lab, change = Lab(request, versions, budget, logs), _changed(versions)
    series = _Series(lab, kept, earlier, save)
    try:
        seen = [change, *series.run(change)]
    finally:
        save()
    is_final = judge.is_final(seen, bool(kept.unwell))
    return Report(observations=seen, is_final=is_final, runs=lab.runs, seconds=series.seconds)


def _changed(versions: Versions) -> Changed:
    what: Literal["code", "data", "tests", "inert"] = "inert"
    if versions.changes_behaviour:
        what = "code"
    elif versions.others:
        what = "data"
    elif versions.tests or versions.has_inline_tests or versions.new_code_old_tests:
        what = "tests"
    return Changed(what=what, fingerprint=digest(*versions.about()))


def _broken(lab: Lab, mutation: Mutation, outcome: MutantResult) -> Broken:
    return Broken(
        path=mutation.path,
        function=mutation.function,
        lines=mutation.lines,
        is_new=mutation.is_new,
        is_data=mutation.is_data,
        is_loaded=mutation.is_data and mutation.path in lab.versions.loaded_data,
        kind=mutation.kind,
        old=mutation.old,
        new=mutation.new,
        outcome=outcome.word,
        by=list(outcome.by[:3]),
        content=mutation.content if outcome.word == "missed" else "",
        log=outcome.log,
    )


class _Series:
    def __init__(self, lab: Lab, kept: Results, earlier: Earlier | None, save: Callable[[], None]) -> None:
        self.lab, self.kept, self.save = lab, kept, save
        self.seconds: dict[str, float] = {}
        self.earlier, self._saved = earlier, 0.0

    def run(self, change: Changed) -> list[Observation]:
        lab = self.lab
        if change.what == "inert" and lab.has_passed:
            return []
        if lab.held_back and not lab.checks:
            return [NotTried(part="change", cause="stateful", names=lab.held_back, is_lasting=True)]
        if not lab.checks:
            has_tests = new_code.has_test_files(lab)
            return [NotTried(part="change", cause="no check", is_lasting=True) if has_tests else NoTests()]
        if not lab.budget.has_time():
            return [NotTried(part="change", cause="no time")]
        with ExitStack() as stack:
            with self._timed("checkout", "Making a clean checkout"):
                stack.enter_context(lab.opened())
            return self._experiment(change)

    def _experiment(self, change: Changed) -> list[Observation]:
        lab = self.lab
        with self._timed("new code", "Running the new tests on the new code"):
            seen = new_code.run(lab, self.earlier and self.earlier.files)
        if lab.held_back:
            part: Literal["change", "some tests"] = "change" if judge.of_type(NoTests, seen) else "some tests"
            seen = [fact for fact in seen if not isinstance(fact, NoTests)]
            seen.append(NotTried(part=part, cause="stateful", names=lab.held_back, is_lasting=True))
        if change.what == "inert" or not judge.of_type(TestsPass, seen):
            return seen
        self._forget_if_machine_changed()
        if lab.pool.confinement:
            seen.append(Unconfined(limit=lab.pool.confinement))
        if change.what != "tests":
            with self._timed("old code", "Running the new tests on the old code"):
                seen += self._step("old code", lambda: old_code.run(lab, self.earlier))
        if self.earlier and "old tests" in self.earlier.results.steps:
            self.kept.steps.setdefault("old tests", self.earlier.results.steps["old tests"])
        if lab.versions.new_code_old_tests:
            with self._timed("old tests", "Running the old tests on the new code"):
                seen += self._step("old tests", lambda: old_tests.run(lab))
        if change.what != "tests":
            with self._timed("mutants", "Breaking the change"):
                seen += self._break(any(map(judge.is_silent, judge.of_type(OldCode, seen))))
        return seen

    def _break(self, is_silent: bool) -> list[Observation]:
        """`is_silent` says that every test passes on the old code, so that none can tell a rewritten line from it."""
        lab, versions, plan = self.lab, self.lab.versions, self.lab.plan
        left: dict[Cause, Sequence[str]] = {
            "no time": list(plan.unread),
            "too large": versions.too_large,
            "not code": [path for path in versions.others if path not in plan.lines and path not in plan.unread],
        }
        seen: list[Observation] = [
            NotTried(part="files", cause=c, names=[*paths[:4]], count=len(paths)) for c, paths in left.items() if paths
        ]
        is_exposed = lab.pool.confinement and not lab.has_network
        if plan.mutations and is_exposed and (copied := lab.copied_files()):
            count = len(plan.mutations)
            return [*seen, NotTried(part="pieces", cause="copied files", count=count, paths=copied, is_lasting=True)]
        found = self._judge_mutations(is_silent)
        if waiting := [each for number, each in enumerate(plan.mutations) if number not in found]:
            names = list(dict.fromkeys(judge.place(each.path, each.lines[0], each.function) for each in waiting))
            seen.append(NotTried(part="pieces", cause="no time", count=len(waiting), names=names[:4]))
        broken = [found[number] for number in sorted(found)]
        lines = reached_lines.run(lab, self.earlier, broken, waiting)
        broken, lines = side_files.run(lab, self.earlier, broken, lines)
        return [*seen, *broken, *lines, *interface.changes(versions.sources)]

    def _judge_mutations(self, is_silent: bool) -> dict[int, Broken]:
        """Those that gave no result last time go last."""
        lab, every, found = self.lab, self.lab.plan.mutations, dict[int, Broken]()
        names = [digest(each.path, str(each.lines), each.content, each.kind)[:16] for each in every]

        def settle(number: int, outcome: MutantResult) -> None:
            found[number] = _broken(lab, every[number], outcome)
            self._keep(names[number], [found[number]])

        for number, name in enumerate(names):
            before = self.earlier.results.steps.get(name, ()) if self.earlier else ()
            standing = [fact for fact in judge.of_type(Broken, before) if fact.outcome != "missed"]
            if known := judge.of_type(Broken, self.kept.steps.get(name, standing)):
                found[number], self.kept.steps[name] = known[0], [known[0]]
            elif is_silent and every[number].kind == "rewrite":
                settle(number, MutantResult("missed"))
        unsettled = set(self.kept.unsettled)
        order = sorted(set(range(len(every))) - set(found), key=lambda number: (names[number] in unsettled, number))
        Breaker(lab, {number: every[number] for number in order}, settle, self.earlier and self.earlier.files).run()
        return found

    def _step(self, name: str, take: Callable[[], list[Observation]]) -> list[Observation]:
        """Take a step, unless an earlier run has. Keep what it shows, if that would be the same next time."""
        if name in self.kept.steps:
            return self.kept.steps[name]
        self.lab.budget.note_new_step()
        if seen := take():
            self._keep(name, seen)
        return seen

    def _keep(self, name: str, seen: list[Observation]) -> None:
        if judge.is_final(seen, has_unwell_tests=False):
            self.kept.steps[name] = seen
        elif name not in self.kept.unsettled:
            self.kept.unsettled.append(name)
        self._note_unwell_tests()
        if time.monotonic() - self._saved > SAVES_EVERY:
            self.save()
            self._saved = time.monotonic()

    def _forget_if_machine_changed(self) -> None:
        """Drop earlier results if other tests fail or are skipped now than then."""
        for earlier in self.kept.unwell:
            now = self.lab.sound(earlier.only)
            if now.mishap != "no time" and now.unwell != earlier.tests:
                self.kept.steps, self.kept.unwell = {}, []
                break
        self._note_unwell_tests()

    def _note_unwell_tests(self) -> None:
        known = [earlier.only for earlier in self.kept.unwell]
        for key, result in list(self.lab.sound_runs.items()):
            only = None if key is None else list(key)
            if result.unwell and only not in known:
                self.kept.unwell.append(Unwell(only=only, tests=result.unwell))

    @contextmanager
    def _timed(self, name: str, line: str) -> Iterator[None]:
        self.lab.request.report(line)
        began = time.monotonic()
        yield
        self.seconds[name] = round(time.monotonic() - began, 2)
