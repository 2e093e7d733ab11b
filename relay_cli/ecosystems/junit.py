"""Read JUnit XML, which most test runners can write."""

from collections.abc import Iterable
from pathlib import Path

from relay_cli.ecosystems.protocol import Case, cause_of


def read(reports: Iterable[Path]) -> list[Case] | None:
    """The tests in these files, or None if none of them is a whole report."""
    cases: list[Case] | None = None
    for report in reports:
        from junitparser import JUnitXml, JUnitXmlError  # slow to load, and many checks write no report

        try:
            suites = JUnitXml.fromfile(str(report))
        except (OSError, SyntaxError, JUnitXmlError):  # XML's ParseError is a SyntaxError
            continue
        cases = cases or []
        for test in (test for suite in suites for test in suite):
            name = ".".join(filter(None, (test.classname, test.name)))
            if test.is_skipped or test.is_passed:
                cases.append(Case(name, "skipped" if test.is_skipped else "passed"))
            elif (message := test.result[0].message or "") == "collection failure":  # pytest's words
                cases.append(Case(name, "failed", "not loaded"))
            else:
                cases.append(Case(name, "failed", cause_of(message.removeprefix("failed on setup with "))))
    return cases
