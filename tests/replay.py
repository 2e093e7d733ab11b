"""Prove each of a clone's last commits against its parent, and count the doubts.

python -m tests.replay CLONE [COUNT] prints a JSON line for each commit. The clone's checkout is moved, so use a spare one.
"""

import json
import subprocess
import sys
import time

from tests.rig.world import RELAY


def git(clone, *args):
    return subprocess.run(["git", *args], cwd=clone, capture_output=True, text=True, check=True).stdout.strip()


def replay(clone, count):
    start = git(clone, "rev-parse", "HEAD")
    try:
        for commit in git(clone, "rev-list", "--first-parent", f"--max-count={count}", start).split():
            git(clone, "checkout", "--quiet", "--detach", commit)
            began = time.monotonic()
            argv = [RELAY, "prove", "--base", f"{commit}^", "--yes", "--json"]
            done = subprocess.run(argv, cwd=clone, capture_output=True, text=True)
            result = json.loads(done.stdout) if done.stdout else {"error": done.stderr[-2000:]}
            about = {"commit": git(clone, "log", "-1", "--format=%h %s"), "total": round(time.monotonic() - began, 1)}
            print(json.dumps(about | result), flush=True)
    finally:
        git(clone, "checkout", "--quiet", "--detach", start)


if __name__ == "__main__":
    replay(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 20)
