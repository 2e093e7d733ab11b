"""Syncing ten layers onto a base that has moved, on a plain remote: before they are published, and after."""

import subprocess
import sys
import time
from pathlib import Path

from tests.bench import Figure, typical
from tests.rig.stacker import STACK, Stacker
from tests.rig.world import RELAY, write

MACHETE = Path(sys.executable).with_name("git-machete")
ROUNDS = 15
CHECK = "true"


def figures(world):
    world.git("remote", "set-url", "origin", world.origin.path)
    world.land({".relay.toml": f'checks = ["{CHECK}"]\n'})
    layers = Stacker(world, [f"layer-{number}" for number in range(10)], published=False).layers
    for layer in layers:
        layer.commit({f"{layer.slug}.md": "x"})
    world.relay("stack", "sync", STACK)
    world.git("push", "origin", *(layer.branch for layer in layers))
    machete = copy(world, "machete", layers)
    branches = ["main", *(f"machete-{layer.slug}" for layer in layers)]
    write(machete, {".git/machete": "".join(f"{' ' * depth}{name}\n" for depth, name in enumerate(branches))})

    def seconds(cwd, *argv):
        began = time.perf_counter()
        subprocess.run(argv, env=world.env, cwd=cwd, check=True, capture_output=True)
        return time.perf_counter() - began

    def measure(what, push):
        samples, traverse = [], ["traverse", "--fetch", "--yes", "--start-from=first-root", *["--no-push"] * (not push)]
        for number in range(ROUNDS):
            main = world.origin.commit("main", {what: str(number)})
            relay = seconds(world.repo, RELAY, "stack", "sync", STACK, "--rebase")
            samples.append((relay, seconds(machete, MACHETE, *traverse)))
            tops = {world.repo: layers[-1].branch, machete: branches[-1]}
            for folder, top in tops.items():
                assert world.git("rev-parse", f"{'origin/' * push}{top}~10", cwd=folder) == main, top
        relay, theirs = (each * 1000 for each in typical(samples))
        yield Figure(f"stack sync, ten {what} layers / git-machete", relay, 1, theirs)

    yield from measure("unpublished", push=False)
    for layer in layers:
        layer.relay("phase", "done", "implement")
        layer.advance().relay("pr", "open")
    yield from measure("published", push=True)


def copy(world, name, layers):
    """A clone with the same stack, on branches of its own."""
    folder = world.root / name
    world.git("clone", world.origin.path, folder)
    for layer in layers:
        world.git("branch", "--no-track", f"{name}-{layer.slug}", f"origin/{layer.branch}", cwd=folder)
        world.git("push", "--set-upstream", "origin", f"{name}-{layer.slug}", cwd=folder)
    return folder
