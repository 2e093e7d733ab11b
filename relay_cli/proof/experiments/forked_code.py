"""Judge mutants of Python functions in forks of one pytest, which saves a start-up for each."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relay_cli import runners
from relay_cli.checks.scratch_runs import CHECKOUT, NOTES
from relay_cli.proof.lab import Lab
from relay_cli.proof.mutants import Mutation
from relay_cli.proof.probes import Reacher
from relay_cli.proof.scenarios import Scenario

_PLUGIN = "relay_pytest_forks"


class Forked(NamedTuple):
    failed: str | None  # the test that did; None if all passed
    message: str  # empty if it hung
    log: str | None


def can_fork(mutation: Mutation, tests: Sequence[Reacher]) -> bool:
    by_pytest = all(test.id and "::unittest " not in test.id for test in tests)
    return mutation.path.endswith(".py") and mutation.function is not None and by_pytest and len(mutation.mutants) == 1


def run(lab: Lab, wanted: Mapping[int, tuple[Mutation, Sequence[Reacher]]]) -> dict[int, Forked]:
    """Return the results that are sure, by the mutations' numbers."""
    listed = []
    for number, (mutation, tests) in wanted.items():
        mutant = mutation.mutants[0]
        where = {"path": f"{CHECKOUT}/{mutant.path}", "start": mutant.start, "end": mutant.end}
        how = {"replacement": mutant.replacement.decode("latin-1"), "tests": [test.id for test in tests]}
        listed.append(
            {"number": number, "title": f"{mutant.path}:{mutation.lines[0]} ({mutation.kind})", **where, **how}
        )
    # In the checkout too, for a command that sets its own PYTHONPATH.
    plugin = {f"{_PLUGIN}.py": Path(runners.__file__).with_name("pytest_forks.py").read_bytes()}
    notes = plugin | {"mutants.json": json.dumps(listed).encode()}
    only = sorted({test.file for _, tests in wanted.values() for test in tests})
    variables = {"RELAY_FORKS": NOTES, "PYTEST_PLUGINS": _PLUGIN, "PYTHONPATH": NOTES}
    result = lab.run(
        Scenario("forks", lab.versions.new, only, plugin, notes=notes, variables=variables, runs=len(wanted))
    )
    found: dict[int, Forked] = {}
    passed: dict[int, set[str]] = {}
    for line in result.notes.get("forked", "").splitlines():
        with suppress(ValueError):  # the run may have been ended in the middle of a line
            said = json.loads(line)
            if "failed" in said:
                found[said["number"]] = Forked(said["failed"], said["message"], result.log)
            passed.setdefault(said["number"], set()).update(said.get("passed", ()))
    for number, names in passed.items():
        if names >= {test.id for test in wanted[number][1]}:
            found.setdefault(number, Forked(None, "", result.log))
    return found
