"""What an earlier proof of the same code still shows, when only documents have changed or tests have been added."""

import re
from typing import NamedTuple

from relay_cli.git import changes, trees
from relay_cli.git.run import resolve
from relay_cli.languages.syntax import Source
from relay_cli.proof import judge, undoing
from relay_cli.proof.store import Results
from relay_cli.proof.versions import Versions

_PROSE = re.compile(r"(?i)\.(md|markdown|rst|adoc|txt|png|svg|jpe?g|gif)$|(^|/)[A-Z]+$")
_DEFINED = re.compile(rb"\b(?:def|class) (\w+)")
_ENDING = b"})]; \r\n"  # what closes a file's last test, and its suite


class Earlier(NamedTuple):
    results: Results
    files: list[str]  # the test files that have gained tests since


def what_matters(versions: Versions) -> tuple[list[str], list[str]]:
    """The changed files that results depend on: the code, and the tests. Prose counts only if there is nothing else."""
    paths = [path for path in versions.changed if not _is_prose(versions, path)] or list(versions.changed)
    described = {path: f"{path} {versions.changed[path].new}" for path in paths}
    test_files = set(filter(versions.roles.holds_tests, versions.tests))
    tests = [described.pop(path) for path in paths if path in test_files]
    return list(described.values()), tests


def usable(versions: Versions, results: Results) -> Earlier | None:
    """`results` are of the same code. They hold if they are whole, and no line of a test has gone or changed."""
    if not (results.report and results.report.is_final and results.tree) or results.tree == versions.new:
        return None
    if any(gap.part == "changed tests" for gap in judge.gaps(results.report.observations)):
        return None
    if not resolve(versions.repo, f"{results.tree}^{{tree}}"):  # git has pruned it
        return None
    rows = changes.line_counts(versions.repo, results.tree, versions.new)
    rows = [row for row in rows if not _is_prose(versions, row["path"])]
    if not rows or any(row["removed"] != 0 for row in rows):
        return None
    files = [row["path"] for row in rows]
    return Earlier(results, files) if all(_only_gains_tests(versions, results.tree, path) for path in files) else None


def _only_gains_tests(versions: Versions, tree: str, path: str) -> bool:
    """Whether tests were added in one place. A line inside an old test, or a second of its name, could skip it."""
    old, new = trees.differences(versions.repo, tree, versions.new)[path]
    with trees.reader(versions.repo) as read:
        sources = Source(path, read(old)), Source(path, read(new))
    if old and path.endswith(".py") and not _only_gains_test_functions(*sources):  # the rest runs before any test
        return False
    before, after = (source.text.rstrip(_ENDING) for source in sources)
    shared = next((at for at, (one, other) in enumerate(zip(before, after, strict=False)) if one != other), len(before))
    is_at_end = shared == len(before)
    start = shared if is_at_end else after.rfind(b"\n", 0, shared) + 1
    added = after[start : start + len(after) - len(before)]
    starts_test = re.match(rb"\s*((async )?def test|func Test|(it|test)\()", added)
    may_skip = re.search(rb"(?i)skip|\.only\b|xfail|autouse|pytestmark", added)
    may_hide = {*_DEFINED.findall(added)} & {*_DEFINED.findall(before)}
    is_one_insertion = after.endswith(before[start:]) and bool(is_at_end or starts_test)
    return versions.roles.holds_tests(path) and is_one_insertion and not (may_skip or may_hide)


def _only_gains_test_functions(old: Source, new: Source) -> bool:
    added = [each for each in undoing.only_in(new, old) if re.search(r"(^|\.)test\w*$", each.name)]
    rows = {row for each in added if each.is_function for row in each.lines}
    rest = Source(new.path, b"".join(line for row, line in enumerate(new.lines) if row not in rows))
    is_same_code = rest.meaning == old.meaning and not rest.has_error
    gained = {each.name for each in new.imports.keys() - old.imports.keys()}
    return is_same_code and old.imports.keys() <= new.imports.keys() and gained.isdisjoint(["", *old.meaning.split()])


def _is_prose(versions: Versions, path: str) -> bool:
    return versions.roles.of(path) == "inert" and bool(_PROSE.search(path))
