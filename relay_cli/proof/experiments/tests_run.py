"""Confirm that the checks run the changed tests: a report names each file, or the checks fail when it is spoilt."""

import ast
import re
from collections.abc import Sequence

from relay_cli.proof.lab import Lab
from relay_cli.proof.names import is_written, title_of, written_lines
from relay_cli.proof.observations import NotTried
from relay_cli.proof.scenarios import Result, Scenario, TestFiles

_SPOILT = b"<?php ((( spoilt by Relay\n"  # no language takes this, and PHP would print anything else
_MOST_SPOILT_ALONE = 8


def run(lab: Lab, new: Result, only: TestFiles, explained: Sequence[str]) -> list[NotTried]:
    """`explained` are the tests that are known to be skipped for lack of a server."""
    versions = lab.versions
    changed = [path for path in versions.tests if versions.changed[path].new and versions.roles.holds_tests(path)]
    changed = [path for path in changed if only is None or path in only]
    named = {case.file for case in new.cases}
    unrun = _not_run(lab, new, only, [path for path in changed if path not in named])
    if not new.cases and unrun == changed:
        every = versions.all_test_files(versions.new)
        if every and passes_when_spoilt(lab, new, only, every):
            return [NotTried(part="change", cause="runs no test", names=every[:4], is_lasting=True, log=new.log)]
    unrun += [name for path in changed if path in named for name in _left_out(lab, new, path)]
    found = [NotTried(part="changed tests", cause="not run", names=unrun[:50], log=new.log)] if unrun else []
    ran = {title_of(case.name) for case in new.cases if case.status != "skipped"}
    skipped = [case for case in new.cases if title_of(case.name) not in ran and case.name not in explained]
    if skipped := [case for case in skipped if _is_changed(case.name, versions.old_test_text, versions.test_text)]:
        reasons = "; ".join(dict.fromkeys(case.message.partition("\n")[0] for case in skipped[:3] if case.message))
        names = [case.name for case in skipped[:50]]
        found.append(NotTried(part="changed tests", cause="skipped", names=names, detail=reasons, log=new.log))
    return found


def _not_run(lab: Lab, new: Result, only: TestFiles, paths: list[str]) -> list[str]:
    if not paths or passes_when_spoilt(lab, new, only, paths):
        return paths
    alone = paths[:_MOST_SPOILT_ALONE] if len(paths) > 1 else []
    return [path for path in alone if passes_when_spoilt(lab, new, only, [path])]


def passes_when_spoilt(lab: Lab, new: Result, only: TestFiles, paths: Sequence[str]) -> bool:
    spoilt = lab.run(Scenario("spoilt-tests", lab.versions.new, only, dict.fromkeys(paths, _SPOILT)))
    is_same = spoilt.failures <= new.failures and spoilt.exits_cleanly == new.exits_cleanly
    return is_same and not spoilt.mishap and len(spoilt.cases) == len(new.cases)


def _left_out(lab: Lab, new: Result, path: str) -> list[str]:
    """The new Python tests that a file's report lacks. pytest says nothing of those that a marker leaves out."""
    if not path.endswith(".py") or any(case.cause == "not loaded" for case in new.cases if case.file == path):
        return []
    try:
        module = ast.parse(lab.versions.new_text(path))
    except (SyntaxError, ValueError):
        return []
    classes = [
        each for each in module.body if isinstance(each, ast.ClassDef) and re.search("^Test|Tests?(Case)?$", each.name)
    ]
    members = [
        *module.body,
        *(member for each in classes if not re.search("Base|Mixin", each.name) for member in each.body),
    ]
    functions = [each for each in members if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)]
    tests = [each.name for each in functions if "fixture" not in " ".join(map(ast.unparse, each.decorator_list))]
    reported = " ".join(case.name for case in new.cases)
    fresh = (name for name in tests if name.startswith("test_") and not is_written(name, lab.versions.old_test_text))
    return [f"{path}::{name}" for name in fresh if name not in reported]


def _is_changed(name: str, old: bytes, new: bytes) -> bool:
    """Whether the change adds a test, or edits its body."""
    if not is_written(name, new):
        return False
    before, after = (" ".join(written_lines(name, text, with_decorators=False)).split() for text in (old, new))
    return before != after
