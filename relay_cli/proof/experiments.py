"""The experiments that run whole sides of a change: new code in a clean checkout, old code, and old tests."""

import re
from collections.abc import Iterable

from relay_cli.checkouts import ignored
from relay_cli.proof import syntax
from relay_cli.proof.lab import Lab, Outcome
from relay_cli.proof.model import Doubt, Proof, doubt_id
from relay_cli.proof.names import is_written, title_of
from relay_cli.text import counted, listed

TESTS_NAMED = 10  # each in a doubt of its own; any more share one


def new_code(lab: Lab, proof: Proof) -> Outcome | None:
    """The new tests must pass on the new code in a clean checkout. Returns their run, or None if nothing can follow.

    Where the checks have passed in a worktree that holds no ignored file of its own, the changed tests are enough.
    """
    versions, subject = lab.versions, lab.subject
    copied, kept = set(lab.copied_files()), ignored.sort(subject.checkout.folder).kept if subject.passed else []
    strays = [name for name in kept if name not in copied and not re.match(r"\.(husky|relay)/|.*version\.py$", name)]
    only = versions.test_files(side=1) if subject.has_passed and not strays else None
    if not (found := lab.run(versions.new, only)).is_clean:
        found = lab.run(versions.new, only, again=True)
    if found.is_clean:
        passed = sum(case.status == "passed" for case in found.cases)
        if only and not (passed or lab.run(versions.new, None).is_clean):
            return _unclean(lab, proof, lab.run(versions.new, None), None, strays)
        what = "The changed tests pass" if only else "The tests pass"
        proof.proved.append(f"{what} in a clean checkout" + (f": {counted(passed, 'test')}." if passed else "."))
        return found
    return _unclean(lab, proof, found, only, strays)


def _unclean(lab: Lab, proof: Proof, found: Outcome, only: list[str] | None, strays: list[str]) -> Outcome | None:
    base = lab.run(lab.versions.old, only)
    fresh = sorted(found.failures - base.failures)
    if (
        found.is_unfinished
        or (base.problem and (found.problem or not found.cases))
        or (found.failed_commands and not fresh)
    ):
        why = found.problem or ("they do not finish" if found.is_unfinished else "they fail on the base too")
        proof.not_tried.append(f"No experiment could be run, as the tests do not pass in a clean checkout: {why}.")
        proof.is_complete = False
        return None
    if not (fresh or found.problem):
        proof.notes.append(f"Left out, as they fail on the base too: {listed(sorted(found.failures))}.")
        return found
    text = f"In a clean checkout, {found.problem or f'these fail: {_briefly(fresh)}'}."
    if lab.subject.has_passed:
        text += " They pass in the worktree, so the change needs something that is not committed."
    remedy = (
        f"Git ignores {listed(strays)}: commit what the change needs"
        if strays
        else "Make them pass from the commits alone"
    )
    proof.doubts.append(
        Doubt(id=doubt_id("unclean", *fresh), kind="unclean", text=text, remedy=remedy, tests=fresh[:50])
    )
    proof.not_tried.append("The other experiments, which need tests that pass.")
    proof.is_complete = False
    return None


def old_code(lab: Lab, proof: Proof, new: Outcome) -> None:
    """At least one new test must fail on the old code."""
    versions = lab.versions
    only = versions.test_files(side=1)
    found = lab.run(versions.old_code_new_tests, only)
    if not (found.failures - new.failures or found.problem or found.is_unfinished):
        found = lab.run(versions.old_code_new_tests, None, again=True)  # the doubt will be about every test
        if only and found.failures:
            new = lab.run(versions.new, None)
    failed, blocked = found.named("failed", "ran") - new.failures, found.failures - new.failures
    proof.before = dict.fromkeys(found.named("passed") - {""}, "passed") | dict.fromkeys(blocked, "could not run")
    proof.before |= dict.fromkeys(failed, "failed")
    if failed:
        verb = "fails" if len(failed) == 1 else "fail"
        proof.proved.append(f"{counted(len(failed), 'test')} {verb} on the old code: {_briefly(failed)}.")
    elif commands := [command for command in found.failed_commands if command in blocked]:
        proof.notes.append(f"`{commands[0]}` fails without the change. It names no tests, so Relay cannot tell why.")
    elif found.is_unfinished:
        proof.notes.append("The tests do not finish without the change.")
    elif blocked or found.problem or any(not old[0] for old, _ in versions.mixed.values()):
        proof.notes.append("The new tests cannot run on the old code: they do not load, or need a name that it lacks.")
    else:
        about = (f"{path}{syntax.meaning(path, text)}" for path, pair in versions.sources.items() for text in pair)
        changed = _what_changed_tests_did(lab, found)
        proof.doubts.append(
            Doubt(
                id=doubt_id("unproved", *about),
                kind="unproved",
                text=f"Nothing proves the change: {changed}, and no other test fails on the old code.",
                remedy="Add a test that fails on the old code. If behaviour is meant to stay the same, explain that",
            )
        )


def _what_changed_tests_did(lab: Lab, on_old_code: Outcome) -> str:
    """Say why the change's own tests prove nothing, when none of them failed."""
    versions = lab.versions
    if skipped := [name for name in on_old_code.named("skipped") if is_written(name, versions.test_text)]:
        return f"the changed tests pass without it or are skipped (skipped: {_briefly(skipped)})"
    return "the changed tests pass without it" if versions.tests or versions.mixed else "it changes no test"


def old_tests(lab: Lab, proof: Proof, new: Outcome) -> None:
    """The old tests, with their old settings and fixtures, must pass on the new code, and must still be run."""
    versions = lab.versions
    if (tree := versions.new_code_old_tests) is None:
        return
    only = versions.test_files(side=0)
    found = lab.run(tree, only)
    broken = found.failures - new.failures
    if broken or found.problem:
        base = lab.run(versions.old, only)
        broken = (broken - base.failures) & lab.run(tree, only, again=True).failures
        if found.problem and not (broken or base.problem):
            broken = {listed([path for path in (*versions.tests, *versions.mixed) if versions.changed[path][0]])}
    if found.is_unfinished or (found.problem and not broken):
        proof.not_tried.append(f"The old tests on the new code: {found.problem or 'they do not finish'}.")
    elif not broken:
        proof.proved.append("The tests as they were before the change still pass.")
    for names in _groups(sorted(broken)):
        ran = set(names) <= found.named("failed", "ran") | set(found.failed_commands)
        what = f"`{names[0]}`" if names[0] in found.failed_commands else _briefly(names)
        text = f"The change breaks what a test used to require: {what}, as it was, {'fails' if ran else 'cannot run'}."
        remedy = "Keep the old behaviour, or explain why it had to change"
        proof.doubts.append(Doubt(id=doubt_id("breaks", *names), kind="breaks", text=text, remedy=remedy, tests=names))
    _switched_off(lab, proof, found, lab.run(versions.new, None) if only is None else new)


def _switched_off(lab: Lab, proof: Proof, old: Outcome, new: Outcome) -> None:
    """Report the tests that pass in their old form, and that the change skips or no longer runs."""
    passed, before, now = old.named("passed") - {""}, {c.name for c in old.cases}, {c.name for c in new.cases}
    arrivals = {title_of(name) for name in new.named("passed") - before}
    gone = {name for name in passed - now if title_of(name) not in arrivals}
    # A test that is gone may have been renamed, unless its name is still there, or no new one could be it.
    edits_tests = lab.versions.mixed or any(map(lab.versions.roles.holds_tests, lab.versions.tests))
    titles = {title_of(name) for name in now}
    dropped = {
        name
        for name in gone
        if not (arrivals and edits_tests) or (title_of(name) not in titles and is_written(name, lab.versions.test_text))
    }
    for names in _groups(sorted(passed & new.named("skipped") | dropped)):
        text = f"The change switches off {_briefly(names)}, which would still pass."
        remedy = "Let it run again, or explain why it should not"
        proof.doubts.append(
            Doubt(id=doubt_id("disabled", *names), kind="disabled", text=text, remedy=remedy, tests=names)
        )
    if renamed := sorted(gone - dropped):
        proof.notes.append(f"Renamed or removed, and still passing in the old form: {listed(renamed)}.")


def _briefly(names: Iterable[str]) -> str:
    """List a few tests, without the parameters of their cases."""
    return listed(sorted({re.sub(r"\[.*", "", name, flags=re.DOTALL) for name in names}), 3)


def _groups(names: list[str]) -> list[list[str]]:
    """The cases of one test together, and everything past the first few tests in one last group."""
    tests: dict[str, list[str]] = {}
    for name in names:
        tests.setdefault(re.sub(r"\[.*", "", name), []).append(name)
    groups = list(tests.values())
    rest = [name for group in groups[TESTS_NAMED:] for name in group]
    return groups[:TESTS_NAMED] + [rest] * bool(rest)
