"""The experiment that undoes or breaks one piece of a change at a time, and expects a test to notice."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from relay_cli.proof import pieces
from relay_cli.proof.lab import Lab, Outcome
from relay_cli.proof.model import Doubt, Proof, doubt_id
from relay_cli.proof.pieces import Piece
from relay_cli.text import counted, listed

MOST_BLOCKING = 5

Result = Literal["caught", "exit code", "missed", "hangs", "not built", "no time"]


def run(lab: Lab, proof: Proof, new: Outcome) -> None:
    found = pieces.of(lab.versions.sources, lab.versions.test_text)
    if found and not lab.subject.config.proof.side_effects and (copied := lab.copied_files()):
        proof.not_tried.append(
            f"Breaking {counted(len(found), 'changed piece')}, as broken code could misuse {listed(copied, 3)}. "
            "To allow that, set `side_effects = true` under `[proof]`."
        )
        return
    deadline = time.monotonic() + lab.subject.config.proof.budget
    results: dict[Result, list[Piece]] = defaultdict(list)
    for number, piece in enumerate(found, 1):
        if time.monotonic() < deadline:
            lab.subject.report(f"Breaking piece {number} of {len(found)}: {_place(piece)}")
        results[_try(lab, piece, new, deadline)].append(piece)
    if caught := len(results["caught"]):
        (proof.notes if results["missed"] else proof.proved).append(
            f"A test fails when a changed piece is undone or broken: {caught} of {len(found)}."
        )
    if unnamed := len(results["exit code"]):
        proof.notes.append(f"The checks fail when a changed piece is undone or broken: {unnamed} of {len(found)}.")
    reasons: dict[Result, str] = {
        "hangs": "the tests do not finish once it is broken",
        "not built": "no broken version builds",
        "no time": f"the budget of {lab.subject.config.proof.budget:g} s ran out",
    }
    for result, why in reasons.items():
        if left := results[result]:
            proof.not_tried.append(f"{counted(len(left), 'piece')}, as {why}: {listed([*map(_place, left)], 4)}.")
    proof.doubts += doubts(results["missed"])


def doubts(missed: Sequence[Piece]) -> list[Doubt]:
    """One doubt for each function with a piece that no test noticed. Only the first few block."""
    functions = defaultdict(list)
    for piece in missed:
        functions[piece.path, piece.function].append(piece)
    found = []
    for place, ((path, name), group) in enumerate(functions.items()):
        if group[0].is_new:
            text = f"Every test still passes when {f'{name}()' if name else 'this file'} does nothing."
        else:
            text = f"Every test still passes with this edit{f' to {name}()' if name else ''} undone."
        doubt = Doubt(
            id=doubt_id("untested", path, name or "", *sorted(piece.content for piece in group)),
            kind="untested",
            text=text,
            remedy="Add a test that depends on these lines, take them out, or explain why they need none",
            path=path,
            lines=sorted(piece.lines for piece in group),
            blocks=place < MOST_BLOCKING,
        )
        found.append(doubt)
    return found


def _try(lab: Lab, piece: Piece, new: Outcome, deadline: float) -> Result:
    """Run the nearest tests first. If they pass, run them all, which is also the repeat that rules out a fluke."""
    for version in piece.versions:
        tree = lab.versions.with_file(piece.path, version)
        for only in (lab.versions.tests_near(piece.path), None):
            if time.monotonic() > deadline:
                return "no time"
            outcome = lab.run(tree, only, stop_early=not new.failures, again=True)
            noticed = outcome.failures - new.failures
            if noticed and not _is_known_to_pass(noticed, new):
                noticed -= lab.run(lab.versions.new, only).failures
            if noticed & outcome.named("failed", "ran", "missing name"):
                return "caught"
            if noticed & set(outcome.failed_commands):
                return "exit code"
            if outcome.is_unfinished:
                return "hangs"
            if noticed or outcome.problem:
                break
        else:
            return "missed"
    return "not built"


def _is_known_to_pass(names: set[str], new: Outcome) -> bool:
    return bool(names & new.named("passed")) or not new.cases


def _place(piece: Piece) -> str:
    return f"{piece.path}:{piece.lines[0]}" + (f" ({piece.function})" if piece.function else "")
