"""A later call of `relay compare`, against running its one-second command twice."""

import subprocess
import time

from tests.bench import Figure
from tests.rig.world import RELAY, write

COMMAND = "sleep 1; cat client.py"


def figures(world):
    def seconds(*argv, code=0):
        began = time.monotonic()
        done = subprocess.run(argv, cwd=world.repo, env=world.env, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode == code, done.stderr
        return time.monotonic() - began

    twice = seconds("sh", "-c", COMMAND) + seconds("sh", "-c", COMMAND)
    write(world.repo, {"notes.txt": "Not committed\n"})
    seconds(RELAY, "compare", "--", COMMAND)
    same = min(seconds(RELAY, "compare", "--", COMMAND) for _ in range(3))
    yield Figure("a later compare, against its command twice", same, 1.5, twice, "s")
    write(world.repo, {"client.py": "RETRIES = 2\n"})
    differs = min(seconds(RELAY, "compare", "--", COMMAND, code=1) for _ in range(3))
    yield Figure("the same, where the sides differ", differs, 1.5, twice, "s")
