"""Run a command with every runner's reporting, as a check does."""

import os
import subprocess
import tempfile
from pathlib import Path

from relay_cli import ecosystems, runners
from relay_cli.ecosystems.protocol import Files
from relay_cli.runners.protocol import CheckRun, Selection
from relay_cli.text import plain
from tests.rig.registry import TOOLS

BIN = TOOLS / "node_modules" / ".bin"
ALL_TESTS = Selection()
STREAMS = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


def environment():
    own = {"PATH": f"{BIN}:{os.environ['PATH']}", "GOPROXY": "off", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    inherited = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}  # that is this suite's
    return {**inherited, **own, "PYTHONDONTWRITEBYTECODE": "1"}


def run(root, command, selection=ALL_TESTS, env=None):
    """Run a command in the folder `app` of a checkout, and return its exit code and its tests."""
    paths = [str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()]
    files = Files(paths, lambda path: (root / path).read_text() if path in paths else "")
    packages = [package for ecosystem in ecosystems.ALL for package in ecosystem.packages(files)]
    used = [(runner, [p for p in packages if p.ecosystem == runner.ecosystem]) for runner in runners.ALL]
    with tempfile.TemporaryDirectory() as reports:
        check = CheckRun(f"cd app && {command}", env or environment(), root, Path(reports), [], [], selection)
        for runner, own in used:
            check = runner.instrument(check, own)
        done = subprocess.run(check.command, shell=True, cwd=root, env=check.env, **STREAMS)
        output = plain(b"".join(map(check.show or bytes, done.stdout.splitlines(keepends=True))).decode())
        print(output)
        return done.returncode, [case for runner, own in used for case in runner.read(check, own, output).cases or ()]
