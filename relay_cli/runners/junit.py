"""Read JUnit XML, which most test runners can write."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from relay_cli.runners.places import from_root
from relay_cli.runners.protocol import Case, cause_of, message_of


class Entry(NamedTuple):
    """One test of a report, with the attributes from which its runner can tell its file and id."""

    case: Case
    classname: str
    title: str
    file: str


def read(reports: Iterable[Path], checkout: Path) -> list[Case] | None:
    """The tests in these files, or None if none of them is a whole report."""
    whole = [found for found in map(entries, reports) if found is not None]
    tests = (entry for found in whole for entry in found)
    return [replace(test.case, file=from_root(checkout, checkout / test.file)) for test in tests] if whole else None


def entries(report: Path) -> list[Entry] | None:
    """The tests in one file, or None if it is not a whole report."""
    from junitparser import JUnitXml, JUnitXmlError  # slow to load, and many checks write no report

    try:
        suites = JUnitXml.fromfile(str(report))
    except (OSError, SyntaxError, JUnitXmlError):  # XML's ParseError is a SyntaxError
        return None
    tests = (test for suite in suites for test in suite)
    # junitparser has no public name for the `file` attribute.
    return [Entry(_case(test), test.classname or "", test.name or "", test._elem.get("file", "")) for test in tests]


def _case(test: Any) -> Case:
    name = ".".join(filter(None, (test.classname, test.name)))
    if test.is_passed and not test.is_skipped:
        return Case(name, "passed")
    result = test.result[0]
    message, trace = result.message or "", result.text or ""
    if test.is_skipped:
        return Case(name, "skipped", message=message_of(message or trace))
    if message == "collection failure":  # pytest's words. It marks the error's own lines with an E
        error = "\n".join(re.findall(r"(?m)^E {1,3}(.*)", trace))
        return Case(name, "failed", "not loaded", message=message_of(error or trace))
    if message.startswith("assert "):  # pytest leaves the type out
        message = f"AssertionError: {message}"
    elif result.type and not message.startswith(result.type):
        message = f"{result.type}: {message or trace}"
    cause = cause_of(message.removeprefix("failed on setup with "))
    return Case(name, "failed", cause, message=message_of(message or trace))
