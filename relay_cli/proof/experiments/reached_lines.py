"""Say of each changed statement which tests run it."""

from collections import defaultdict
from collections.abc import Sequence

from relay_cli.proof import judge
from relay_cli.proof.earlier import Earlier
from relay_cli.proof.lab import Lab
from relay_cli.proof.lines import NOTICED
from relay_cli.proof.mutants import Mutation
from relay_cli.proof.observations import Broken, FileLines, StatementRun

TESTS_NAMED = 10


def run(lab: Lab, earlier: Earlier | None, broken: Sequence[Broken], waiting: Sequence[Mutation]) -> list[FileLines]:
    """A line counts as not run only if its mutants agree, since a probe is blind in a browser or a bundle."""
    plan, everything = lab.plan, earlier and earlier.files
    if any(spot.probe is not None and not _reachers(lab, spot.probe) for spot in plan.spots):
        lab.sound(everything)
    is_whole = lab.has_run(everything) and lab.sound(everything).reach is not None
    observed = earlier.results.report.observations if earlier and earlier.results.report else []
    before = {(file.path, *spot.lines): spot for file in judge.of_type(FileLines, observed) for spot in file.ran}
    noticed = {
        (fact.path, fact.lines[0])
        for fact in broken
        if fact.outcome in NOTICED and fact.kind not in ("rewrite", "removal")
    }
    pending = {(each.path, each.function) for each in waiting}
    pending_lines = {(each.path, line) for each in waiting for line in range(each.lines[0], each.lines[1] + 1)}
    spots: dict[str, list[StatementRun]] = defaultdict(list)
    blind = set()
    for spot in plan.spots:
        old = before.get((spot.path, *spot.lines), StatementRun(lines=[], is_reached=False))
        reachers = _reachers(lab, spot.probe)
        tests = list(dict.fromkeys([*old.tests, *filter(None, reachers)]))
        is_waiting = any((spot.path, line) in pending_lines for line in spot.lines)
        is_sure = spot.probe is not None and is_whole and old.is_reached is not None
        is_sure = is_sure and (spot.path, spot.function) not in pending
        is_reached = True if reachers or old.is_reached else False if is_sure else None
        if is_reached is False and any((spot.path, line) in noticed for line in spot.lines):
            blind.add(spot.path)
        about = {
            "lines": spot.lines,
            "function": spot.function,
            "text": spot.text,
            "is_out_of_reach": spot.is_out_of_reach,
        }
        seen = {"is_reached": is_reached, "tests": tests[:TESTS_NAMED], "test_count": max(old.test_count, len(tests))}
        spots[spot.path].append(StatementRun.model_validate(about | seen | {"is_waiting": is_waiting}))
    for ran in (each for path in blind for each in spots[path]):
        ran.is_reached = ran.is_reached or None
    found = [FileLines(path=path, changed=changed, ran=spots[path]) for path, changed in plan.lines.items() if changed]
    return found + [FileLines(path=path, changed=changed, is_unread=True) for path, changed in plan.unread.items()]


def _reachers(lab: Lab, probe: int | None) -> list[str]:
    """The tests that ran a probe, with an empty name for a run outside any."""
    reaches = (result.reach or {} for result in lab.sound_runs.values())
    found = (test for reach in reaches for test in (reach.get(probe, ()) if probe is not None else ()))
    return [test.id.replace("::unittest ", "::") or test.file for test in found]
