"""Read JUnit XML, which most test runners can write."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from relay_cli.runners.places import from_root
from relay_cli.runners.protocol import Case, cause_of, message_of

_PLACE = ("classname", "name", "file")
_FAILED = {"fail", "failed", "failure", "error", "timeout", "aborted"}
_NOT_RUN = {"notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending", "todo", "notexecuted"}


class ReportedTest(NamedTuple):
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


def entries(report: Path) -> list[ReportedTest] | None:
    """The tests in one file, or None if it is not a whole report."""
    from junitparser import JUnitXml, JUnitXmlError, TestCase  # slow to load, and many checks write no report

    try:
        root = JUnitXml.fromfile(str(report))._elem  # junitparser has no public way to a test outside any suite
    except (OSError, SyntaxError, JUnitXmlError):  # XML's ParseError is a SyntaxError
        return None
    wrap: Callable[[Any], Any] = TestCase.fromelem
    return [
        ReportedTest(_case(wrap(test), test.attrib, suites), *(test.get(key, "") for key in _PLACE))
        for test, suites in _tests(root)
    ]


def _tests(element: Any, suites: tuple[str, ...] = ()) -> Iterator[tuple[Any, tuple[str, ...]]]:
    """Yield each test's element, with the names of the suites around it."""
    for child in element:
        if child.tag == "testcase":
            yield child, suites
        else:
            yield from _tests(child, (*suites, child.get("name", "")))


def _case(test: Any, attributes: Mapping[str, str], suites: tuple[str, ...]) -> Case:
    # node:test gives every test the class "test", so only its suites tell it from another of the same name.
    name = ".".join(filter(None, (*(suites if test.classname == "test" and suites else [test.classname]), test.name)))
    said = {re.sub(r"[\W_]", "", attributes[key].lower()) for key in ("status", "result") if key in attributes}
    if not (results := test.result):  # GoogleTest and CTest may say otherwise in an attribute alone
        return Case(name, "failed" if said & _FAILED else "skipped" if said & _NOT_RUN else "passed")
    result = results[0]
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
