"""Try Relay, with no settings, on repositories that it was not built against.

python -m tests.unseen LIST reads a line for each clone: its folder, then a command to compare. It prints a JSON line for
each, with the checks that Relay found (to be read beside the clone's CI), the proof of the last fix that came with a test,
the proof of that fix without its test, and the comparison. It exits 1 if a fix is vouched for without its test.
The clones' checkouts are moved, so use spare ones, and a throwaway RELAY_HOME.
"""

import json
import subprocess
import sys
from pathlib import Path

from relay_cli.proof.roles import Roles
from tests.replay import git, prove
from tests.rig.world import RELAY


def relay(clone, *args):
    done = subprocess.run([RELAY, *args], cwd=clone, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else {"error": done.stderr[-2000:]}


def checks(clone):
    made = relay(clone, "new", "Try the checks", "--no-launch", "--yes", "--json")
    return made if "error" in made else relay(clone, "check", made["slug"], "--yes", "--json")


def last_fix(clone):
    """Return the newest commit that says that it fixes something and changes both source and tests, with those tests."""
    roles = Roles()
    fixes = ("--no-merges", "--min-parents=1", "-i", "-E", "--grep=(^|[^a-z])fix")
    for commit in git(clone, "rev-list", *fixes, "HEAD").split():
        paths = git(clone, "diff", "--name-only", f"{commit}^", commit).splitlines()
        tests = [path for path in paths if roles.of(path) == "test"]
        if tests and "source" in map(roles.of, paths):
            return commit, tests
    return None, []


def attempt(clone, command):
    found, start = {"clone": clone, "checks": checks(clone)}, git(clone, "rev-parse", "HEAD")
    commit, tests = last_fix(clone)
    if not commit:
        return found
    try:
        git(clone, "checkout", "--quiet", "--detach", commit)
        found |= {"fix": git(clone, "log", "-1", "--format=%h %s"), "proof": prove(clone, f"{commit}^")}
        found["comparison"] = relay(clone, "compare", "--base", f"{commit}^", "--yes", "--json", "--", command)
        git(clone, "restore", f"--source={commit}^", "--staged", "--worktree", "--", *tests)
        git(clone, "commit", "--quiet", "--no-verify", "--message=Take back the tests")
        return found | {"without_tests": prove(clone, f"{commit}^")}
    finally:
        git(clone, "checkout", "--quiet", "--detach", start)


def main(listed):
    is_false_pass = False
    for line in filter(str.strip, Path(listed).read_text().splitlines()):
        found = attempt(*line.split(maxsplit=1))
        bare = found.get("without_tests", {})
        is_false_pass |= bool(bare.get("holds")) and any(each["state"] != "inert" for each in bare["lines"])
        print(json.dumps(found), flush=True)
    sys.exit(is_false_pass)


if __name__ == "__main__":
    main(sys.argv[1])
