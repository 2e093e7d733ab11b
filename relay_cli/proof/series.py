"""Take a change through the experiments in order, within its budget, and past those that an earlier run finished."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from relay_cli.proof import judge, pieces
from relay_cli.proof.budget import TimeBudget
from relay_cli.proof.experiments import broken_code, new_code, old_code, old_tests
from relay_cli.proof.lab import Lab, versions_of
from relay_cli.proof.model import Report, digest
from relay_cli.proof.observations import Cause, Changed, NoTests, NotTried, Observation, TestsPass, Unconfined
from relay_cli.proof.pieces import Piece
from relay_cli.proof.request import Request
from relay_cli.proof.store import Results, Unwell
from relay_cli.proof.versions import Versions


def run(request: Request, kept: Results, logs: Path, save: Callable[[], None]) -> Report:
    """Return the observations. `save` is called whenever `kept` has gained a step."""
    budget, versions = TimeBudget(request.config.proof.budget, bool(kept.steps or kept.unsettled)), versions_of(request)
    lab, change = Lab(request, versions, budget, logs), _changed(versions)
    series = _Series(lab, kept, save)
    seen = [change, *series.run(change)]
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


class _Series:
    def __init__(self, lab: Lab, kept: Results, save: Callable[[], None]) -> None:
        self.lab, self.kept, self.save = lab, kept, save
        self.seconds: dict[str, float] = {}
        self._lock = threading.Lock()
        self._is_cancelled = False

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
            seen = new_code.run(lab)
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
                seen += self._step("old code", lambda: old_code.run(lab))
        if lab.versions.new_code_old_tests:
            with self._timed("old tests", "Running the old tests on the new code"):
                seen += self._step("old tests", lambda: old_tests.run(lab))
        if change.what != "tests":
            with self._timed("pieces", "Breaking the change, a piece at a time"):
                seen += self._break_pieces()
        return seen

    def _break_pieces(self) -> list[Observation]:
        lab, versions = self.lab, self.lab.versions
        cut = pieces.of(versions, lab.budget.has_time)
        reached = {*cut.uncut, *(piece.path for piece in cut.pieces)}
        left: dict[Cause, Sequence[str]] = {
            "no time": cut.uncut,
            "too large": versions.too_large,
            "not code": [path for path in versions.others if path not in reached],
        }
        seen: list[Observation] = [
            NotTried(part="files", cause=c, names=[*paths[:4]], count=len(paths)) for c, paths in left.items() if paths
        ]
        is_exposed = lab.pool.confinement and not lab.has_network
        if cut.pieces and is_exposed and (copied := lab.copied_files()):
            count = len(cut.pieces)
            return [*seen, NotTried(part="pieces", cause="copied files", count=count, paths=copied, is_lasting=True)]
        found = self._in_parallel(cut.pieces)
        if waiting := [piece for piece, facts in zip(cut.pieces, found, strict=True) if not facts]:
            names = [judge.place(piece.path, piece.lines[0], piece.function) for piece in waiting[:4]]
            seen.append(NotTried(part="pieces", cause="no time", count=len(waiting), names=names))
        return [*seen, *(fact for facts in found for fact in facts)]

    def _in_parallel(self, every: Sequence[Piece]) -> list[list[Observation]]:
        """Return each piece's observation, or none if time ran out. Pieces that gave no result last time go last."""
        lab, names = self.lab, [digest(piece.path, str(piece.lines), piece.content)[:16] for piece in every]

        def attempt(number: int) -> list[Observation]:
            if not lab.budget.has_time():
                return []
            piece = every[number]
            with self._lock:
                where = judge.place(piece.path, piece.lines[0], piece.function)
                lab.request.report(f"Breaking piece {number + 1} of {len(every)}: {where}")
            broken = broken_code.run(lab, piece)
            return [] if broken.outcome == "no time" else [broken]

        unsettled = set(self.kept.unsettled)
        order = sorted(range(len(every)), key=lambda number: names[number] in unsettled)
        with ThreadPoolExecutor(lab.pool.size) as threads:
            try:
                futures = {n: threads.submit(self._step, names[n], partial(attempt, n)) for n in order}
                return [futures[number].result() for number in range(len(every))]
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                self._is_cancelled = True
                lab.pool.cancel()
                raise

    def _step(self, name: str, take: Callable[[], list[Observation]]) -> list[Observation]:
        """Take a step, unless an earlier run has. Keep what it shows, if that would be the same next time."""
        if name in self.kept.steps:
            return self.kept.steps[name]
        self.lab.budget.note_new_step()
        if (seen := take()) and not self._is_cancelled:
            with self._lock:
                if judge.is_final(seen, has_unwell_tests=False):
                    self.kept.steps[name] = seen
                elif name not in self.kept.unsettled:
                    self.kept.unsettled.append(name)
                self._note_unwell_tests()
                self.save()
        return seen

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
