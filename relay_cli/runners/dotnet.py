"""`dotnet test`: have it write TRX reports, and read those."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.dotnet import uses_testing_platform
from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, Status, message_of
from relay_cli.runners.sources import Sources

ecosystem = "dotnet"

_STATUSES: dict[str, Status] = {"Passed": "passed", "NotExecuted": "skipped", "Inconclusive": "skipped"}
_OBSTACLES = (
    (
        r"\berror NU1301\b",
        "a package that it needs could not be downloaded",
        "Run `dotnet restore` where its sources can be reached",
    ),
    (
        r"\berror NETSDK1045\b|compatible \.NET SDK was not found|You must install or update \.NET",
        "the version of .NET that it needs is not installed",
        "Install the one that the log names",
    ),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """Microsoft.Testing.Platform writes a report only with an extension, and itself fails when no test ran."""
    classic = [one for one in packages if not uses_testing_platform(text_of(run.checkout / one.folder / "global.json"))]
    if not builds.begin(run, classic):
        return run
    options = shlex.join(["--logger", "trx", "--results-directory", str(run.reports / "dotnet")])
    # A build server that was started elsewhere would work outside the check's sandbox and limits.
    env = {**run.env, "MSBUILDDISABLENODEREUSE": "1", "UseSharedCompilation": "false"}
    return replace(run, command=f"{run.command} {options}", env=env)


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not packages:
        return RunnerReport()
    reports, sources = sorted(run.reports.glob("dotnet/*.trx")), Sources(run.checkout, (".cs", ".fs", ".vb"))
    found = [case for report in reports for case in _cases(report, sources)]
    # A project with several target frameworks runs each test once for each.
    found.sort(key=lambda case: ("skipped", "passed", "failed").index(case.status))
    cases = {case.name: case for case in found}
    return builds.conclude(run, packages, output, list(cases.values()) if reports else None, _OBSTACLES)


def _cases(report: Path, sources: Sources) -> Iterator[Case]:
    from xml.etree import ElementTree

    try:
        root = ElementTree.parse(report)
    except ElementTree.ParseError:
        return
    tests = root.findall(".//{*}UnitTest")
    classes = {
        test.get("id"): method.get("className", "") for test in tests for method in test.findall("{*}TestMethod")
    }
    for result in root.findall("{*}Results/{*}UnitTestResult"):
        owner, title = classes.get(result.get("testId"), "").partition(",")[0], result.get("testName", "")
        name = title if title.startswith(f"{owner}.") else f"{owner}.{title}"  # xUnit gives the whole name
        message = message_of(result.findtext(".//{*}ErrorInfo/{*}Message") or "")
        status = _STATUSES.get(result.get("outcome", ""), "failed")
        yield Case(name, status, file=sources.of_class(owner), message=message)
