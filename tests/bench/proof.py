"""Proving an ordinary fix to a real package, pypa/packaging, against one run of its suite and against mutmut."""

import json
import subprocess
import sys
import tarfile
import time

from tests.bench import Figure
from tests.rig.world import RELAY, SAMPLE, write

PACKAGE = "packaging==24.2"
SOURCE, TESTS = "src/packaging/utils.py", "tests/test_utils.py"
FIXED, FAULTY = '.sub("-", name).lower()', '.sub("-", name)'
TEST = '\n\ndef test_name_is_lowered():\n    assert canonicalize_name("A") == "a"\n'


def figures(world):
    def run(*argv, cwd=world.repo, env=None):
        began = time.monotonic()
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return time.monotonic() - began, done.stdout

    run(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary=packaging", PACKAGE, cwd=world.root)
    run(sys.executable, "-m", "venv", tools := world.root / "tools")
    run(tools / "bin/pip", "install", "pytest==8.3.4", "pretend==1.0.9", "mutmut==3.3.1")
    with tarfile.open(next(world.root.glob("packaging-*.tar.gz"))) as archive:
        files = {m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive if m.isfile()}
    check = f"PYTHONPATH=src {tools}/bin/python -m pytest -q -p no:cacheprovider"
    settings = {".relay.toml": f"checks = [{json.dumps(check)}]\n[worktree]\nsetup = []\n"}
    source, tests = files[SOURCE].decode(), files[TESTS].decode()
    world.land(dict.fromkeys(SAMPLE) | files | settings | {SOURCE: source.replace(FIXED, FAULTY)})
    project = world.new("Lower names", "--workflow", "quick")
    project.commit({SOURCE: source, TESTS: tests + TEST})
    suite = json.loads(run(RELAY, "check", "--json", cwd=project.worktree, env=world.env)[1])["checks"][0]["seconds"]
    first, again = (json.loads(run(RELAY, "prove", "--json", cwd=project.worktree, env=world.env)[1]) for _ in range(2))
    seconds = first["seconds"]
    assert again["observations"] == first["observations"] and "old code" in first["proved"][1], first
    yield Figure("proof, rows 2 and 3, against the suite", seconds["old code"] + seconds["old tests"], 0.5, suite, "s")
    yield Figure(
        "proof, checkout and row 1, against the suite", seconds["checkout"] + seconds["new code"], 0.5, suite, "s"
    )

    write(project.worktree, {"setup.cfg": f"[mutmut]\npaths_to_mutate=src/\ntests_dir={TESTS}\n"})
    mutmut, _ = run(tools / "bin/mutmut", "run", "packaging.utils.x_canonicalize_name*", cwd=project.worktree)
    yield Figure("proof, row 4, against mutmut on that function", seconds["pieces"], 1, mutmut, "s")
