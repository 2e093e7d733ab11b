"""From observations to doubts, and to how much of a change is proved. No I/O, and no sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from relay_cli.proof.lines import NOTICED
from relay_cli.proof.model import Extent, Kind, digest, doubt_id
from relay_cli.proof.observations import (
    Breaks,
    Broken,
    Changed,
    FileLines,
    Leftover,
    NoTests,
    NotTried,
    Observation,
    OldCode,
    Secret,
    StatementRun,
    SwitchedOff,
    Unclean,
)

MOST_BLOCKING = 5  # of the `untested` doubts
# A leftover's id is a hash of these words, and users have put ids in their commits.
LEFTOVERS = {
    "folder": "A tool made this folder.",
    "file": "This looks like a leftover file.",
    "binary": "This binary file is over 1 MB, and would stay in the history.",
    "conflict marker": "A conflict marker is still here.",
    "breakpoint": "A breakpoint is still here.",
}
RESULTS = (*NOTICED, "missed")
_OWN_ANSWERS = ("not built", "timed out", "out of memory", "not code")  # a correct change can give these, and no more
_MAY_SETTLE = ("stateful", "maybe network")  # tests left out for these causes might answer a doubt
_SETTLED = ("not built", "too large", "not code", "not run")  # another try would give the same

T = TypeVar("T")


@dataclass(frozen=True)
class Raised:
    """A doubt, before it is put into words."""

    kind: Kind
    fingerprint: str
    facts: Sequence[Observation]
    blocks: bool = True

    @property
    def id(self) -> str:
        return doubt_id(self.kind, self.fingerprint)


def of_type(kind: type[T], seen: Sequence[object]) -> list[T]:
    return [fact for fact in seen if isinstance(fact, kind)]


def doubts(seen: Sequence[Observation]) -> list[Raised]:
    change = next(iter(of_type(Changed, seen)), Changed(what="inert", fingerprint=""))
    scanned = [Raised("secret", fact.fingerprint, [fact]) for fact in of_type(Secret, seen)]
    scanned += [Raised("leftover", digest(f.path, LEFTOVERS[f.kind]), [f]) for f in of_type(Leftover, seen)]
    unclean = [Raised("unclean", digest(*fact.tests), [fact]) for fact in of_type(Unclean, seen)]
    old_tests = [Raised("breaks", digest(change.fingerprint, *f.tests), [f]) for f in of_type(Breaks, seen)]
    old_tests += [Raised("disabled", digest(*fact.tests), [fact]) for fact in of_type(SwitchedOff, seen)]
    unproved = [Raised("unproved", change.fingerprint, [fact]) for fact in of_type(OldCode, seen) if is_silent(fact)]
    unproved, untested = unproved if change.what == "code" else [], _untested(seen)
    is_questioned = any(doubt.blocks for doubt in (*unproved, *untested))
    untried = [_untried(fact, change) for fact in _in_the_way(seen, change, is_questioned)]
    if any(fact.cause == "stateful" for fact in gaps(seen)):  # the tests that were held back may settle these
        unproved, untested = ([replace(doubt, blocks=False) for doubt in each] for each in (unproved, untested))
    return [*scanned, *untried, *unclean, *unproved, *old_tests, *untested]


def gaps(seen: Sequence[Observation]) -> list[NotTried]:
    """Return all that was not tried, with the mutants that gave no result put together by cause.

    One that does not build or end is no gap beside another of the same function that gave a result.
    """
    judged = {(fact.path, fact.function) for fact in of_type(Broken, seen) if fact.outcome in RESULTS}
    unsettled: dict[str, list[Broken]] = defaultdict(list)
    for fact in of_type(Broken, seen):
        is_spare = fact.kind not in ("small edit", "undone") and (fact.path, fact.function) in judged
        is_spare = is_spare or (fact.kind in ("removal", "rewrite") and fact.outcome == "not built")
        if fact.outcome not in RESULTS and not (is_spare and fact.outcome in (*_OWN_ANSWERS, "crashed")):
            unsettled[fact.outcome].append(fact)
    return of_type(NotTried, seen) + [
        NotTried.model_validate(
            {"part": "pieces", "cause": cause, "count": len(group), "log": group[0].log}
            | {"names": [*dict.fromkeys(place(fact.path, fact.lines[0], fact.function) for fact in group)][:4]}
            | {"is_lasting": cause == "refuses edits"}
        )
        for cause, group in unsettled.items()
    ]


def place(path: str, line: int, function: str | None) -> str:
    return f"{path}:{line} ({function})" if function else f"{path}:{line}"


def extent(seen: Sequence[Observation]) -> Extent:
    """A change is proved only if a named test noticed each mutant, and nothing was left out."""
    if any(change.what in ("tests", "inert") for change in of_type(Changed, seen)):
        return "nothing to prove"
    if of_type(NoTests, seen):
        return "no tests"
    outcomes = {fact.outcome for fact in of_type(Broken, seen) if fact.outcome in RESULTS}
    if any(spot.is_reached is False for file in of_type(FileLines, seen) for spot in file.ran):
        return "partly proved"
    has_proof = "caught" in outcomes or any(fact.failed for fact in of_type(OldCode, seen))
    return "proved" if has_proof and outcomes <= {"caught"} and not gaps(seen) else "partly proved"


def is_final(seen: Sequence[Observation], has_unwell_tests: bool) -> bool:
    """Whether another try could get no further, even on a machine that has been mended since."""
    if any(isinstance(fact, Unclean | NoTests) for fact in seen) or any(f.cause not in _SETTLED for f in gaps(seen)):
        return False
    return not (has_unwell_tests and doubts(seen))


def on_old_code(seen: Sequence[Observation]) -> dict[str, str] | None:
    """Return each test's result on the old code, or None if that run was wanted and gave none."""
    for fact in of_type(OldCode, seen):
        results = dict.fromkeys(fact.passed, "passed") | dict.fromkeys(fact.unable, "could not run")
        return results | dict.fromkeys(fact.failed, "failed")
    is_missing = of_type(Unclean, seen) or any(fact.part in ("change", "old code") for fact in gaps(seen))
    return None if is_missing else {}


def is_silent(old: OldCode) -> bool:
    return not (old.failed or old.failed_commands or old.needs_new_code)


def _untested(seen: Sequence[Observation]) -> list[Raised]:
    """One doubt for each function with something that no test runs or notices. Only the first few block."""
    unreached: dict[tuple[str, str | None], list[StatementRun]] = defaultdict(list)
    for file in of_type(FileLines, seen):
        for spot in file.ran:
            if spot.is_reached is False and not spot.is_out_of_reach and spot.lines:
                unreached[file.path, spot.function].append(spot)
    functions: dict[tuple[str, str | None], list[Broken]] = defaultdict(list)
    for fact in _within_reach(seen):
        functions[fact.path, fact.function].append(fact)
    found: list[Raised] = []
    for (path, name), group in functions.items():
        if unnoticed := _unnoticed(group, has_unreached=(path, name) in unreached):
            fingerprint = digest(path, name or "", *sorted(fact.content for fact in unnoticed))
            found.append(Raised("untested", fingerprint, unnoticed, not group[0].is_data or group[0].is_loaded))
    for (path, name), spots in unreached.items():
        fingerprint = digest(path, name or "", *(spot.text for spot in spots))
        found.append(Raised("untested", fingerprint, [FileLines(path=path, changed=[], ran=spots)]))
    blocking = [doubt for doubt in found if doubt.blocks][MOST_BLOCKING:]
    return [replace(doubt, blocks=False) if doubt in blocking else doubt for doubt in found]


def _within_reach(seen: Sequence[Observation]) -> Iterator[Broken]:
    """Yield the mutants, less those in code that no test runs and those that force a choice of platform."""
    spots = [(file.path, spot) for file in of_type(FileLines, seen) for spot in file.ran]
    never_run = {(path, line) for path, spot in spots if spot.is_reached is False for line in spot.lines}
    out_of_reach = {(path, line) for path, spot in spots if spot.is_out_of_reach for line in spot.lines}
    never_called = {(path, spot.function) for path, spot in spots}
    never_called -= {(path, spot.function) for path, spot in spots if spot.is_reached is not False}
    for fact in of_type(Broken, seen):
        places = [(fact.path, line) for line in range(fact.lines[0], fact.lines[1] + 1)]
        if fact.kind == "emptied" and (fact.path, fact.function) in never_called:
            continue
        if fact.kind in ("never", "always") and fact.outcome == "missed" and places[0] in out_of_reach:
            continue
        if fact.kind == "removal" or never_run.isdisjoint(places):
            yield fact


def _unnoticed(function: Sequence[Broken], has_unreached: bool) -> list[Broken]:
    """The survivors that raise a doubt. One beside others that are caught is often harmless, so it is only marked."""
    missed = [fact for fact in function if fact.outcome == "missed"]
    if edits := [fact for fact in missed if fact.kind in ("small edit", "removal", "undone")]:
        return edits
    noticed = {fact.kind for fact in function if fact.outcome not in ("missed", "not built")}
    results = [fact for fact in missed if fact.kind in ("result", "emptied")]
    if results and function[0].is_new and not noticed & {"result", "emptied", "statement"}:
        return results
    if noticed or has_unreached:
        return []
    return [fact for fact in missed if fact.kind not in ("boundary", "rewrite", "value", "part")]


def _in_the_way(seen: Sequence[Observation], change: Changed, is_questioned: bool) -> Iterator[NotTried]:
    """Yield the gaps that must not pass without a person's word."""
    if change.what == "inert":
        return
    is_noticed = any(fact.outcome in NOTICED for fact in of_type(Broken, seen))
    is_noticed |= any(old.failed or old.failed_commands for old in of_type(OldCode, seen))
    is_unseen = change.what == "code" and not (is_noticed or is_questioned)
    for fact in gaps(seen):
        if fact.part == "change":
            blocks = change.what == "code" or fact.cause not in ("no check", "runs no test")
        elif fact.part == "changed tests":
            blocks = True
        elif fact.part == "some tests":
            blocks = fact.cause in ("network", "folder") or (fact.cause in _MAY_SETTLE and is_questioned)
        elif fact.part == "old tests":
            blocks = fact.cause in ("no time", "killed")
        else:
            blocks = fact.cause == "refuses edits" or (is_unseen and fact.cause not in _OWN_ANSWERS)
        if blocks:
            is_unseen = False  # one doubt says it
            yield fact


def _untried(fact: NotTried, change: Changed) -> Raised:
    """A lasting cause has the same id in every change, so that it is explained once."""
    if not fact.is_lasting:
        return Raised("untried", digest(fact.cause, change.fingerprint), [fact])
    about = {"folder": fact.paths[:1], "stateful": fact.names, "could not run": [fact.detail]}.get(fact.cause, [])
    return Raised("untried", digest(fact.cause, fact.part, *about), [fact])
