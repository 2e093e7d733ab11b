"""Gradle: have it run the tests anew, and read their reports."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds
from relay_cli.runners.protocol import CheckRun, RunnerReport

ecosystem = "gradle"

_OBSTACLES = (
    (
        r"^\s*> (Could not (GET|HEAD) '|No cached version )|^Plugin \[.*\] was not found in any of"
        r"|^\s+at org\.gradle\.wrapper\.Download\.",
        "something that Gradle needs could not be downloaded",
        "Run the tests once where its repositories can be reached",
    ),
    (
        r"No matching toolchains found|Cannot find a Java installation|Unsupported class file major version"
        r"|^ERROR: JAVA_HOME is|invalid (target|source) release",
        "the JDK that it needs is not installed",
        "Install it, and set JAVA_HOME",
    ),
    (r"SDK location not found", "the Android SDK was not found", "Install it, and set ANDROID_HOME"),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    if not builds.begin(run, packages):
        return run
    options = ["--init-script", str(Path(__file__).with_name("rerun_tests.gradle"))]
    if not run.selection.may_stop:
        options.append("--continue")
    return replace(run, command=f"{run.command} {shlex.join(options)}")


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not packages:
        return RunnerReport()
    cases = builds.jvm_cases(run, packages, "build", "test-results/**")
    return builds.conclude(run, packages, output, cases, _OBSTACLES)
