"""Find out whether the tests depend on the changed examples, benchmarks and fuzzers. If not, those need no test."""

from pathlib import PurePosixPath

from relay_cli.proof import judge, misnamed
from relay_cli.proof.earlier import Earlier
from relay_cli.proof.experiments.tests_run import passes_when_spoilt
from relay_cli.proof.lab import Lab
from relay_cli.proof.observations import Broken, FileLines


def run(
    lab: Lab, earlier: Earlier | None, broken: list[Broken], lines: list[FileLines]
) -> tuple[list[Broken], list[FileLines]]:
    """Return the observations with those files as inert, or else as source like any other."""
    paths = {fact.path for fact in broken if fact.outcome == "missed" and lab.versions.roles.is_aside(fact.path)}
    used = paths & {fact.path for fact in broken if fact.outcome != "missed"}
    if earlier and earlier.results.report:  # only the tests that were added since can change the answer
        used |= paths & {fact.path for fact in judge.of_type(Broken, earlier.results.report.observations)}
    unused, only = paths - used, earlier and earlier.files
    if any(_is_mentioned(lab, path) for path in unused) and not passes_when_spoilt(
        lab, lab.sound(only), only, sorted(unused)
    ):
        used, unused = paths, set()
    kept = [fact.model_copy(update={"is_loaded": True}) if fact.path in used else fact for fact in broken]
    inert = [file.model_copy(update={"ran": []}) if file.path in unused else file for file in lines]
    return [fact for fact in kept if fact.path not in unused], inert


def _is_mentioned(lab: Lab, path: str) -> bool:
    """Whether a test or a source file has its folder's name as code would write it. If none has, a run is saved."""
    versions, folder = lab.versions, PurePosixPath(path).parts[0]
    pattern = rf"(import|from|use|mod) +\.*{folder}([^[:alnum:]_]|$)|[\"'`]([./]*/)?{folder}[/.\"'`]"
    found = misnamed.search(versions.repo, versions.new, "--extended-regexp", [pattern])
    return any(versions.roles.of(file) in ("test", "source") for file, _ in found)
