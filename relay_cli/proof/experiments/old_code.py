"""At least one new test must fail on the old code."""

from relay_cli.proof import judge
from relay_cli.proof.earlier import Earlier
from relay_cli.proof.lab import Lab
from relay_cli.proof.names import is_written
from relay_cli.proof.observations import NotTried, Observation, OldCode
from relay_cli.proof.scenarios import Scenario, TestFiles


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


def _try(lab: Lab, only: TestFiles) -> OldCode | NotTried:
    versions = lab.versions
    new = lab.sound(only)
    old = new if new.mishap else lab.run(Scenario("old-code", versions.old_code_new_tests, only))
    if old.mishap and (old.is_unfinished or new.mishap):
        return NotTried(part="old code", cause=old.mishap, detail=old.problem, log=old.log)
    noticed = old.failures - new.failures
    is_built = not noticed & lab.builds
    failed = noticed & old.named("failed", "ran") if is_built else set()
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
