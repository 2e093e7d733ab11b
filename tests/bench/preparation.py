"""Making a repository's second worktree ready, against the package manager's own install from a warm cache."""

import json
import subprocess
import time

from tests.bench import Figure, typical
from tests.rig import toolchains
from tests.rig.registry import TOOLS
from tests.rig.world import RELAY, SAMPLE, write

ROUNDS = 5


def figures(world):
    toolchains.add(world, "uv")
    wheels = [line.partition("==")[0] for line in (TOOLS / "wheels.txt").read_text().split()]
    python = {
        "pyproject.toml": f'[project]\nname = "widgets"\nversion = "1"\ndependencies = {json.dumps(wheels)}\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n',
        "src/widgets/__init__.py": "",
        "tests/test_widgets.py": "def test_import():\n    import widgets\n",
    }
    world.land(dict.fromkeys(SAMPLE) | python | {".gitignore": ".venv\nnode_modules\n"})
    yield readiness(world, "pip", ".venv", "python3 -m venv .venv && .venv/bin/python -m pip install --quiet -e .")

    toolchains.run(world, "uv lock")
    world.land({})
    yield readiness(world, "uv", ".venv", "uv sync --frozen")

    mocha = json.loads((TOOLS / "package.json").read_text())
    mocha = (mocha.get("dependencies", {}) | mocha.get("devDependencies", {}))["mocha"]
    node = {"name": "widgets", "scripts": {"test": "mocha"}, "devDependencies": {"mocha": mocha}}
    write(world.repo, dict.fromkeys([*python, "uv.lock"]) | {"package.json": json.dumps(node)})
    toolchains.run(world, "npm install --package-lock-only")
    world.land({})
    yield readiness(world, "npm", "node_modules", "npm ci")


def readiness(world, manager, installed, install):
    """All of `relay new` is timed, against the install alone in a worktree that is already there."""

    def seconds(*argv, cwd):
        began = time.perf_counter()
        subprocess.run(argv, env=world.env, cwd=cwd, check=True, capture_output=True)
        return time.perf_counter() - began

    rounds = []
    for number in range(ROUNDS + 1):
        name = f"{manager}-{number}"
        relay = seconds(RELAY, "new", name, "--name", name, "--no-launch", "--yes", cwd=world.repo)
        project = world.project(name)
        assert json.loads((project.dir / "manifest.json").read_text())["set_up"], f"{name} was not prepared"
        assert any((project.worktree / installed).iterdir())
        world.git("worktree", "add", "--detach", world.root / name)
        rounds.append((relay, seconds("sh", "-c", install, cwd=world.root / name)))
    relay, alone = typical(rounds[1:])  # the first round fills the cache
    return Figure(f"a second worktree is ready / {manager}'s warm install", relay * 1000, 1.2, alone * 1000)
