"""Jest, Vitest, Mocha and node:test: load `node_hooks/` into them, and read the reports that it leaves."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import node_modules
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, Status, cause_of, message_of
from relay_cli.text import plain

ecosystem = "node"

_NO_TESTS = r"(?m)^(# |ℹ )tests 0$|No test files found|No tests found|^error: 0 test files matching"


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    hooks = run.reports / "node_modules" / "relay"  # Node's coverage counts every file outside such a folder
    shutil.copytree(Path(__file__).with_name("node_hooks"), hooks)
    reporter = json.dumps(str(hooks / "preload.cjs"), ensure_ascii=False)
    options = f"{run.env.get('NODE_OPTIONS', '')} --require {reporter}".strip()
    env = {**run.env, "NODE_OPTIONS": options, "RELAY_NODE_REPORTS": str(run.reports)}
    chosen, root = run.selection, run.checkout.resolve()
    only, left_out = ([str(root / path) for path in paths] for paths in (chosen.only or (), chosen.left_out))
    wanted = {"only": only, "leftOut": left_out, "mayStop": chosen.may_stop, "pastLoadErrors": chosen.past_load_errors}
    (run.reports / "selection").write_text(json.dumps(wanted))
    return replace(run, env=env)


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not (run.reports / "node-folders").exists():
        return RunnerReport()
    cases = _cases(run)
    if cases is None and re.search(_NO_TESTS, output):
        cases = []
    found = node_modules.conclude(run, packages, output, cases)
    return replace(found, adds_chosen_files=(run.reports / "adds-files").exists())


def reports(run: CheckRun, suffix: str) -> list[Path]:
    """The reports of one format, or none if any runner that took part left no report. Bun's are XML."""
    runners = sorted(run.reports.glob("node-*.folder"))
    if not all(runner.with_suffix(".json").exists() or runner.with_suffix(".xml").exists() for runner in runners):
        return []
    return [runner.with_suffix(suffix) for runner in runners if runner.with_suffix(suffix).exists()]


def _cases(run: CheckRun) -> list[Case] | None:
    written = reports(run, ".json")
    try:
        return [_case(run, test) for report in written for test in json.loads(text_of(report))] if written else None
    except (ValueError, KeyError, TypeError):
        return None


def _case(run: CheckRun, test: Mapping[str, Any]) -> Case:
    file = os.path.relpath(test["file"], run.checkout.resolve()) if test.get("file") else ""
    title, failure = test["fullName"].strip(), plain(test["error"])
    status: Status = test["status"] if test["status"] in ("passed", "failed") else "skipped"
    cause = "not loaded" if status == "failed" and not test["fullName"] else cause_of(failure)
    message = _without_stack(failure or test.get("reason") or "")
    return Case(": ".join(filter(None, (file, title))), status, cause, file, title, message)


def _without_stack(failure: str) -> str:
    """Leave out the calls, and the advice with which Jest begins when it cannot parse a file."""
    error = re.sub(r"(?s)\A\s*● Test suite failed to run\s*(Jest encountered.*?Details:)?", "", plain(failure))
    return message_of(re.sub(r"(?m)^ +at .*\n?", "", error))
