"""Run tests that somebody wrote without seeing the change."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import trees
from relay_cli.proof.budget import TimeBudget
from relay_cli.proof.lab import Lab, versions_of
from relay_cli.proof.names import is_written
from relay_cli.proof.request import Request
from relay_cli.proof.scenarios import Scenario


@dataclass(frozen=True)
class Challenged:
    results: dict[str, str]  # by test: "passed", "failed" or "wrong guess"
    own_tests: bytes  # what the change's tests say


def run(request: Request, files: Mapping[str, bytes], logs: Path) -> Challenged:
    """Add these files to the change, one at a time, so that one which does not build hides no other.

    A wrong guess asks for a name that the change does not have, or does not load.
    """
    versions = versions_of(request)
    lab = Lab(request, versions, TimeBudget(None), logs)
    if not lab.checks:
        raise RelayError("no check can run the challenge's tests", "relay check --add COMMAND")
    results: dict[str, str] = {}
    with lab.opened():
        own = lab.sound(versions.new_test_files())
        if own.mishap:
            raise RelayError(f"the change's own tests do not run in a clean checkout: {own.problem}", "relay prove")
        for path, text in files.items():
            lab.budget = TimeBudget(None)
            scenario = Scenario("challenge", trees.edit(versions.repo, versions.new, {}, {path: text}), [path])
            result = lab.run(scenario)
            if failed := result.named("failed", "ran") - own.failures:
                failed &= lab.run(scenario).failures
            mine = {case.name for case in result.cases if is_written(case.name, text)}
            results |= dict.fromkeys(result.failures - own.failures, "wrong guess")
            results |= dict.fromkeys(result.named("passed") & mine, "passed") | dict.fromkeys(failed, "failed")
            if result.mishap:
                results[path] = "wrong guess"
    if not lab.naming:
        raise RelayError(
            "the test runner names no tests, so a challenge cannot be judged", 'waive it with --override "REASON"'
        )
    return Challenged(results, versions.test_text)
