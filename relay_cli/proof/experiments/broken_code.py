"""Undo or break one piece of the change, and expect a test to notice."""

import re
from functools import lru_cache

from relay_cli.proof.lab import Lab
from relay_cli.proof.observations import Broken
from relay_cli.proof.pieces import Piece
from relay_cli.proof.scenarios import Result, Scenario, TestFiles

# The broken version asks for a name that it does not define or import. That shows nothing of what the tests look at.
_UNDEFINED = re.compile(r"\W*(NameError|ReferenceError|ImportError|ModuleNotFoundError)\b|.*Cannot find module")
_UNTIDY_END = b"\n\n  \n\n"

Outcome = tuple[str, set[str]]  # as in `Broken`, with the tests or checks that noticed


def run(lab: Lab, piece: Piece) -> Broken:
    """Run the nearest tests first. If they pass, run them all, which is also the repeat that rules out a fluke."""
    tries = []
    for mutant in piece.mutants:
        for only in (lab.versions.tests_near(piece.path), None):
            new = lab.sound(only)
            edits = {piece.path: lab.versions.with_mutant(mutant)}
            scenario = Scenario("broken", lab.versions.new, only, edits, stops_early=not new.failures)
            result = new if new.mishap else lab.run(scenario)
            outcome, by = _outcome(lab, piece, only, new, result)
            if outcome != "missed":
                break
        tries.append((outcome, by, result.log))
        if outcome not in ("not built", "crashed", "could not run"):
            break
    outcome, by, log = tries[-1]
    where = {"path": piece.path, "function": piece.function, "lines": piece.lines}
    kind = {"is_new": piece.is_new, "is_data": piece.is_data}
    content = piece.content if outcome == "missed" else ""
    return Broken.model_validate(
        where | kind | {"outcome": outcome, "by": sorted(by)[:3], "content": content, "log": log}
    )


def _outcome(lab: Lab, piece: Piece, only: TestFiles, new: Result, result: Result) -> Outcome:
    if new.mishap:
        return new.mishap, set()
    commands = set(result.failed_commands) - new.failures
    failed = [case for case in result.cases if case.status == "failed" and case.name not in new.failures]
    if (commands or result.mishap == "crashed") and not piece.is_data:
        untidy = _with_untidy_end(lab, piece.path, only and tuple(only))
        if untidy.mishap == "no time":
            return "no time", set()
        fussy = set(untidy.failed_commands) - new.failures
        if untidy.mishap == "crashed" or (commands & fussy and not untidy.cases):
            return "refuses edits", fussy
        commands -= fussy
    if commands & lab.builds:
        return "not built", set()
    if caught := {case.name for case in failed if case.cause != "not loaded" and not _UNDEFINED.match(case.message)}:
        return "caught", caught
    if result.mishap and result.is_unfinished:
        return result.mishap, set()
    if failed:
        return "not built", set()
    if commands:
        return "exit code", commands
    is_cut_short = len(result.cases) < len(new.cases) and not (result.cases and result.exits_cleanly)
    return result.mishap or ("crashed" if is_cut_short else "missed"), set()


@lru_cache(maxsize=64)
def _with_untidy_end(lab: Lab, path: str, only: tuple[str, ...] | None) -> Result:
    """Run the sound code with blank lines added. A check that fails then looks at form, not at behaviour."""
    edits = {path: lab.versions.new_text(path) + _UNTIDY_END}
    return lab.run(Scenario("untidy", lab.versions.new, only, edits))
