"""Relay's own time in a whole headless delivery, against the bare agent program making the same edits."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tests.bench import Figure, typical
from tests.rig import author
from tests.rig.model import Shell

ROUNDS = 7


def figures(world):
    rounds = [one_round(world, f"round-{number}") for number in range(ROUNDS + 1)]
    own, bare, whole = typical(rounds[1:])  # the first round generates the skills
    print(f"That delivery took {whole:.1f} s, with the agent, the checks and git", file=sys.stderr)
    yield Figure("a whole delivery: Relay's own time / bare claude", own * 1000, 1, bare * 1000)


def one_round(world, name):
    """Returns Relay's own seconds, the bare agent's, and the whole delivery's."""
    edits = []

    def work(brief):
        edits.append(author.work(brief))
        return edits[-1]

    def same_edits(first):
        for edit in filter(None, edits):
            assert "FINE" in (yield Shell(f"{edit} && echo FINE")).last

    world.model.play(author.headless(work))
    began = time.perf_counter()
    own = own_seconds(world.spawn(author.TASK, "--name", name, "--headless"))
    whole = time.perf_counter() - began

    world.git("worktree", "add", "--detach", folder := world.root / name)
    world.model.play(same_edits)
    began = time.perf_counter()
    argv = ["claude", "-p", "--allowedTools", "Bash"]
    subprocess.run(argv, input=author.TASK.encode(), cwd=folder, env=world.env, capture_output=True, check=True)
    bare = time.perf_counter() - began
    assert (folder / "client.py").read_text() == author.CODE
    return own, bare, whole


def own_seconds(process):
    """Sample the command until it ends. Time is Relay's own while it has no child, or the agent is in its hook."""
    relay, own, last = psutil.Process(process.pid), 0.0, time.perf_counter()
    while process.poll() is None:
        time.sleep(0.002)
        is_own = False
        with suppress(psutil.Error):  # a child has just ended
            commands = [child.cmdline() for child in relay.children(recursive=True)]
            is_own = not commands or any("hook" in words[:5] for words in commands)
        own += is_own * (time.perf_counter() - last)
        last = time.perf_counter()
    assert process.returncode == 0, process.stdout.read()
    return own
