"""What pytest and unittest share: the probe in each Python process, and what is made of its notes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.protocol import Package
from relay_cli.ecosystems.python.folder import VENV
from relay_cli.runners import python_imports, python_obstacles
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport


def notes(run: CheckRun) -> Path:
    """The folder that holds the probe, its notes and pytest's reports."""
    return run.reports / "python"


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """Have each Python process load the probe, unless another runner has seen to that."""
    folder = notes(run)
    if folder.exists():
        return run
    folder.mkdir()
    probe = Path(__file__).with_name("python_probe.py").read_bytes()
    # Coverage counts all the code that runs, except what has no file's name.
    (folder / "sitecustomize.py").write_text(f"exec(compile({probe!r}, '<relay>', 'exec'))\n")
    (folder / "watched").write_bytes(os.fsencode("\0".join(top.stem for top in python_imports.watched(run, packages))))
    env = {**run.env, "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), run.env.get("PYTHONPATH"))))}
    env.pop("RELAY_PYTHON_TESTS", None)  # Relay itself may have been started by a test
    for package in packages:
        if package.manager == "uv" and run.command.endswith(package.checks):  # or `uv run` would rewrite uv.lock
            env["UV_NO_SYNC" if (run.checkout / package.folder / VENV).exists() else "UV_FROZEN"] = "1"
    return replace(run, env=env)


def conclude(run: CheckRun, packages: Sequence[Package], output: str, cases: Sequence[Case] | None) -> RunnerReport:
    """Add to a runner's tests where the code came from, and what kept them from running."""
    failures = sum(case.status == "failed" for case in cases or ())
    obstacle = python_obstacles.find(run, packages, output, failures)
    return replace(python_imports.origin(run, packages, notes(run)), cases=cases, obstacle=obstacle)
