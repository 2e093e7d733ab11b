"""unittest, and Django's runner, which is built on it: read what the probe noted, or else their text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import pytest, python
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, cause_of, message_of
from relay_cli.runners.python_modules import Modules

ecosystem = "python"

# The command ends in Django's own arguments, with no `--` after which an option would be a test's name.
_DJANGO = re.compile(r"""\bmanage\.py test( (?!--( |$))([\w./:=,*$-]|'[^']*'|"[^"]*")*)*$""")
_SUMMARY = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$", re.MULTILINE)
_FAILURE = re.compile(
    r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.]+)\)(.*?)(?=^={70}|^Ran \d)", re.M | re.S
)
_START = re.compile(r"^(\w+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. ", re.MULTILINE)
_END = re.compile(r"""(?:ok|expected failure|skipped (['"])(.*)\1)$""", re.MULTILINE)
_AFTER_TESTS = re.compile(r"^(?:={70}\n(?:FAIL|ERROR|UNEXPECTED)|-{70}\nRan \d)", re.MULTILINE)
_SUBTEST = re.compile(r"^  \w+ \([\w.]+\) .*(?:\n.*?)?? \.\.\. .*", re.MULTILINE)
_STAND_IN = re.compile(r"^unittest\.loader\.(?:_FailedTest|ModuleSkipped)\.")  # for a module, whose name follows
_FIXTURE = re.compile(r"\.(?:setUp|tearDown)(?:Class|Module)$")


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """A command that sets its own PYTHONPATH shuts the probe out, and the text names every test only if asked."""
    run = python.instrument(run, packages)
    if re.search(r" -m unittest( discover( -s \S+)?)?$", run.command):
        verbose = "-v"
    elif _DJANGO.search(run.command):
        verbose = "--verbosity 2"
    else:
        return run
    options = [verbose] if "PYTHONPATH=" in run.command else []
    if run.selection.may_stop:
        options.append("--failfast")
    return replace(run, command=" ".join([run.command, *options]))


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    """Any Python check may have run unittest, but under pytest such text is only what a test printed."""
    if pytest.reports(run, packages):
        return RunnerReport()
    modules = Modules(run, packages, sorted(python.notes(run).glob("*.folder")))
    cases = _noted(run) or _cases(output)
    return python.conclude(run, packages, output, cases and [_located(case, modules) for case in cases])


def _noted(run: CheckRun) -> list[Case]:
    cases = {}
    for note in sorted(python.notes(run).glob("*.unittest")):
        fields = text_of(note).split("\0")
        for test, status, text in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            name = re.sub(r"^(\w+) \(([\w.]+)\)$", r"\2.\1", test)  # as a failure in setUpClass is named
            if status == "failed":
                cases[name] = _failure(name, text)
            elif name not in cases or cases[name].status == "passed":
                cases[name] = Case(name, "skipped" if status == "skipped" else "passed", message=message_of(text))
    return list(cases.values())


def _cases(output: str) -> list[Case] | None:
    """The tests that the text names, and a nameless one for each other that its totals count."""
    if not (summaries := _SUMMARY.findall(output)):
        return None
    failures = (_failure(_name(test, where), trace) for test, where, trace in _FAILURE.findall(output))
    cases = {case.name: case for case in failures}
    for case in _started(output):
        cases.setdefault(case.name, case)
    skipped = sum(int(number) for _, counts in summaries for number in re.findall(r"skipped=(\d+)", counts))
    skipped = max(0, skipped - sum(case.status == "skipped" for case in cases.values()))
    passed = sum(int(ran) for ran, _ in summaries) - len(cases) - skipped
    return [*cases.values(), *[Case("", "skipped")] * skipped, *[Case("", "passed")] * passed]


def _name(test: str, where: str) -> str:
    return where if where.endswith(f".{test}") else f"{where}.{test}"


def _failure(name: str, trace: str) -> Case:
    errors = re.findall(r"(?m)^\w*(?:Error|Exception)\b.*", trace) or [""]
    cause = "not loaded" if "_FailedTest" in name else cause_of(errors[-1])
    # The error is what follows the indented lines of the last traceback.
    error = re.search(r"(?ms)^\S.*?(?=^-{70}$|\Z)", trace.rpartition("(most recent call last):\n")[2])
    return Case(name, "failed", cause, message=message_of(error[0] if error else ""))


def _started(output: str) -> Iterator[Case]:
    """Each test that was begun, as passed or skipped. What a test prints comes between its name and its result."""
    starts = list(_START.finditer(output))
    ends = [start.start() for start in starts[1:]] + [len(output)]
    for start, end in zip(starts, ends, strict=False):
        said = _AFTER_TESTS.split(output[start.end() : end], maxsplit=1)[0]
        results = _END.findall(_SUBTEST.sub("", said))
        quote, reason = results[-1] if results else ("", "")
        yield Case(_name(start[1], start[2]), "skipped" if quote else "passed", message=message_of(reason))


def _located(case: Case, modules: Modules) -> Case:
    dotted = _FIXTURE.sub("", _STAND_IN.sub("", case.name))
    module = modules.find(dotted) if dotted else None
    return replace(case, file=module.file if module else "", id=dotted)
