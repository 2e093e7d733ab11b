"""Find out whether the tests depend on the changed examples, benchmarks and fuzzers. If not, those need no test."""

from relay_cli.proof.experiments.tests_run import passes_when_spoilt
from relay_cli.proof.lab import Lab
from relay_cli.proof.observations import Broken, FileLines


def run(lab: Lab, broken: list[Broken], lines: list[FileLines]) -> tuple[list[Broken], list[FileLines]]:
    """Return the observations with those files as inert, or else as source like any other."""
    paths = {fact.path for fact in broken if fact.outcome == "missed" and lab.versions.roles.is_aside(fact.path)}
    used = paths & {fact.path for fact in broken if fact.outcome != "missed"}
    unused = paths - used
    if unused and not passes_when_spoilt(lab, lab.sound(None), None, sorted(unused)):
        used, unused = paths, set()
    kept = [fact.model_copy(update={"is_loaded": True}) if fact.path in used else fact for fact in broken]
    inert = [file.model_copy(update={"ran": []}) if file.path in unused else file for file in lines]
    return [fact for fact in kept if fact.path not in unused], inert
