"""Listing many projects."""

import json
import shutil
import subprocess
import sys

from tests.bench import Figure, cpu_ms
from tests.rig.world import RELAY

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


def home_with(world, model, count):
    home, manifest = world.root / f"home-{count}", json.loads((model.dir / "manifest.json").read_text())
    for number in range(count):
        folder = home / "projects" / "active" / f"project-{number}"
        folder.mkdir(parents=True)
        (folder / "manifest.json").write_text(json.dumps(manifest | {"slug": folder.name}, indent=2))
        shutil.copy(model.dir / "state.json", folder)
    return home
