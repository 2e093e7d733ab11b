"""Prove each of a clone's last commits that change source against its parent, and plant a fault in some.

python -m tests.replay CLONE [COUNT] prints a JSON line for each proof. The clone's checkout is moved, so use a spare one.
A plant is a branch that no test takes, put in a function that the commit changed. `pointed_at` says whether a doubt names it.
"""

import json
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

from relay_cli.proof.roles import Roles
from tests.rig.world import RELAY

PLANT_EVERY = 3
PLANTS = {
    ".py": "{0}if __debug__ is None:\n{0}    raise SystemExit(3)\n",
    ".js": "{0}if (Date.now() === 7) {{\n{0}  throw new Error();\n{0}}}\n",
    ".ts": "{0}if (Date.now() === 7) {{\n{0}  throw new Error();\n{0}}}\n",
    ".go": '{0}if len([]int{{}}) == 7 {{\n{0}\tpanic("")\n{0}}}\n',
    ".rs": "{0}if line!() == 0 {{\n{0}    panic!();\n{0}}}\n",
}


def git(clone, *args):
    return subprocess.run(["git", *args], cwd=clone, capture_output=True, text=True, check=True).stdout.strip()


def prove(clone, base):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.monotonic(), cpu()
    done = subprocess.run(
        [RELAY, "prove", "--base", base, "--yes", "--json"], cwd=clone, capture_output=True, text=True
    )
    result = json.loads(done.stdout) if done.stdout else {"error": done.stderr[-2000:]}
    return {"total": round(time.monotonic() - began, 1), "cpu": round(cpu() - used, 1)} | result


def plant(clone, proof):
    """Commit a fault in front of a guarded statement, and return where it is."""
    for line in (each for each in proof.get("lines", ()) if each["state"] == "guarded"):
        path = Path(clone, line["path"])
        lines = path.read_text().splitlines(keepends=True)
        if path.suffix in PLANTS and (indent := re.match(r"(\s+)(return|if) ", lines[line["line"] - 1])):
            lines.insert(line["line"] - 1, PLANTS[path.suffix].format(indent[1]))
            path.write_text("".join(lines))
            git(clone, "commit", "--quiet", "--no-verify", "--all", "--message=Plant a fault")
            return line["path"], line["line"]
    return None


def replay(clone, count):
    start, roles, done = git(clone, "rev-parse", "HEAD"), Roles(), 0
    try:
        for commit in git(clone, "rev-list", "--first-parent", "--min-parents=1", start).split():
            if not any(
                roles.of(path) == "source"
                for path in git(clone, "diff", "--name-only", f"{commit}^", commit).split("\n")
            ):
                continue
            git(clone, "checkout", "--quiet", "--detach", commit)
            about, proof = {"commit": git(clone, "log", "-1", "--format=%h %s")}, prove(clone, f"{commit}^")
            print(json.dumps(about | proof), flush=True)
            if done % PLANT_EVERY == 0 and (place := plant(clone, proof)):
                proof = prove(clone, f"{commit}^")
                named = [(doubt["path"], first) for doubt in proof.get("doubts", ()) for first, _ in doubt["lines"]]
                is_found = any(path == place[0] and 0 <= first - place[1] <= 1 for path, first in named)
                print(json.dumps(about | {"planted": place, "pointed_at": is_found} | proof), flush=True)
            if (done := done + 1) == count:
                break
    finally:
        git(clone, "checkout", "--quiet", "--detach", start)


if __name__ == "__main__":
    replay(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10)
