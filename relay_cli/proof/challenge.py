"""Run tests that somebody wrote without seeing the change."""

from collections.abc import Mapping
from contextlib import ExitStack

from relay_cli.errors import RelayError
from relay_cli.git import trees
from relay_cli.proof import prover
from relay_cli.proof.lab import Lab, Subject
from relay_cli.proof.names import is_written


def run(subject: Subject, files: Mapping[str, bytes]) -> dict[str, str]:
    """Add these files to the change, and return each new test's result: "passed", "failed" or "wrong guess".

    A wrong guess asks for a name that the change does not have, or does not load. Files run one at a time, so that
    one which does not build hides no other.
    """
    versions = prover.versions_of(subject)
    results: dict[str, str] = {}
    with ExitStack() as stack:
        lab = Lab(subject, versions, stack)
        if not lab.checks:
            raise RelayError("no check can run the challenge's tests", "relay check --add COMMAND")
        own = lab.run(versions.new, versions.test_files(side=1))
        for path, text in files.items():
            tree = trees.edit(versions.repo, versions.new, {}, {path: text})
            outcome = lab.run(tree, [path])
            failed = outcome.named("failed", "ran") - own.failures
            if failed:
                failed &= lab.run(tree, [path], again=True).failures
            mine = {case.name for case in outcome.cases if is_written(case.name, text)}
            results |= dict.fromkeys(outcome.failures - own.failures, "wrong guess")
            results |= dict.fromkeys(outcome.named("passed") & mine, "passed") | dict.fromkeys(failed, "failed")
            if outcome.problem or outcome.is_unfinished:
                results[path] = "wrong guess"
    if not lab.names_tests:
        raise RelayError(
            "the test runner names no tests, so a challenge cannot be judged", 'waive it with --override "REASON"'
        )
    return results
