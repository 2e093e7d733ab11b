"""What the SDK adds to the agent's own command."""

import asyncio
import os
import subprocess
import sys
import time
from unittest import mock

from relay_cli.sdk import collect_final_output, create_agent
from tests.bench import Figure, typical


def figures(world):
    def milliseconds(action):
        began = time.perf_counter()
        action()
        return (time.perf_counter() - began) * 1000

    argv = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--tools", ""]
    folder = world.relay_home / "run" / "sdk"  # where the SDK starts it: Claude's own time depends on its folder
    with mock.patch.dict(os.environ, world.env, clear=True):
        rounds = [
            (
                milliseconds(lambda: asyncio.run(collect_final_output(create_agent().run("Hello")))),
                milliseconds(lambda: subprocess.run(argv, input=b"Hello", cwd=folder, capture_output=True, check=True)),
            )
            for _ in range(41)
        ]
    sdk, bare = typical(rounds)
    yield Figure("SDK run without tools / bare claude", sdk, target=1.1, baseline=bare)
    count = "import sys, relay_cli.sdk; print(sum(name.split('.')[0] == 'mcp' for name in sys.modules))"
    yield Figure(
        "mcp modules that importing the SDK loads",
        int(subprocess.check_output([sys.executable, "-c", count])),
        0,
        unit="",
    )
