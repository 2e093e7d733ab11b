"""The new tests must pass on the new code, in a clean checkout. Where they do not, find out why."""

import os
import re
from functools import partial

from relay_cli.checkouts import ignored
from relay_cli.checks.planning import DETECTED
from relay_cli.proof.experiments import tests_run
from relay_cli.proof.lab import Lab
from relay_cli.proof.names import is_written
from relay_cli.proof.observations import NoTests, NotTried, Observation, Part, TestsPass, Unclean
from relay_cli.proof.scenarios import Result, Scenario, TestFiles
from relay_cli.runners.protocol import Case
from relay_cli.sandboxes import refusals

_INTERPRETED = (".py", ".js", ".cjs", ".mjs", ".sh", ".bash", ".rb", ".php", ".pl", ".lua")


def run(lab: Lab, added: TestFiles) -> list[Observation]:
    """Run no more than has not passed: the files `added` since an earlier proof, or the changed tests after a check."""
    only = added or (lab.versions.new_test_files() if lab.has_passed and not _ignored_files(lab) else None)
    if only and lab.sound(only).is_clean and not lab.sound(only).named("passed"):
        only = None
    seen = _judge(lab, new := lab.sound(only), only)
    if not any(isinstance(fact, TestsPass) for fact in seen):
        return seen
    explained = [name for fact in seen if isinstance(fact, NotTried) for name in fact.names]
    unrun = tests_run.run(lab, new, only, explained)
    return [*unrun] if any(fact.part == "change" for fact in unrun) else [*seen, *unrun]


def _judge(lab: Lab, new: Result, only: TestFiles) -> list[Observation]:
    if not _has_tests(lab, new):
        return [NoTests()]
    passed = len(new.named("passed"))
    if not new.is_clean:
        return _why_not(lab, new, only)
    if new.cases and not passed:
        return [_refused(lab, new, "change") or _cannot_run("every test was skipped", "Give them what they need", new)]
    if new.finds_no_test and not passed and lab.names_every_test:
        return [_cannot_run("no test was collected", "See why the runner finds none", new)]
    found: list[Observation] = [TestsPass(count=passed, is_whole_suite=only is None)]
    if skipped := _skipped_for_server(lab, new):
        found.append(skipped)
    return found


def _skipped_for_server(lab: Lab, new: Result) -> NotTried | None:
    """Find the change's own tests that skip themselves for lack of a server. Only a test's reason is proof of that."""
    own = [case for case in new.cases if case.status == "skipped" and is_written(case.name, lab.versions.test_text)]
    if lab.has_network:
        return None
    if names := [case.name for case in own if refusals.servers(case.message)]:
        return NotTried(part="some tests", cause="network", names=names[:50], is_lasting=True, log=new.log)
    names = [case.name for case in own if not is_written(case.name, lab.versions.old_test_text)]
    if names and (new.refused_servers or new.tried_network):
        return NotTried(part="some tests", cause="maybe network", names=names[:50], log=new.log)
    return None


def has_test_files(lab: Lab) -> bool:
    versions = lab.versions
    return versions.has_inline_tests or any(versions.all_test_files(tree) for tree in (versions.new, versions.old))


def _has_tests(lab: Lab, new: Result) -> bool:
    """With no test file and no test's name to go by, see whether the checks miss the changed code when it is gone."""
    if new.cases or has_test_files(lab):
        return True
    if new.finds_no_test and len(lab.naming) == len(lab.checks):
        return False
    if any("test" in entry.run and (entry.source != DETECTED or new.is_clean) for entry in lab.checks):
        return True
    if not new.is_clean:
        return any(entry.source != DETECTED for entry in lab.checks)
    emptied = {path: b"" for path, (_, new) in lab.versions.sources.items() if new.text and path.endswith(_INTERPRETED)}
    return bool(emptied) and not lab.run(Scenario("no-code", lab.versions.new, edits=emptied)).is_clean


def _why_not(lab: Lab, new: Result, only: TestFiles) -> list[Observation]:
    if new.mishap in ("no time", "killed"):
        return [NotTried(part="change", cause=new.mishap, detail=new.problem, log=new.log)]
    base = lab.run(Scenario("base", lab.versions.old))
    if new.mishap and new.is_unfinished:
        is_lasting = base.mishap == new.mishap
        return [NotTried(part="change", cause=new.mishap, detail=new.problem, is_lasting=is_lasting, log=new.log)]
    if base.mishap == "no time":
        return [NotTried(part="change", cause="no time", log=new.log)]
    fresh, passed = sorted(new.failures - base.failures), new.named("passed")
    can_go_on = bool(passed) and not new.mishap and not lab.builds & new.failures
    if refused := _refused(lab, new, "some tests" if can_go_on else "change", base):
        # What passed on the base, in the same sandbox, was broken by the change, whatever its message says.
        is_regressed = base.named("passed").intersection(fresh)
        unexplained = [case.name for case in new.cases if case.name in fresh and not _was_refused(case)]
        if lab.has_passed or not (is_regressed or unexplained):
            return [TestsPass(count=len(passed), is_whole_suite=only is None), refused] if can_go_on else [refused]
    if new.mishap and (base.mishap or not base.cases) and not base.is_clean:
        return [_cannot_run(new.problem, new.remedy, new, lab)]
    base_has_none = not base.is_clean and not base.named("passed")
    if (fresh and not (base_has_none and not passed)) or new.mishap:
        left_behind = _ignored_files(lab)
        is_named = refused and refused.cause != "maybe network"
        unclean = Unclean(tests=fresh, problem=new.problem, passes_in_worktree=lab.has_passed, ignored=left_behind)
        return [unclean.model_copy(update={"log": new.log, "refused": refused if is_named else None})]
    left_out = NotTried(
        part="some tests" if can_go_on else "change",
        cause="fails on the base",
        names=sorted(new.failures)[:50],
        detail=lab.unready.reason if lab.unready else "",
        paths=_ignored_files(lab),
        is_lasting=True,
        log=new.log,
    )
    return [TestsPass(count=len(passed), is_whole_suite=only is None), left_out] if can_go_on else [left_out]


def _refused(lab: Lab, new: Result, part: Part, base: Result | None = None) -> NotTried | None:
    """What the sandbox kept from the sound code. The cause is a lasting one only if the base's tests fail too."""
    is_lasting = base is None or not base.is_clean
    found = partial(NotTried, part=part, names=sorted(new.failures)[:50], is_lasting=is_lasting, log=new.log)
    if new.refused_folders:
        return found(cause="folder", paths=[*map(str, new.refused_folders[:5])])
    if lab.has_network or not (new.refused_servers or new.tried_network):
        return None
    failed = [case for case in new.cases if case.status == "failed"]
    is_named = any(map(_was_refused, failed)) if failed else new.refused_servers
    if is_named or (lab.has_passed and not new.is_clean):
        return found(cause="network", detail=next(iter(new.refused_servers), ""))
    # A passing test may have tried a closed port on purpose.
    return found(cause="maybe network") if is_lasting or new.refused_servers else None


def _was_refused(case: Case) -> bool:
    is_comparison = case.message.startswith("AssertionError") and re.search("[!=]=", case.message)
    return not is_comparison and bool(refusals.servers(case.message) or refusals.folders(case.message, ()))


def _cannot_run(problem: str, remedy: str, new: Result, lab: Lab | None = None) -> NotTried:
    if lab and lab.unready:
        is_asked = lab.unready.needs_consent
        remedy = (
            f"Allow {lab.unready.reason}: relay prove --yes" if is_asked else f"Mend the set-up: {lab.unready.reason}"
        )
    left_behind = _ignored_files(lab) if lab and not remedy else []
    return NotTried(
        part="change",
        cause="could not run",
        detail=problem,
        remedy=remedy,
        paths=left_behind,
        is_lasting=True,
        log=new.log,
    )


def _ignored_files(lab: Lab) -> list[str]:
    """The ignored files in the worktree that a clean checkout lacks, and that no tool is known to make."""
    copied, folder = set(lab.copied_files()), lab.request.checkout.folder
    kept = (name for name in ignored.sort(folder).kept if not os.path.isfile(folder / name / ".git"))  # less worktrees
    return [name for name in kept if name not in copied and not re.match(r"\.(husky|relay)/|.*version\.py$", name)][:50]
