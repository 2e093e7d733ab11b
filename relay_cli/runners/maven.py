"""Maven: read the reports of Surefire and Failsafe."""

import shutil
from collections.abc import Sequence

from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds
from relay_cli.runners.protocol import CheckRun, RunnerReport

ecosystem = "maven"

_OBSTACLES = (
    (
        r"^\[(ERROR|FATAL)\] .*(in offline mode|Could not transfer artifact)|^(wget|curl): Failed to fetch",
        "something that Maven needs could not be downloaded",
        "Run the tests once where its repositories can be reached",
    ),
    (
        r"invalid (target|source) release|release version \S+ not supported|JAVA_HOME.* not defined correctly"
        r"|No compiler is provided in this environment",
        "the JDK that it needs is not installed",
        "Install it, and set JAVA_HOME",
    ),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """Maven leaves the copy of a deleted resource in place, and often the class of a deleted source file."""
    for package in builds.begin(run, packages):
        for target in package.outputs:
            for name in ("classes", "test-classes"):
                shutil.rmtree(run.checkout / package.folder / target / name, ignore_errors=True)
    return run


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not packages:
        return RunnerReport()
    cases = builds.jvm_cases(run, packages, "target", "*-reports")
    return builds.conclude(run, packages, output, cases, _OBSTACLES)
