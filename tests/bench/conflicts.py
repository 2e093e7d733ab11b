"""Finding the conflicts among 20 projects."""

import shlex
from itertools import combinations

from tests.bench import Figure, cpu_ms
from tests.rig.world import RELAY

PROJECTS, SHARED_FILES = 20, 4


def figures(world):
    lines = [f"line {number}\n" for number in range(10 * PROJECTS)]
    world.land({f"shared-{number}.txt": "".join(lines) for number in range(SHARED_FILES)})
    tips = []
    for number in range(PROJECTS):
        edited = [*lines[: 10 * number], "edited\n", *lines[10 * number + 1 :]]
        files = {f"shared-{number % SHARED_FILES}.txt": "".join(edited), f"own-{number}.txt": "own\n"}
        tips.append(world.new(f"Task {number}").commit(files))
    pairs = [pair for first in range(SHARED_FILES) for pair in combinations(tips[first::SHARED_FILES], 2)]
    bare = "; ".join(shlex.join(["git", "merge-tree", "--write-tree", *pair]) for pair in pairs)
    nothing_to_merge = ["env", f"RELAY_HOME={world.root / 'empty'}", RELAY, "conflicts"]
    commands = [RELAY, "conflicts"], nothing_to_merge, ["sh", "-ec", bare]
    whole, start_up, merges = cpu_ms(*commands, env=world.env, cwd=world.repo, rounds=7)
    yield Figure(f"conflicts less start-up, 20 projects / {len(pairs)} merge-trees", whole - start_up, 1.5, merges)
