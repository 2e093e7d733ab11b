"""`bun test`: have it write a JUnit report, and read that. `node.py` tells where its code came from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import junit, node
from relay_cli.runners.places import from_root, is_written_since
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport
from relay_cli.runners.wrappers import wrap_program

ecosystem = "node"

# Bun ignores NODE_OPTIONS.
_WRAPPER = r"""
echo "$PWD" >> "$reports/node-folders"
if [ "$1" = test ] && [ -n "$RELAY_NODE_REPORTS" ]; then
    unset RELAY_NODE_REPORTS
    for word; do shift; [ "$word" = --watch ] || set -- "$@" "$word"; done
    printf %s "$PWD" > "$reports/node-$$.folder"
    own=$(sed -n "s/^ *junit *= *[\"']\([^\"']*\).*/\1/p" bunfig.toml 2>/dev/null)
    last=
    for word; do
        case $last=$word in --reporter-outfile=*) own=$word ;; *=--reporter-outfile=*) own=${word#*=} ;; esac
        last=$word
    done
    case $own in
        "") shift; set -- test --reporter=junit --reporter-outfile="$reports/node-$$.xml" "$@" ;;
        *) link_report "$own" "$reports/node-$$.xml" ;;
    esac
fi"""
_OUTSIDE_TESTS = "(unhandled error)"  # the title under which Bun reports a file that it could not load


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    return wrap_program(replace(run, env={**run.env, "RELAY_NODE_REPORTS": str(run.reports)}), "bun", _WRAPPER)


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    cases: list[Case] | None = None
    for report in node.reports(run, ".xml"):
        note = report.with_suffix(".folder")
        if not is_written_since(report, note) or (entries := junit.entries(report)) is None:
            return RunnerReport()
        folder = Path(text_of(note))
        cases = [*(cases or ()), *(_case(run, folder, entry) for entry in entries)]
    return RunnerReport(cases)


def _case(run: CheckRun, folder: Path, entry: junit.ReportedTest) -> Case:
    file = from_root(run.checkout, folder / entry.file)
    if entry.title == _OUTSIDE_TESTS:
        return replace(entry.case, name=file or entry.case.name, file=file, cause="not loaded")
    groups = reversed(entry.classname.split(" > "))  # Bun lists the innermost first
    title = " ".join(filter(None, (*groups, entry.title)))
    return replace(entry.case, name=": ".join(filter(None, (file, title))), file=file, id=title)
