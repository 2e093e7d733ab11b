"""From observations to doubts, and to how much of a change is proved. No I/O, and no sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from relay_cli.proof.model import Extent, Kind, digest, doubt_id
from relay_cli.proof.observations import (
    Breaks,
    Broken,
    Changed,
    Leftover,
    NoTests,
    NotTried,
    Observation,
    OldCode,
    Secret,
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
_TEMPLATE = re.compile(r"(^|/)templates?/|\.(jinja2?|j2|erb|hbs|handlebars|ejs|mustache|twig|tmpl|gohtml|vue|svelte)$")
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
    unproved = [Raised("unproved", change.fingerprint, [fact]) for fact in of_type(OldCode, seen) if _is_silent(fact)]
    unproved, untested = unproved if change.what == "code" else [], _untested(of_type(Broken, seen))
    is_questioned = any(doubt.blocks for doubt in (*unproved, *untested))
    untried = [_untried(fact, change) for fact in _in_the_way(seen, change, is_questioned)]
    if any(fact.cause == "stateful" for fact in gaps(seen)):  # the tests that were held back may settle these
        unproved, untested = ([replace(doubt, blocks=False) for doubt in each] for each in (unproved, untested))
    return [*scanned, *untried, *unclean, *unproved, *old_tests, *untested]


def gaps(seen: Sequence[Observation]) -> list[NotTried]:
    """Return all that was not tried, with the pieces that gave no result put together by cause."""
    unsettled: dict[str, list[Broken]] = defaultdict(list)
    for piece in of_type(Broken, seen):
        if piece.outcome not in ("caught", "exit code", "missed"):
            unsettled[piece.outcome].append(piece)
    return of_type(NotTried, seen) + [
        NotTried.model_validate(
            {"part": "pieces", "cause": cause, "count": len(pieces), "log": pieces[0].log}
            | {"names": [place(piece.path, piece.lines[0], piece.function) for piece in pieces[:4]]}
            | {"is_lasting": cause == "refuses edits"}
        )
        for cause, pieces in unsettled.items()
    ]


def place(path: str, line: int, function: str | None) -> str:
    return f"{path}:{line} ({function})" if function else f"{path}:{line}"


def extent(seen: Sequence[Observation]) -> Extent:
    """A change is proved only if a named test noticed each of its pieces, and nothing was left out."""
    if any(change.what in ("tests", "inert") for change in of_type(Changed, seen)):
        return "nothing to prove"
    if of_type(NoTests, seen):
        return "no tests"
    outcomes = {piece.outcome for piece in of_type(Broken, seen)}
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


def _is_silent(old: OldCode) -> bool:
    return not (old.failed or old.failed_commands or old.needs_new_code)


def _untested(pieces: Sequence[Broken]) -> list[Raised]:
    """One doubt for each function with a piece that no test noticed. Only the first few block, and data never."""
    functions = defaultdict(list)
    for piece in pieces:
        if piece.outcome == "missed":
            functions[piece.path, piece.function].append(piece)
    found: list[Raised] = []
    for (path, name), group in functions.items():
        is_code = not group[0].is_data or bool(_TEMPLATE.search(path))
        blocks = is_code and sum(doubt.blocks for doubt in found) < MOST_BLOCKING
        fingerprint = digest(path, name or "", *sorted(piece.content for piece in group))
        found.append(Raised("untested", fingerprint, group, blocks))
    return found


def _in_the_way(seen: Sequence[Observation], change: Changed, is_questioned: bool) -> Iterator[NotTried]:
    """Yield the gaps that must not pass without a person's word."""
    if change.what == "inert":
        return
    is_noticed = any(piece.outcome in ("caught", "exit code") for piece in of_type(Broken, seen))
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
