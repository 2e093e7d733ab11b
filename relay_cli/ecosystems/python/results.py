"""Have pytest and unittest report each test, and read what they report."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems import junit
from relay_cli.ecosystems.protocol import Case, CheckRun, Obstacle, Package, Reading, cause_of
from relay_cli.ecosystems.python import imports
from relay_cli.ecosystems.python.recognition import VENV

_UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$", re.MULTILINE)
_UNITTEST_FAILURE = re.compile(
    r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]+)\)(.*?)(?=^={70}|^Ran \d)", re.M | re.S
)
_UNITTEST_START = re.compile(r"^(\w+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. (skipped)?", re.MULTILINE)
_OBSTACLE_SIGNS = (
    "No module named",
    "unrecognized arguments",
    "PluginValidationError",
    "Failed to spawn",
    "not found: ",
)
_MISSING_MODULE = re.compile(r"""^(?:E +|\S*python[\d.]*: |ModuleNotFoundError: ).*?No module named '?([\w.]+)""", re.M)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """All by variables, which reach pytest through a Makefile or a script too."""
    notes = _notes(run)
    notes.mkdir()
    (notes / "sitecustomize.py").write_bytes(Path(__file__).with_name("probe.py").read_bytes())
    (notes / "watched").write_bytes(os.fsencode("\0".join(top.stem for top in imports.watched(run, packages))))
    env = {**run.env, "PYTHONPATH": os.pathsep.join(filter(None, (str(notes), run.env.get("PYTHONPATH"))))}
    if not any(map(_has_own_report, (run.checkout / package.folder for package in packages))):
        report = shlex.quote(f"--junitxml={notes / 'pytest.xml'}")
        env["PYTEST_ADDOPTS"] = f"{report} {env.get('PYTEST_ADDOPTS', '')}".strip()
    chosen = [f"--ignore={run.checkout / path}" for path in run.selection.left_out if path.endswith(".py")]
    chosen = (chosen if len(chosen) < 500 else []) + ["-x"] * run.selection.stops_early  # a variable has a limit
    env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(chosen)}".strip()
    env.pop("PYTEST_CURRENT_TEST", None)
    for package in packages:
        if package.manager == "uv" and run.command.endswith(package.checks):  # or `uv run` would rewrite uv.lock
            env["UV_NO_SYNC" if (run.checkout / package.folder / VENV).exists() else "UV_FROZEN"] = "1"
    if re.search(r" -m unittest( discover( -s \S+)?)?$", run.command):  # which names its tests only if asked
        return replace(run, env=env, command=f"{run.command} -v{' -f' * run.selection.stops_early}")
    return replace(run, env=env)


def read(run: CheckRun, packages: Sequence[Package], output: str) -> Reading:
    cases = junit.read(_notes(run).glob("*.xml"))
    if cases is None:
        cases = _unittest_cases(output)
    failures = sum(case.status == "failed" for case in cases or ())
    obstacle = _obstacle(run, packages, output, failures)
    return replace(imports.origin(run, packages, _notes(run)), cases=cases, obstacle=obstacle)


def _notes(run: CheckRun) -> Path:
    return run.reports / "python"


def _has_own_report(folder: Path) -> bool:
    """Whether pytest's settings name a report, which Relay's would replace, or turn reports off."""
    settings = (folder / name for name in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"))
    named = re.compile(rb"addopts[^=]*=(?:[^\n]|\n[ \t])*?(--junit-?xml|no:junitxml)")
    return any(path.is_file() and named.search(path.read_bytes()) for path in settings)


def _unittest_cases(output: str) -> list[Case] | None:
    """Read unittest's text, which names the failures, and the other tests only with -v."""
    if not (summaries := _UNITTEST_SUMMARY.findall(output)):
        return None

    def name(test: str, where: str) -> str:
        return where if where.endswith(f".{test}") else f"{where}.{test}"

    cases = {}
    for test, where, trace in _UNITTEST_FAILURE.findall(output):
        last = [*re.findall(r"(?m)^\w*(?:Error|Exception)\b.*", trace)][-1:] or [""]
        cases[name(test, where)] = Case(
            name(test, where), "failed", "not loaded" if "_FailedTest" in where else cause_of(last[0])
        )
    for test, where, is_skipped in _UNITTEST_START.findall(output):
        cases.setdefault(name(test, where), Case(name(test, where), "skipped" if is_skipped else "passed"))
    skipped = sum(int(number) for _, counts in summaries for number in re.findall(r"skipped=(\d+)", counts))
    skipped = max(0, skipped - sum(case.status == "skipped" for case in cases.values()))
    passed = sum(int(ran) for ran, _ in summaries) - len(cases) - skipped
    return [*cases.values(), *[Case("", "skipped")] * skipped, *[Case("", "passed")] * passed]


def _obstacle(run: CheckRun, packages: Sequence[Package], output: str, failures: int) -> Obstacle | None:
    """A missing dependency, provided that it explains every failure. The repository's own module is not one."""
    if not any(sign in output for sign in _OBSTACLE_SIGNS):  # far quicker on a long log than the patterns
        return None
    missing = [name for name in _MISSING_MODULE.findall(output) if not _is_own(run, packages, name)]
    if missing and len(missing) >= failures:
        remedy = "Add it to the package's dependencies, or correct the import"
        return Obstacle(f"the module {missing[0]} is not installed", remedy)
    if unknown := re.search(r"^\S*py\.?test\S*: error: unrecognized arguments: (\S+)", output, re.MULTILINE):
        return Obstacle(f"pytest does not know {unknown[1]}", "Add the plugin that has it to the test dependencies")
    plugin = re.search(r"^\S*PluginValidationError: Plugin '([\w.-]+)' for hook", output, re.MULTILINE)
    if plugin and not failures and not _is_own(run, packages, plugin[1]):
        remedy = "Pin versions of the two that work together, or turn the plugin off"
        return Obstacle(f"the plugin {plugin[1]} does not work with this version of pytest", remedy)
    if program := re.search(r"^(?:error: Failed to spawn: `|Command not found: )([^`\s]+)", output, re.MULTILINE):
        return Obstacle(f"{program[1]} is not installed", "Add it to the package's dependencies")
    return None


def _is_own(run: CheckRun, packages: Sequence[Package], module: str) -> bool:
    top, *_ = parts = module.split(".")
    gone = (Path(path) for path in run.changed if not (run.checkout / path).exists())
    if any(parts[-1] in (path.stem, *path.parts) for path in gone):
        return True  # the change deleted or renamed it
    is_installed = any(package.prepare and (run.checkout / package.folder / VENV).exists() for package in packages)
    if not is_installed and (module == top or module.endswith("version")):
        return False  # nothing has installed the package itself, or written its version file
    roots = (run.checkout / package.folder / name for package in packages for name in ("", "src"))
    return any((root / top).is_dir() or (root / f"{top}.py").exists() for root in roots)
