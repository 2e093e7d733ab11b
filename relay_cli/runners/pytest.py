"""pytest: have it write a JUnit report, and read that."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import junit, python
from relay_cli.runners.places import is_written_since
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport
from relay_cli.runners.python_modules import Modules

ecosystem = "python"

_SETTINGS = ("pyproject.toml", "pytest.toml", "pytest.ini", ".pytest.ini", "setup.cfg", "tox.ini")
_OWN_REPORT = re.compile(r"""addopts[^=]*=(?:[^\n]|\n[ \t"'])*?(?:--junit-?xml[=\s"',]*([^\s"',\]]*)|no:junitxml)""")
_MOST_IGNORED = 500  # a variable's length has a limit


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """All by variables, which reach pytest through a Makefile or a script too.

    The probe writes the report. A command that sets its own PYTHONPATH shuts the probe out, so options ask for one too.
    """
    run = python.instrument(run, packages)
    asking = [f"--junitxml={python.notes(run) / 'pytest.xml'}", "-W", "ignore:record_property is incompatible"]
    report = "" if _own_reports(run, packages) else shlex.join(asking)
    options = (report, run.env.get("PYTEST_ADDOPTS", ""), shlex.join(_selecting(run)))
    env = {**run.env, "PYTEST_ADDOPTS": " ".join(filter(None, options)), "RELAY_PYTEST_REPORT": report}
    return replace(run, env=env)


def _selecting(run: CheckRun) -> list[str]:
    ignored = [f"--ignore={run.checkout / path}" for path in run.selection.left_out if path.endswith(".py")]
    options = ignored if len(ignored) < _MOST_IGNORED else []
    if run.selection.past_load_errors:  # the repository's own -x would stop at a file that cannot load
        options += ["--continue-on-collection-errors", "--maxfail=0"]
    if run.selection.may_stop:
        options.append("-x")
    return options


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not (written := reports(run, packages)):
        return RunnerReport()
    cases: list[Case] | None = None
    for report, noted in written.items():
        if (entries := junit.entries(report)) is not None:
            modules = Modules(run, packages, [noted])
            cases = [*(cases or ()), *(_located(entry, modules) for entry in entries)]
    return python.conclude(run, packages, output, cases)


def reports(run: CheckRun, packages: Sequence[Package]) -> dict[Path, Path]:
    """The reports that this run wrote, each with the probe's note of the folder in which it was written."""
    notes = python.notes(run)
    own = (report for report in _own_reports(run, packages) if is_written_since(report, notes / "watched"))
    written = list(notes.glob("*.xml")) or list(own)
    return {report: notes / f"{report.stem}.folder" for report in written}


def _own_reports(run: CheckRun, packages: Sequence[Package]) -> list[Path]:
    """The reports that pytest's settings name, which Relay's would replace. Where they turn reports off, a folder."""
    settings = (run.checkout / package.folder / name for package in packages for name in _SETTINGS)
    return [path.parent / (named[1] or "") for path in settings if (named := _OWN_REPORT.search(text_of(path)))]


def _located(entry: junit.ReportedTest, modules: Modules) -> Case:
    """A report has the node id with dots for its slashes. An entry for a whole file has that as its title."""
    if not (module := modules.find(entry.classname or entry.title)):
        return entry.case
    names = [*module.inside, entry.title] if entry.classname else module.inside
    return replace(entry.case, file=module.file, id="::".join([module.path, *names]))
