"""Real git on a bare repository: its hooks, merges and diffs."""

import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

# A push and a fetch of refs/pull/N/head can follow each other with no request between, so a hook moves that ref.
_POST_RECEIVE = """#!/bin/sh
unset GIT_DIR
while read -r old new ref; do
  case $new in *[!0]*) ;; *) continue ;; esac
  while read -r branch number base; do
    [ "$ref" != "refs/heads/$branch" ] || git -C "$base" fetch -q "$PWD" "+$ref:refs/pull/$number/head"
  done < open-pulls
done
"""
_UPDATE = """#!/bin/sh
grep -qxF "$1" protected-refs || exit 0
echo "error: GH006: Protected branch update failed for $1." >&2
exit 1
"""


def git(cwd, *args, check=True):
    """Git's output, untouched by the settings of whoever runs the tests. With `check` off, None for a failure."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@github.invalid"]
    result = subprocess.run(["git", *identity, *map(str, args)], cwd=cwd, env=env, capture_output=True)
    if result.returncode and check:
        raise RuntimeError(f"git {args}: {result.stderr.decode()}")
    return None if result.returncode else result.stdout.decode(errors="replace").removesuffix("\n")


def create(path, default_branch):
    (path / "hooks").mkdir(parents=True)
    git(path, "init", "--bare", "--template=", "--initial-branch", default_branch)
    with open(path / "config", "a") as config:
        config.write("[core]\nhooksPath = hooks\n[receive]\nhideRefs = refs/pull\nautogc = false\n")
        config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n")
    for name, script in {"post-receive": _POST_RECEIVE, "update": _UPDATE}.items():
        (path / "hooks" / name).write_text(script)
        (path / "hooks" / name).chmod(0o755)
    (path / "open-pulls").touch()
    (path / "protected-refs").touch()


def branches(path):
    lines = git(path, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    return dict(line.split(" ") for line in lines.splitlines())


@cache
def merge_base(path, one, other):
    return git(path, "merge-base", one, other, check=False)


@contextmanager
def checkout(path, sha):
    with tempfile.TemporaryDirectory() as folder:
        git(path, "worktree", "add", "--detach", folder, sha)
        try:
            yield folder
        finally:
            git(path, "worktree", "remove", "--force", folder)


def merge(path, base, head, method, message):
    """The commit that the base would move to, or None for a conflict."""
    steps = {
        "merge": [("merge", "--no-ff", "-m", message, head)],
        "squash": [("merge", "--squash", head), ("commit", "--allow-empty", "-m", message)],
        "rebase": [("rebase", "--force-rebase", base, head)],  # GitHub makes new commits even when it need not
    }[method]
    with checkout(path, base) as folder:
        if all(git(folder, *step, check=False) is not None for step in steps):
            return git(folder, "rev-parse", "HEAD")
    return None


@cache
def conflicts(path, base, head):
    return merge_base(path, base, head) != base and merge(path, base, head, "merge", "Trial merge") is None


@cache
def line_at(path, commit, file, number):
    return (git(path, "show", f"{commit}:{file}", check=False) or "").split("\n")[number - 1 : number]


@dataclass
class File:
    path: str
    status: str
    previous: str | None
    patch: str  # empty for a binary file or a plain rename
    hunks: list = field(default_factory=list)  # each maps LEFT and RIGHT to the lines that it shows

    def count(self, sign):
        return sum(line.startswith(sign) for line in self.patch.split("\n"))


@cache
def changes(path, base, head):
    """The files of a pull request's diff, by path."""
    compared = ("diff", "--find-renames", f"{base}...{head}")
    names = iter(git(path, *compared, "--name-status", "-z").split("\0")[:-1])
    patches = iter(re.split(r"^diff --git ", git(path, *compared), flags=re.MULTILINE)[1:])
    files = {}
    for letter in names:
        previous = next(names) if letter[0] == "R" else None
        if letter == "T":  # git prints a change of type as a removal and an addition
            next(patches)
        _, marker, rest = next(patches).partition("\n@@")
        status = {"A": "added", "D": "removed", "R": "renamed", "T": "changed"}.get(letter[0], "modified")
        file = File(next(names), status, previous, (marker + rest).strip("\n"))
        for numbers in re.findall(r"^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", file.patch, re.MULTILINE):
            old, old_count, new, new_count = (int(number or 1) for number in numbers)
            file.hunks.append({"LEFT": range(old, old + old_count), "RIGHT": range(new, new + new_count)})
        files[file.path] = file
    return files
