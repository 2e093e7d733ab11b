"""A release's stored files, kept as one JSON file a version: `~/.relay`, a flow's run, and the repository's history."""

import json
import subprocess
from pathlib import Path

from tests.promises.sample import READINGS
from tests.rig.world import write

FOLDER = Path(__file__).with_name("stored")
_MADE_AGAIN = ("agents/", "run/bin/", "run/locks/", "run/ui.")


def keep(world, printed, version):
    roots = (world.relay_home, world.repo / ".relay")
    paths = [world.repo / "flow.py", *(path for root in roots for path in sorted(root.rglob("*")) if path.is_file())]
    files = {
        str(path.relative_to(world.root)): path.read_text()
        for path in paths
        if not (path.name.endswith("lock") or any(f"/.relay/{start}" in str(path) for start in _MADE_AGAIN))
    }
    history = world.git("fast-export", "--glob=refs/heads", "--glob=refs/relay/archive") + "\n"
    kept = {"files": files, "history": history, "readings": {command: printed[command] for command in READINGS}}
    text = json.dumps(kept, indent=1, ensure_ascii=False).replace(str(world.root), "@ROOT@")
    write(FOLDER, {f"{version}.json": text.replace(world.github.url, "@GITHUB@") + "\n"})


def lay_out(world, path):
    """Put a release's files in a world. Returns what its commands printed from them."""
    kept = json.loads(path.read_text().replace("@ROOT@", str(world.root)).replace("@GITHUB@", world.github.url))
    write(world.root, kept["files"])
    subprocess.run(
        ["git", "fast-import", "--quiet", "--force"],
        input=kept["history"],
        text=True,
        cwd=world.repo,
        env=world.env,
        check=True,
    )
    world.git("push", "--force", "origin", "main")
    return kept["readings"]
