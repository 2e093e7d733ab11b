"""Run one mutant in a fresh process, and tell whether a test noticed it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from relay_cli.proof.experiments.one_start import Judged
from relay_cli.proof.lab import Lab
from relay_cli.proof.mutants import Mutation
from relay_cli.proof.observations import MutantOutcome
from relay_cli.proof.scenarios import Result, Scenario, TestFiles

# The broken version asks for a name that it does not define or import. That shows nothing of what the tests look at.
_UNDEFINED = re.compile(
    r"\W*(NameError|UnboundLocalError|ReferenceError|ImportError|ModuleNotFoundError)\b|.*Cannot find module"
)
_UNTIDY_END = b"\n\n  \n\n"


class MutantResult(NamedTuple):
    word: MutantOutcome
    by: Sequence[str] = ()  # the tests or checks that noticed
    log: str | None = None


def run(lab: Lab, mutation: Mutation, only: TestFiles) -> MutantResult:
    outcome = MutantResult("not built")
    for mutant in mutation.mutants:
        if (new := lab.sound(only)).mishap:
            return MutantResult(new.mishap, log=new.log)
        edits = {mutation.path: mutant.apply(lab.versions.new_text(mutation.path))}
        result = lab.run(Scenario("broken", lab.versions.new, only, edits, stops_early=not new.failures))
        outcome = _outcome(lab, mutation, only, new, result)._replace(log=result.log)
        if outcome.word not in ("not built", "crashed", "could not run"):
            break
    return outcome


def of_one_start(lab: Lab, result: Judged) -> MutantResult:
    if not result.message:
        return MutantResult("timed out", log=result.log)
    if _UNDEFINED.match(result.message):
        return MutantResult("not built", log=result.log)
    return MutantResult("caught", [lab.names_by_id().get(result.failed or "", result.failed or "")], result.log)


def is_unharmed(new: Result, result: Result) -> bool:
    return not (result.mishap or result.failures - new.failures or _is_cut_short(new, result))


def _outcome(lab: Lab, mutation: Mutation, only: TestFiles, new: Result, result: Result) -> MutantResult:
    commands = set(result.failed_commands) - new.failures
    failed = [case for case in result.cases if case.status == "failed" and case.name not in new.failures]
    if (commands or result.mishap == "crashed") and not mutation.is_data:
        untidy = _with_untidy_end(lab, mutation.path, only and tuple(only))
        if untidy.mishap == "no time":
            return MutantResult("no time")
        fussy = set(untidy.failed_commands) - new.failures
        if untidy.mishap == "crashed" or (commands & fussy and not untidy.cases):
            return MutantResult("refuses edits", sorted(fussy))
        commands -= fussy
    if commands & lab.builds:
        return MutantResult("not built")
    if caught := {case.name for case in failed if case.cause != "not loaded" and not _UNDEFINED.match(case.message)}:
        return MutantResult("caught", sorted(caught))
    if result.mishap and result.is_unfinished:
        return MutantResult(result.mishap)
    if failed:
        return MutantResult("not built")
    if commands:
        return MutantResult("exit code", sorted(commands))
    return MutantResult(result.mishap or ("crashed" if _is_cut_short(new, result) else "missed"))


def _is_cut_short(new: Result, result: Result) -> bool:
    return len(result.cases) < len(new.cases) and not (result.cases and result.exits_cleanly)


@lru_cache(maxsize=64)
def _with_untidy_end(lab: Lab, path: str, only: tuple[str, ...] | None) -> Result:
    """Run the sound code with blank lines added. A check that fails then looks at form, not at behaviour."""
    edits = {path: lab.versions.new_text(path) + _UNTIDY_END}
    return lab.run(Scenario("untidy", lab.versions.new, only, edits))
