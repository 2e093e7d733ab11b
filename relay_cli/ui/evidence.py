"""What the proof saw of each changed line, for the margin of a diff. No I/O."""

from dataclasses import dataclass, field

from relay_cli.proof import wording
from relay_cli.proof.lines import NOTICED
from relay_cli.proof.observations import Broken
from relay_cli.proof.view import ProofView
from relay_cli.text import listed

_MEANINGS = {
    "guarded": "A test fails when this line is broken.",
    "run": "Tests run this line. None was seen to depend on it.",
    "inert": "There is nothing here to run.",
    "marked": "The tests pass when this line is broken, which may be harmless.",
    "untested": "The tests pass when this line is broken.",
    "not run": "No test runs this line.",
    "untried": "No experiment gave a result for this line.",
}


@dataclass
class LineEvidence:
    state: str
    meaning: str
    tests: list[str]
    test_count: int
    mutants: list[tuple[str, str]] = field(default_factory=list)  # each an outcome and a sentence


def of_file(proof: ProofView, path: str) -> dict[int, LineEvidence]:
    """Return the evidence by line number, from a verdict's view."""
    found = {}
    for line in (each for each in proof["lines"] if each["path"] == path):
        meaning = "No test notices what was removed here." if line["is_removal"] else _MEANINGS[line["state"]]
        found[line["line"]] = LineEvidence(line["state"], meaning, line["tests"], line["test_count"])
    for fact in proof["observations"]:
        if fact["fact"] == "broken" and fact["path"] == path:
            mutant = Broken.model_validate(fact)
            for number in found.keys() & range(mutant.lines[0], mutant.lines[1] + 1):
                found[number].mutants.append(_mutant(mutant))
    return found


def _mutant(mutant: Broken) -> tuple[str, str]:
    how = wording.breakage(mutant)
    if mutant.outcome in NOTICED:
        return "caught", f"{listed(mutant.by) or 'A check'} failed {how}"
    if mutant.outcome == "missed":
        return "missed", f"Every test passed {how}"
    return mutant.outcome, f"There was no result {how}"
