"""Judge many mutants for one start-up of the runner: in forks of pytest, or behind switches under Mocha and Vitest."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from relay_cli import runners
from relay_cli.checks.scratch_runs import CHECKOUT, NOTES
from relay_cli.proof import switches
from relay_cli.proof.lab import Lab
from relay_cli.proof.mutants import Mutation
from relay_cli.proof.probes import Reacher
from relay_cli.proof.scenarios import Scenario

FIRST_FILES = 3  # the likeliest, which a mutant gets to itself
_PLUGIN = "relay_pytest_forks"


class Judged(NamedTuple):
    failed: str | None  # the test that did; None if all passed
    message: str  # empty if it hung
    log: str | None


Wanted = Mapping[int, tuple[Mutation, Sequence[Reacher]]]
Way = Callable[[Lab, Wanted], dict[int, Judged]]


def files_of(tests: Sequence[Reacher]) -> list[str]:
    return list(dict.fromkeys(test.file for test in tests))


def can_fork(mutation: Mutation, tests: Sequence[Reacher]) -> bool:
    by_pytest = all("::unittest " not in test.id for test in tests)
    return mutation.path.endswith(".py") and mutation.function is not None and by_pytest and _is_plain(mutation, tests)


def can_switch(lab: Lab, mutation: Mutation, tests: Sequence[Reacher]) -> bool:
    """Not where it may leave out an effect. A broken `reset()` would fail on what earlier runs left, and only then."""
    if not (lab.can_switch and _is_plain(mutation, tests)):
        return False
    body = switches.body_around(lab.versions.sources[mutation.path].new, mutation.mutants[0])
    return body is not None and (mutation.kind == "result" or not switches.acts_outside(body))


def _is_plain(mutation: Mutation, tests: Sequence[Reacher]) -> bool:
    return mutation.probe is not None and len(mutation.mutants) == 1 and all(test.id for test in tests)


def in_forks(lab: Lab, wanted: Wanted) -> dict[int, Judged]:
    """Return the results that are sure, by the mutations' numbers."""
    # In the checkout too, for a command that sets its own PYTHONPATH.
    plugin = {f"{_PLUGIN}.py": Path(runners.__file__).with_name("pytest_forks.py").read_bytes()}
    variables = {"RELAY_FORKS": NOTES, "PYTEST_PLUGINS": _PLUGIN, "PYTHONPATH": NOTES}
    # A mutant's place is counted in the stored file, and git may have checked it out with other line ends.
    edits = plugin | {mutation.path: lab.versions.new_text(mutation.path) for mutation, _ in wanted.values()}
    scenario = Scenario("forks", lab.versions.new, edits=edits, notes=plugin, variables=variables, runs=len(wanted))
    return _run(lab, wanted, scenario)


def with_switches(lab: Lab, wanted: Wanted) -> dict[int, Judged]:
    """Only a failure is sure, since a cache that an earlier mutant filled can hide a later one."""
    edits = {}
    for path in {mutation.path for mutation, _ in wanted.values()}:
        own = {number: each.mutants[0] for number, (each, _) in wanted.items() if each.path == path}
        edits[path] = switches.switched(lab.versions.sources[path].new, own)
    runs = 1 + len(wanted) // 10  # one that hangs holds up the rest until the time is over
    return _run(
        lab, wanted, Scenario("switches", lab.versions.new, None, edits, variables={"RELAY_MUTANTS": NOTES}, runs=runs)
    )


def _run(lab: Lab, wanted: Wanted, scenario: Scenario) -> dict[int, Judged]:
    listed = []
    for number, (mutation, tests) in wanted.items():
        mutant = mutation.mutants[0]
        where = {"path": f"{CHECKOUT}/{mutant.path}", "start": mutant.start, "end": mutant.end}
        how = {"replacement": mutant.replacement.decode("latin-1"), "tests": [test.id for test in tests]}
        title = f"{mutant.path}:{mutation.lines[0]} ({mutation.kind})"
        listed.append({"number": number, "title": title, "files": files_of(tests)[:FIRST_FILES], **where, **how})
    only = sorted({test.file for _, tests in wanted.values() for test in tests})
    notes = {**scenario.notes, "mutants.json": json.dumps(listed).encode()}
    result = lab.run(replace(scenario, only=only, notes=notes))
    found: dict[int, Judged] = {}
    passed: dict[int, set[str]] = {}
    for line in result.notes.get("judged", "").splitlines():
        with suppress(ValueError):  # the run may have been ended in the middle of a line
            said = json.loads(line)
            if "failed" in said:
                found[said["number"]] = Judged(said["failed"], said["message"], result.log)
            passed.setdefault(said["number"], set()).update(said.get("passed", ()))
    for number, names in passed.items():
        if names >= {test.id for test in wanted[number][1]}:
            found.setdefault(number, Judged(None, "", result.log))
    return found
