"""At least one new test must fail on the old code."""

import re

from relay_cli.proof import judge
from relay_cli.proof.earlier import Earlier
from relay_cli.proof.lab import Lab
from relay_cli.proof.names import is_written
from relay_cli.proof.observations import NotTried, Observation, OldCode
from relay_cli.proof.scenarios import Scenario, TestFiles
from relay_cli.runners.protocol import Case


def run(lab: Lab, earlier: Earlier | None) -> list[Observation]:
    known = judge.of_type(OldCode, earlier.results.steps.get("old code", ())) if earlier else []
    if earlier and known:
        added = _try(lab, earlier.files)
        return [_together(known[0], added) if isinstance(added, OldCode) else added]
    only = lab.versions.new_test_files()
    found = _try(lab, only)
    if isinstance(found, OldCode) and not (found.failed or found.failed_commands or found.needs_new_code):
        found = _try(lab, None)  # the doubt will be about every test, and this rules out a fluke
    return [found]


def _together(known: OldCode, added: OldCode) -> OldCode:
    """A file that no longer loads on the old code leaves its tests' results as they were."""
    lists = ("failed", "passed", "unable", "failed_commands", "skipped")
    both = {name: sorted({*getattr(known, name), *getattr(added, name)}) for name in lists}
    return added.model_copy(update={**both, "needs_new_code": known.needs_new_code or added.needs_new_code})


def _is_slip_of_the_code(case: Case, tests: bytes) -> bool:
    """Whether a test failed on an undefined variable of the old code's, and not on a name that the tests ask for."""
    undefined = re.match(r"(?:NameError: name '|ReferenceError: )(\w+)'? is not defined", case.message)
    return bool(undefined and case.cause != "not loaded" and not re.search(rf"\b{undefined[1]}\b".encode(), tests))


def _try(lab: Lab, only: TestFiles) -> OldCode | NotTried:
    versions = lab.versions
    new = lab.sound(None if lab.has_run(None) else only)
    old = new if new.mishap else lab.run(Scenario("old-code", versions.old_code_new_tests, only))
    if old.mishap or old.failures - new.failures:  # these files may fail by themselves on the new code too
        new = lab.sound(only)
    if old.mishap and (old.is_unfinished or new.mishap):
        return NotTried(part="old code", cause=old.mishap, detail=old.problem, log=old.log)
    noticed = old.failures - new.failures
    is_built = not noticed & lab.builds
    ran = old.named("failed", "ran") | {
        case.name for case in old.cases if _is_slip_of_the_code(case, versions.test_text)
    }
    failed = noticed & ran if is_built else set()
    commands = [command for command in old.failed_commands if command in noticed] if is_built else []
    unable = noticed - failed - set(old.failed_commands)
    return OldCode(
        failed=sorted(failed),
        passed=sorted(old.named("passed") - {""}),
        unable=sorted(unable),
        failed_commands=commands,
        needs_new_code=bool(unable or old.mishap or not is_built or versions.adds_code_with_tests),
        skipped=sorted(name for name in old.named("skipped") if is_written(name, versions.test_text)),
        changes_tests=bool(versions.tests or versions.has_inline_tests),
        log=old.log,
    )
