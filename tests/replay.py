"""Prove each of a clone's last commits that change source against its parent, and plant a fault in some.

python -m tests.replay CLONE [COUNT] prints a JSON line for each proof. The clone's checkout is moved, so use a spare one.
A plant is a fault that every test passes, on a line that the commit changed: a new branch, or a condition that lets one more
case through. `pointed_at` says whether a doubt names it, or it is among the lines to read.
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

SHARE_PLANTED = 0.5
# For each language, a condition that is false in every test, and a branch under it
NEVER = {
    ".py": ("__debug__ is None", "if {1}:\n{0}    raise SystemExit(3)\n"),
    **dict.fromkeys((".js", ".ts"), ("Date.now() === 7", "if ({1}) {{\n{0}  throw new Error();\n{0}}}\n")),
    ".go": ("len([]int{}) == 7", 'if {1} {{\n{0}\tpanic("")\n{0}}}\n'),
    ".rs": ("line!() == 0", "if {1} {{\n{0}    panic!();\n{0}}}\n"),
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


def with_fault(suffix, line, widens):
    never, branch = NEVER[suffix]
    if widens and (head := re.match(r"\s+if (?!let |.*[;{].)" + (r"\(" if suffix in (".js", ".ts") else ""), line)):
        return "condition", f"{head[0]}{never} {'or' if suffix == '.py' else '||'} {line[head.end() :]}"
    if indent := re.match(r"(\s+)(return|if|raise|throw|var|const|let|[\w.]+ :?=) ", line):
        return "branch", indent[1] + branch.format(indent[1], never) + line
    return None


def plant(clone, proof, widens):
    """Commit a fault on a line that tests run, and return its kind and place."""
    found = []
    for line in (each for each in proof.get("lines", ()) if each["state"] in ("guarded", "run")):
        path = Path(clone, line["path"])
        lines = path.read_text().splitlines(keepends=True)
        if path.suffix in NEVER and (fault := with_fault(path.suffix, lines[line["line"] - 1], widens)):
            lines[line["line"] - 1] = fault[1]
            found.append((fault[0], line["path"], line["line"], "".join(lines)))
    if not found:
        return None
    kind, path, number, text = max(found, key=lambda each: each[0] == "condition")
    Path(clone, path).write_text(text)
    git(clone, "commit", "--quiet", "--no-verify", "--all", "--message=Plant a fault")
    return kind, path, number


def pointed_at(proof, kind, path, number):
    planted = {number} if kind == "condition" else {number, number + 1}
    named = {first for doubt in proof.get("doubts", ()) if doubt["path"] == path for first, _ in doubt["lines"]}
    places = (each for each in proof.get("to_read", ()) if each["path"] == path)
    to_read = {line for each in places for line in range(each["first"], each["last"] + 1)}
    return "doubt" if planted & named else "to read" if planted & to_read else None


def replay(clone, count):
    start, roles, done, plants = git(clone, "rev-parse", "HEAD"), Roles(), 0, 0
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
            if plants < SHARE_PLANTED * count and (place := plant(clone, proof, widens=plants % 2 == 0)):
                proof, plants = prove(clone, f"{commit}^"), plants + 1
                found = {"planted": place, "pointed_at": pointed_at(proof, *place)}
                print(json.dumps(about | found | proof), flush=True)
            if (done := done + 1) == count:
                break
    finally:
        git(clone, "checkout", "--quiet", "--detach", start)


if __name__ == "__main__":
    replay(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10)
