"""The old tests, with their old settings and fixtures, must pass on the new code, and must still be run."""

import difflib
import re
from collections.abc import Mapping
from typing import Literal

from relay_cli.proof.lab import Lab
from relay_cli.proof.names import is_written, title_of, written_lines
from relay_cli.proof.observations import Breaks, Cause, NotTried, Observation, OldTestsPass, Renamed, SwitchedOff
from relay_cli.proof.scenarios import Result, Scenario
from relay_cli.text import listed, one_line

TESTS_NAMED = 10  # each in a doubt of its own; any more share one


def run(lab: Lab) -> list[Observation]:
    versions, only = lab.versions, lab.versions.old_test_files()
    if (tree := versions.new_code_old_tests) is None:
        return []
    new_files, scenario = versions.new_test_files() if only else None, Scenario("old-tests", tree, only)
    new = lab.part_of_sound(new_files)
    old = new if new.mishap else lab.run(scenario)
    if not (old.is_clean and old.named("passed") <= new.named("passed")):
        new = lab.sound(new_files)  # a test may fail, or be skipped, because of which others run
    if old.mishap and (new.mishap or old.mishap in ("no time", "killed")):
        return [NotTried(part="old tests", cause=old.mishap, detail=old.problem, log=old.log)]
    broken: set[str] = set()
    if not old.is_clean:
        base, again = lab.run(Scenario("base", versions.old, only)), lab.run(scenario)
        if "no time" in (base.mishap, again.mishap):
            return [NotTried(part="old tests", cause="no time", log=old.log)]
        old, broken = again, (old.failures & again.failures) - base.failures - new.failures
        if old.mishap and not (broken or base.mishap):
            broken = {listed(versions.edited_test_files)}
    found: list[Observation] = [_breaks(lab, old, names) for names in _groups(sorted(broken), _lacking(old))]
    return [*(found or _passing(lab, old, new)), *_switched_off(lab, old, new)]


def _passing(lab: Lab, old: Result, new: Result) -> list[Observation]:
    """Say that the old tests pass only of those that were seen to."""
    if old.mishap:
        return [NotTried(part="old tests", cause=old.mishap, detail=old.problem, log=old.log)]
    if unloaded := sorted(old.named("failed", "not loaded")):
        return [NotTried(part="old tests", cause="not loaded", names=unloaded, log=old.log)]
    if old.failures:
        cause: Cause = "fails anyway" if old.failures <= new.failures else "fails on the base"
        return [NotTried(part="old tests", cause=cause, names=sorted(old.failures)[:50], log=old.log)]
    ran = {case.file for case in old.cases}
    absent = [path for path in lab.versions.old_test_files() or () if path not in ran]
    if absent and "" not in ran and lab.names_every_test:
        return [NotTried(part="old tests", cause="not loaded", names=absent, log=old.log)]
    passed = len(old.named("passed"))
    return [OldTestsPass(count=passed)] if passed or not lab.naming else []


def _breaks(lab: Lab, old: Result, names: list[str]) -> Breaks:
    how: Literal["fails", "cannot run", "does not finish"] = "does not finish" if old.is_unfinished else "cannot run"
    if set(names) <= old.named("failed", "ran") | set(old.failed_commands):
        how = "fails"
    edit = _edit_of(lab, names[0])
    return Breaks(tests=names, how=how, is_command=names[0] in old.failed_commands, edit=edit, log=old.log)


def _edit_of(lab: Lab, name: str) -> list[str]:
    """The first lines that the change takes out of a test, and puts in."""
    for pair in lab.versions.test_texts().values():
        if is_written(name, pair.old.text):
            before, after = (written_lines(name, side.text) for side in pair)
            differing = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
            sides = ([f"{line[0]} {one_line(line[1:], 160)}" for line in differing if line[0] == sign] for sign in "-+")
            return [line for side in sides for line in side[:3]]
    return []


def _switched_off(lab: Lab, old: Result, new: Result) -> list[Observation]:
    """Find the tests that pass in their old form, and that the change skips or no longer runs."""
    versions = lab.versions
    passed, before, now = old.named("passed") - {""}, {c.name for c in old.cases}, {c.name for c in new.cases}
    arrivals = {title_of(name) for name in new.named("passed") - before}
    gone = {name for name in passed - now if title_of(name) not in arrivals}
    # A test that is gone may have been renamed, unless its name is still there, or no new one could be it.
    edits_tests = versions.has_inline_tests or any(map(versions.roles.holds_tests, versions.tests))
    has_successors = bool(arrivals and edits_tests and (versions.new_test_files() or not versions.old_test_files()))
    titles = {title_of(name) for name in now}
    dropped = {
        name
        for name in gone
        if not has_successors or (title_of(name) not in titles and is_written(name, versions.test_text))
    }
    found: list[Observation] = [
        SwitchedOff(tests=names) for names in _groups(sorted(passed & new.named("skipped") | dropped))
    ]
    if renamed := sorted(gone - dropped):
        found.append(Renamed(tests=renamed))
    return found


def _lacking(old: Result) -> dict[str, str]:
    """By test, the error of each that could not run, as when it calls a function that has other parameters now."""
    failed = (case for case in old.cases if case.status == "failed" and case.cause != "ran" and case.message)
    return {case.name: case.message.partition("\n")[0] for case in failed}


def _groups(names: list[str], errors: Mapping[str, str] | None = None) -> list[list[str]]:
    """The cases of one test together, as are the tests with one error. All past the first few are one last group."""
    tests: dict[str, list[str]] = {}
    for name in names:
        tests.setdefault((errors or {}).get(name) or re.sub(r"\[.*", "", name), []).append(name)
    groups = list(tests.values())
    if rest := [name for group in groups[TESTS_NAMED:] for name in group]:
        return [*groups[:TESTS_NAMED], rest]
    return groups
