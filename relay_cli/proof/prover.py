"""Run every experiment that applies to a change."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from relay_cli.checks import planning
from relay_cli.proof import breaking, experiments, pieces
from relay_cli.proof.lab import Lab, Subject
from relay_cli.proof.model import Proof
from relay_cli.proof.roles import Roles
from relay_cli.proof.versions import Versions
from relay_cli.store import paths
from relay_cli.store.locks import locked
from relay_cli.text import listed


def versions_of(subject: Subject) -> Versions:
    scripts = planning.named_files(check.run for check in subject.test_checks)
    return Versions(subject.checkout.repo, subject.change, Roles(subject.config.proof.tests, scripts))


def prove(subject: Subject) -> Proof:
    versions = versions_of(subject)
    proof, changes_behaviour = Proof(), pieces.changes_behaviour(versions.sources)
    if versions.too_large:
        proof.not_tried.append(f"Source files over 1 MB: {listed(versions.too_large)}.")
    if not changes_behaviour:
        proof.notes.append("The change alters no source code's behaviour, so there is nothing to prove.")
        if versions.new_code_old_tests is None:
            return proof
    with ExitStack() as stack:
        lab = Lab(subject, versions, stack)
        if skipped := [f"`{check.run}`" for check in subject.test_checks if check not in lab.checks]:
            proof.not_tried.append(
                f"Any experiment with {listed(skipped)}, which is stateful. "
                "To allow that, set `side_effects = true` under `[proof]`."
            )
        if not (lab.checks and _has_tests(lab)):
            if not skipped:
                proof.not_tried.append("Every experiment, as Relay finds no tests here. `[proof] tests` can name them.")
            return proof
        stack.enter_context(locked(paths.lock_file(f"proof-{re.sub(r'[^A-Za-z0-9]', '-', str(versions.repo))[-100:]}")))
        _experiment(lab, proof, changes_behaviour)
    if skipped:  # the tests that were left out may settle these
        for doubt in proof.doubts:
            doubt.blocks = doubt.blocks and doubt.kind not in ("unproved", "untested")
    proof.runs = lab.runs
    return proof


def _experiment(lab: Lab, proof: Proof, changes_behaviour: bool) -> None:
    @contextmanager
    def step(name: str, line: str) -> Iterator[None]:
        lab.subject.report(line)
        began = time.monotonic()
        yield
        proof.seconds[name] = round(time.monotonic() - began, 2)

    with step("checkout", "Making a clean checkout"):
        lab.open()
    with step("new code", "Running the new tests on the new code"):
        new = experiments.new_code(lab, proof)
    if new is None:
        return
    if changes_behaviour:
        with step("old code", "Running the new tests on the old code"):
            experiments.old_code(lab, proof, new)
    if lab.versions.new_code_old_tests:
        with step("old tests", "Running the old tests on the new code"):
            experiments.old_tests(lab, proof, new)
    if changes_behaviour:
        with step("pieces", "Breaking the change, a piece at a time"):
            breaking.run(lab, proof, new)


def _has_tests(lab: Lab) -> bool:
    versions = lab.versions
    has_inline = any(package.ecosystem == "cargo" for check in lab.checks for package in check.packages)
    has_files = any(versions.all_test_files(tree) for tree in (versions.new, versions.old))
    return (
        has_inline
        or has_files
        or any("test" in check.run and check.source != planning.DETECTED for check in lab.checks)
    )
