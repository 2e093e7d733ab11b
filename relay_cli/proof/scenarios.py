"""One run of the tests: what to run, and how it came out. No I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relay_cli.checks.scratch_runs import Finished
from relay_cli.checks.verdicts import CheckVerdict
from relay_cli.proof.observations import Mishap
from relay_cli.proof.probes import Reach
from relay_cli.runners.protocol import Case

TestFiles = Sequence[str] | None  # None stands for all


@dataclass(frozen=True)
class Scenario:
    name: str  # for its log
    tree: str
    only: TestFiles = None
    edits: Mapping[str, bytes] = field(default_factory=dict)  # files written over the tree
    stops_early: bool = False
    notes: Mapping[str, bytes] = field(default_factory=dict)  # as in `Task`
    variables: Mapping[str, str] = field(default_factory=dict)
    runs: int = 1  # how often it may run the tests


@dataclass
class Result:
    log: str | None = None
    mishap: Mishap | None = None  # None if every check came to its end
    problem: str = ""  # the mishap in the words of the check
    remedy: str = ""
    cases: list[Case] = field(default_factory=list)
    failed_commands: list[str] = field(default_factory=list)  # the checks that name no tests, and failed
    exits_cleanly: bool = True
    finds_no_test: bool = False  # a runner looked, and found none
    refused_folders: Sequence[Path] = ()
    refused_servers: Sequence[str] = ()
    tried_network: bool = False
    notes: Mapping[str, str] = field(default_factory=dict)
    folder: str = ""  # the checkout
    reach: Reach | None = None  # of the sound code, where its probes worked
    is_selected: bool = True  # false if the runner ran more than the files that it was given

    def named(self, status: str, *causes: str) -> set[str]:
        return {case.name for case in self.cases if case.status == status and (not causes or case.cause in causes)}

    @property
    def failures(self) -> set[str]:
        return self.named("failed") | set(self.failed_commands)

    @property
    def is_clean(self) -> bool:
        return not (self.failures or self.mishap)

    @property
    def is_unfinished(self) -> bool:
        return self.mishap in ("timed out", "out of memory", "killed", "no time")

    @property
    def unwell(self) -> list[str]:
        return sorted(self.failures | self.named("skipped"))


def result_of(finished: Finished, log: Path, naming: Collection[str], is_late: bool) -> Result:
    """Put together a run's checks. `naming` are those that are known to name their tests."""
    result = Result(
        str(log),
        refused_folders=finished.refused_folders,
        refused_servers=finished.refused_servers,
        tried_network=finished.tried_network,
        notes=finished.notes,
        folder=str(finished.folder),
    )
    for entry, verdict in finished.verdicts:
        result.cases += verdict.cases or ()
        if verdict.cases == [] and verdict.obstacle and verdict.obstacle.is_lack_of_tests:
            result.finds_no_test = True  # as when none of the chosen files is this check's
            continue
        result.exits_cleanly &= verdict.ran.passed
        if mishap := _mishap(verdict, entry.run in naming, is_late):
            if not result.is_unfinished:
                result.mishap, result.problem = mishap, f"`{entry.run}` {verdict.outcome}"
                result.remedy = verdict.obstacle.remedy if verdict.obstacle else ""
        elif verdict.ran.code and not verdict.cases:
            result.failed_commands.append(entry.run)
    return result


def _mishap(verdict: CheckVerdict, names_tests: bool, is_late: bool) -> Mishap | None:
    if verdict.ran.is_out_of_memory:
        return "out of memory"
    if verdict.ran.code is None:
        return "no time" if is_late else "timed out"
    if verdict.was_killed:
        return "killed"
    if verdict.obstacle and not verdict.obstacle.is_lack_of_tests:
        return "could not run"
    return "crashed" if verdict.ran.code and names_tests and not verdict.cases else None
