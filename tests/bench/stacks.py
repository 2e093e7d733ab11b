"""Syncing ten published layers onto a base that has moved, on a plain remote."""

import subprocess
import sys
import time
from pathlib import Path

from tests.bench import Figure
from tests.bench.projects import LIBRARIES
from tests.rig.stacker import STACK, Stacker
from tests.rig.world import RELAY, write

MACHETE = Path(sys.executable).with_name("git-machete")
ROUNDS = 3


def figures(world):
    world.git("remote", "set-url", "origin", world.origin.path)
    world.land({".relay.toml": 'checks = ["true"]\n'})
    layers = Stacker(world, [f"layer-{number}" for number in range(10)]).layers
    bare, machete = (copy(world, name, layers) for name in ("bare", "machete"))
    branches = ["main", *(f"machete-{layer.slug}" for layer in layers)]
    write(machete, {".git/machete": "".join(f"{' ' * depth}{name}\n" for depth, name in enumerate(branches))})

    def seconds(cwd, *argv):
        began = time.perf_counter()
        subprocess.run(argv, env=world.env, cwd=cwd, check=True, capture_output=True)
        return time.perf_counter() - began

    def by_hand():
        names = [f"bare-{layer.slug}" for layer in layers]
        starts = world.git("rev-parse", "origin/main", *names, cwd=bare).split()
        total = seconds(bare, "git", "fetch")
        for name, onto, start in zip(names, ["origin/main", *names], starts, strict=False):
            total += seconds(bare, "git", "rebase", "--onto", onto, start, name)
            total += seconds(bare, "git", "push", "--force-with-lease", "origin", name)
        return total + seconds(bare, sys.executable, "-c", LIBRARIES)

    samples = []
    for number in range(ROUNDS):
        main = world.origin.commit("main", {"newer": str(number)})
        relay = seconds(world.repo, RELAY, "stack", "sync", STACK, "--rebase")
        theirs = seconds(machete, MACHETE, "traverse", "--fetch", "--yes", "--start-from=first-root")
        samples.append((relay, by_hand(), theirs))
        for top in (layers[-1].branch, f"bare-{layers[-1].slug}", branches[-1]):
            assert world.origin.git("rev-parse", f"{top}~10") == main, top
    relay, plain, theirs = (min(times) * 1000 for times in zip(*samples, strict=True))
    yield Figure("stack sync, ten layers / bare git and imports", relay, 2, plain)
    yield Figure("stack sync, ten layers / git-machete", relay, 2, theirs)


def copy(world, name, layers):
    """A clone with the same stack, on branches of its own."""
    folder = world.root / name
    world.git("clone", world.origin.path, folder)
    for layer in layers:
        world.git("branch", "--no-track", f"{name}-{layer.slug}", f"origin/{layer.branch}", cwd=folder)
        world.git("push", "--set-upstream", "origin", f"{name}-{layer.slug}", cwd=folder)
    return folder
