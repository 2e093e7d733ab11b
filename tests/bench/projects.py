"""Listing many projects, and creating one."""

import json
import shutil
import subprocess
import sys
import time

from tests.bench import Figure, cpu_ms, typical
from tests.rig.world import RELAY

LIBRARIES = "import typer, pydantic, git, platformdirs\nclass Model(pydantic.BaseModel):\n    name: str\n"
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3); print(resource.getrusage(-1)[2])"


def figures(world):
    model = world.new().advance("review")
    homes = {count: home_with(world, model, count) for count in (1, 1000, 10_000)}
    commands = [["env", f"RELAY_HOME={home}", RELAY, "status", "--json"] for home in homes.values()]
    one, thousand, ten_thousand = cpu_ms(*commands, env=world.env, cwd=world.repo, rounds=7)
    yield Figure("status, 1,000 projects / one", thousand, target=2, baseline=one)
    yield Figure("status, time a project at 10,000 / at 1,000", (ten_thousand - one) / 10, 1.5, thousand - one)
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *commands[-1]], env=world.env))
    yield Figure("status, memory at 10,000", peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), 200, unit="MB")
    yield creation(world)


def home_with(world, model, count):
    home, manifest = world.root / f"home-{count}", json.loads((model.dir / "manifest.json").read_text())
    for number in range(count):
        folder = home / "projects" / "active" / f"project-{number}"
        folder.mkdir(parents=True)
        (folder / "manifest.json").write_text(json.dumps(manifest | {"slug": folder.name}, indent=2))
        shutil.copy(model.dir / "state.json", folder)
    return home


def creation(world):
    def seconds(*argv):
        began = time.perf_counter()
        subprocess.run(argv, env=world.env, cwd=world.repo, check=True, capture_output=True)
        return time.perf_counter() - began

    rounds = []
    for number in range(31):
        relay = seconds(RELAY, "new", f"Task {number}", "--no-launch")
        bare = ["git", "worktree", "add", "-b", f"bare-{number}", world.root / f"bare-{number}"]
        rounds.append((relay, seconds(sys.executable, "-c", LIBRARIES) + seconds("git", "fetch") + seconds(*bare)))
    relay, parts = typical(rounds)
    return Figure("relay new / imports, fetch and worktree add", relay * 1000, 1.3, parts * 1000)
