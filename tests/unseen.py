"""Try Relay, with no settings, on repositories that it was not built against.

python -m tests.unseen LIST reads a line for each clone: its folder, then a command to compare. It prints a JSON line for
each, with the checks that Relay found (to be read beside the clone's CI), the proof of the last fix that came with a test,
the proof of that fix with its test made empty, and the comparison. It exits 1 if a fix is vouched for by an empty test.
The clones' checkouts are moved, so use spare ones, and a throwaway RELAY_HOME.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from relay_cli.languages import syntax
from relay_cli.languages.protocol import field_text, text_of
from relay_cli.proof import hunks
from relay_cli.proof.mutants import Mutant, applied
from relay_cli.proof.roles import Roles
from tests.replay import git, prove
from tests.rig.world import RELAY


def relay(clone, *args):
    done = subprocess.run([RELAY, *args], cwd=clone, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else {"error": done.stderr[-2000:]}


def checks(clone):
    made = relay(clone, "new", f"Try the checks at {time.time():.0f}", "--no-launch", "--yes", "--json")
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


def is_test(function):
    call = function.parent.parent
    is_callback = call is not None and re.match(r"(it|test|t\.test)\b", field_text(call, "function"))
    is_marked = text_of(function.prev_named_sibling) == "#[test]"
    return is_callback or is_marked or re.match("[Tt]est", field_text(function, "name"))


def emptied(path, old, new):
    """Return a file in which each changed test returns at once. None if no test's own lines changed."""
    source, before = syntax.Source(path, new), old.splitlines(keepends=True)
    found = hunks.of_files(before, source.lines)
    changed, edits, waiting = {row for hunk in found for row in hunk.new}, [], [source.root] if source.language else []
    for node in waiting:
        if node.type not in source.language.kinds.functions or not is_test(node):
            waiting += node.named_children
        elif changed.intersection(syntax.lines_of(node.parent if "decorated" in node.parent.type else node)):
            body = node.child_by_field_name("body")
            edit = source.language.empty(node, body, body.named_children)
            ending = " return t.end(); " if b"tape" in new else edit.replacements[0]
            edits.append(Mutant(path, edit.start, edit.end, ending.encode()))
    return applied(new, edits) if edits else None


def empty_tests(clone, commit, tests):
    """Where a test cannot be emptied, as when the fix adds a row to a table, its file is taken back."""
    for path in tests:
        shown = (["git", "show", f"{side}:{path}"] for side in (f"{commit}^", commit))
        if text := emptied(path, *(subprocess.run(argv, cwd=clone, capture_output=True).stdout for argv in shown)):
            Path(clone, path).write_bytes(text)
        else:
            git(clone, "restore", f"--source={commit}^", "--staged", "--worktree", "--", path)
    git(clone, "commit", "--quiet", "--all", "--no-verify", "--message=Empty the tests")


def attempt(clone, command):
    found, start = {"clone": clone, "checks": checks(clone)}, git(clone, "rev-parse", "HEAD")
    commit, tests = last_fix(clone)
    if not commit:
        return found
    try:
        git(clone, "checkout", "--quiet", "--detach", commit)
        found |= {"fix": git(clone, "log", "-1", "--format=%h %s"), "proof": prove(clone, f"{commit}^")}
        found["comparison"] = relay(clone, "compare", "--base", f"{commit}^", "--yes", "--json", "--", command)
        empty_tests(clone, commit, tests)
        return found | {"with_empty_tests": prove(clone, f"{commit}^")}
    finally:
        git(clone, "checkout", "--quiet", "--detach", start)


def needs_a_test(proof):
    """Whether the change does something, and no test that was left alone fails on the old code."""
    is_noticed = any(fact["fact"] == "old code" and fact["failed"] for fact in proof["observations"])
    return not is_noticed and any(each["state"] != "inert" for each in proof["lines"])


def main(listed):
    is_false_pass = False
    for line in filter(str.strip, Path(listed).read_text().splitlines()):
        found = attempt(*line.split(maxsplit=1))
        bare = found.get("with_empty_tests", {})
        is_false_pass |= bool(bare.get("holds")) and needs_a_test(bare)
        print(json.dumps(found), flush=True)
    sys.exit(is_false_pass)


if __name__ == "__main__":
    main(sys.argv[1])
