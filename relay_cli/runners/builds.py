"""What is common to the tools that build a package before they test it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli import ecosystems
from relay_cli.ecosystems.jvm import SUFFIXES
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import junit
from relay_cli.runners.places import from_root, is_written_since
from relay_cli.runners.protocol import Case, CheckRun, Obstacles, RunnerReport, message_of, obstacle_in
from relay_cli.runners.sources import Sources

_BUILD_FAILED = r"Compilation (failed|failure|error)|: \*\*\* \[|ninja: build stopped|: error CS"
_COMPILER_ERRORS = (
    r"^(/[^:\n]+):\d+:(?:\d+:)? (?:fatal )?error: (.*)",  # javac, GCC and Clang
    r"^\[ERROR\] (/[^:\n]+):\[\d+,\d+\] (.*)",  # Maven
    r"^(?:e:|\[ERROR\]) (?:file://)?(/[^:\n]+\.kt):[ (]*\d+\S*(?: \d+\S*)? (.*)",  # Kotlin
    r"^\s*(/[^:\n]+)\(\d+,\d+\): error (.*?)(?: \[/.*)?$",  # C#
)


def begin(run: CheckRun, packages: Sequence[Package]) -> list[Package]:
    """Note the run's start, and return the packages whose own check it is. Another command may have other aims."""
    (run.reports / "began").touch()
    own = [one for one in packages if any(f" && {run.command}".endswith((f" && {c}", f"; {c}")) for c in one.checks)]
    for package in own:
        (run.reports / f"own-{package.ecosystem}").touch()
    return own


def fresh(run: CheckRun, reports: Iterable[Path]) -> list[Path]:
    """The reports that were written after `begin`."""
    return sorted(report for report in set(reports) if is_written_since(report, run.reports / "began"))


def _is_own(run: CheckRun, packages: Sequence[Package]) -> bool:
    return any((run.reports / f"own-{package.ecosystem}").exists() for package in packages)


def jvm_cases(run: CheckRun, packages: Sequence[Package], build_folder: str, pattern: str) -> list[Case] | None:
    """The tests in this run's JUnit reports, which `pattern` finds in the build folder of each module."""
    folders = (run.checkout / package.folder / made for package in packages for made in package.outputs)
    reports = fresh(run, (report for folder in folders for report in folder.glob(f"{pattern}/TEST-*.xml")))
    if not reports and _is_own(run, packages):  # a build may choose other folders
        reports = fresh(run, (path for one in packages for path in (run.checkout / one.folder).rglob("TEST-*.xml")))
    sources, cases = Sources(run.checkout, (*SUFFIXES, ".groovy")), []
    for report in reports:
        if (entries := junit.entries(report)) is None:
            return None
        module = f"/{report.relative_to(run.checkout)}".rpartition(f"/{build_folder}/")[0]
        folder = f"{module}/".lstrip("/")
        for entry in entries:
            # A class with a display name is still itself in the report's file name.
            file = sources.of_class(entry.classname, folder) or sources.of_class(report.stem[len("TEST-") :], folder)
            name = entry.case.name.removesuffix("()")
            cases.append(replace(entry.case, name=f"{module[1:]}: {name}" if module else name, file=file))
    return cases if reports else None


def conclude(
    run: CheckRun, packages: Sequence[Package], output: str, cases: Sequence[Case] | None, obstacles: Obstacles
) -> RunnerReport:
    """Add what did not compile, and what kept the tests from running. A package's own check must name a test."""
    if unbuilt := _unbuilt(run, packages, output):
        return RunnerReport([*(cases or ()), *unbuilt])
    has_failure = any(case.status == "failed" for case in cases or ())
    is_own = _is_own(run, packages)
    obstacle = None if has_failure else obstacle_in(output, obstacles)
    return RunnerReport([] if cases is None and is_own else cases, obstacle, is_local=is_own and bool(cases))


def _unbuilt(run: CheckRun, packages: Sequence[Package], output: str) -> list[Case]:
    """A case for each file in which the compiler found an error, if the build failed for it."""
    if not (packages and re.search(_BUILD_FAILED, output)):
        return []
    cases: dict[str, Case] = {}
    for path, error in (found for pattern in _COMPILER_ERRORS for found in re.findall(pattern, output, re.M)):
        if path.endswith(ecosystems.of(packages[0]).suffixes) and (file := from_root(run.checkout, Path(path))):
            cases.setdefault(file, Case(file, "failed", "not loaded", file, message=message_of(error)))
    return list(cases.values())
