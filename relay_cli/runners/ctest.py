"""CTest: build from nothing, and read what it prints."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace

from relay_cli.ecosystems.cmake import BUILD, ECOSYSTEM
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds
from relay_cli.runners.protocol import Case, Cause, CheckRun, RunnerReport, message_of
from relay_cli.runners.sources import Sources

ecosystem = "cmake"

# A test's line, and what it printed if it failed
_RESULT = re.compile(
    r"^ *\d+/\d+ Test +#\d+: (.+?) \.+ *(?:\*\*\*)?(\w.*?) +[\d.]+ sec$"
    r"((?s:.*?))(?=^ +Start +\d+: |^ *\d+/\d+ Test |^\d+% |\Z)",
    re.MULTILINE,
)
_KEPT = ("_deps", ".gitignore")  # what FetchContent downloaded, and what hides the folder
_OBSTACLES = (
    (r"No CMAKE_\w+_COMPILER could be found", "no compiler is installed", "Install a C and C++ compiler"),
    (r"CMake \S+ or higher is required", "the project needs a newer CMake", "Install that version"),
    (
        r"^  Could NOT find |Could not find a package configuration file provided by(?s:.*)Configuring incomplete",
        "a library that it needs is not installed",
        "Install the one that the log names",
    ),
    (
        r"Failed to clone repository|Each download failed",
        "something that CMake needs could not be downloaded",
        "Run `relay check --prepare` where it can be reached",
    ),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """A build folder keeps options, programs, data and tests that the project no longer has."""
    if not (checked := builds.begin(run, packages)):
        return run
    for path in (path for package in checked for path in (run.checkout / package.folder / BUILD).glob("*")):
        if path.name in _KEPT or path.parent.is_symlink():
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    return replace(run, env={"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1), **run.env})


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not packages:
        return RunnerReport()
    sources = Sources(run.checkout, (*ECOSYSTEM.suffixes, ".cxx", ".sh", ".py"))
    cases = {name: _case(sources, name, result, printed) for name, result, printed in _RESULT.findall(output)}
    found = list(cases.values()) if cases or "No tests were found!!!" in output else None
    return builds.conclude(run, packages, output, found, _OBSTACLES)


def _case(sources: Sources, name: str, result: str, printed: str) -> Case:
    file = _file(sources, name)
    if result == "Passed":
        return Case(name, "passed", file=file, id=name)
    if result in ("Skipped", "Not Run (Disabled)"):
        return Case(name, "skipped", file=file, id=name)
    cause: Cause = "not loaded" if result == "Not Run" else "ran"
    return Case(name, "failed", cause, file, name, message_of(printed.strip() or result))


def _file(sources: Sources, name: str) -> str:
    """A test is named for its program, or as GoogleTest, Catch2 or doctest declares it."""
    if google := re.fullmatch(r"(?:\w+/)?(\w+)\.(\w+)(/.*)?", name):
        declared = rf"\b\w*TEST\w*\(\s*{google[1]}\s*,\s*{google[2]}\s*\)"
        return sources.holding(google[2], declared)
    declared = rf'\b\w*(TEST_CASE|SCENARIO)\w*\([^"]*"{re.escape(name)}"'
    return sources.named(name, f"test_{name}", f"{name}_test") or sources.holding(name, declared)
