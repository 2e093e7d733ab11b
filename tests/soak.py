"""`make soak`: projects, a stack and a program together, while processes are killed and services fail.

The driver does what a user would: it runs the same command again, comments once on each pull request, and merges.
After a run that was cut short, it may edit a file in the worktree, which it commits one run later.
Each change first comes with an empty test, which the proof has to catch.
"""

import argparse
import itertools
import json
import os
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from relay_cli.agents import NAMES
from tests.demo import FIRST_TEST
from tests.rig import author, wire
from tests.rig.agents import SUBSCRIPTION, trust_codex_hooks
from tests.rig.model import Say, Shell
from tests.rig.world import World, wait_until

QUICK = ("--workflow", "quick")
PATIENCE = 1500  # seconds


def module(slug):
    return slug.replace("-", "_")


def work(brief):
    """Each project adds a module of its own name, and can do so twice."""
    slug, phase = re.search(r"of Relay project (\S+)", brief)[1], author.phase_of(brief)
    if phase == "implement" or "Settle that first" in brief:
        locks = 'index.lock HEAD.lock "$(git symbolic-ref HEAD).lock"'  # its own killed git left them
        unlock = f'for lock in {locks}; do rm "$(git rev-parse --git-path $lock)" 2>/dev/null; done'
        name = module(slug)
        empty = f"from {name} import answer\n\n\ndef test_answer():\n    answer()\n"
        if "untested-" in brief:
            test = author.put(f"test_{name}.py", empty.replace("    answer()", "    assert answer() == 42"))
        else:
            test = f"(test -s test_{name}.py || {author.put(f'test_{name}.py', empty)})"
        code = author.put(f"{name}.py", "def answer():\n    return 42\n")
        return f"{unlock}; {code} && {test} && git add -A && (git diff --cached --quiet || git commit -qm {slug})"
    if phase == "verify":
        return author.put(author.field(brief, "Write"), "It works.")
    return author.work(brief)


def script(request):
    """It keeps no state, so that it can take over any conversation at any point, as a model can."""
    last = request.last
    if "Finish: " in last and "Phase: " in last:
        is_alone = "Relay applies the gate" in last
        finish = "relay phase next" if "Settle that first" in last else author.field(last, "Finish")
        steps = [work(last), None if is_alone else finish]
        return Shell(f"{' && '.join(filter(None, steps)) or 'true'} 2>&1")
    if request.results and not re.search(r"Carry on with|needs attention|slot for", last):
        return Say("Done.")
    return Shell("relay phase next 2>&1")


class Soak:
    def __init__(self, world, projects, parts, seed, pause, agents=("claude",)):
        self.world, self.pause, self.dice = world, pause, random.Random(seed)
        self.projects = [f"task-{number}" for number in range(projects)]
        self.layers, self.items = [f"layer-{n}" for n in range(parts)], [f"w{n + 1}" for n in range(parts)]
        self.agents = dict(zip([*self.projects, *self.layers, *self.items], itertools.cycle(agents), strict=False))
        self.faults = Counter()
        self.kills, self.heads, self.edits, self.commands = Counter(), {}, [], set()
        self.deadline, self.over = time.monotonic() + PATIENCE, threading.Event()

    def run(self):
        world = self.world
        world.configure(watch_pull_requests=True, watch_pulse_seconds=5, wait_for_limits=True)
        world.env = world._env(SUBSCRIPTION)
        world.add_pytest()
        world.land(
            {"test_client.py": FIRST_TEST, ".relay.toml": 'checks = ["pytest -q"]\n', ".gitignore": "__pycache__\n"}
        )
        world.model.script = self.answer
        trust_codex_hooks(world.home)
        world.github.faults.fail(fraction=0.05, seed=1)
        world.github.faults.fail(fraction=0.05, seed=2, after=True)
        killer = threading.Thread(target=self.kill_now_and_then)
        killer.start()
        try:
            with ThreadPoolExecutor(4) as pool:
                jobs = [pool.submit(self.stack), pool.submit(self.program)]
                for job in (*jobs, *(pool.submit(self.project, slug) for slug in self.projects)):
                    job.result()
        finally:
            self.over.set()
            killer.join()
        world.github.faults.clear()
        self.verify()

    def answer(self, request):
        """Now and then, a headless agent finds its service busy or its allowance spent."""
        roll = self.dice.random() if "Relay applies the gate" in request.prompts[0] else 1
        if roll < 0.03:
            self.faults["usage limits"] += 1
            return wire.usage_limit(request.agent, time.time() + 5)
        if roll < 0.06:
            self.faults["overloads"] += 1
            return wire.overloaded(request.agent)
        return script(request)

    def kill_now_and_then(self):
        """Git is spared: with a remote on this disk, it is also GitHub's own server."""
        while not self.over.wait(self.dice.uniform(0.5, 1.5) * self.pause):
            if self.dice.random() < 1 / 8:  # Copilot names no reset, so Relay would wait a quarter of an hour
                self.world.relay("limits", "--clear", code=None)
            with suppress(psutil.Error, IndexError, ProcessLookupError):
                if self.dice.random() < 1 / 3:  # as a terminal does, to the command's whole process group
                    os.killpg(self.dice.choice(list(self.commands)).pid, signal.SIGINT)
                    self.kills["Ctrl-C"] += 1
                    continue
                kinds = [(process, _kind(process)) for process in self.world.processes()]
                victim, kind = self.dice.choice([pair for pair in kinds if pair[1]])
                victim.kill()
                self.kills[kind] += 1

    def again(self, *args, until=lambda code, said: code == 0):
        """Run a command until it gets through."""
        while True:
            process = self.world.spawn(*args)
            self.commands.add(process)
            said = process.communicate()[0]
            self.commands.remove(process)
            is_starting = (
                process.returncode == -signal.SIGINT or "Fatal Python error: init" in said
            )  # Python's own words
            assert is_starting or ("Traceback (most" not in said and "error: unexpected" not in said), said
            if until(process.returncode, said):
                return said
            assert time.monotonic() < self.deadline, f"relay {args} never got through:\n{said}"

    def deliver(self, slug, edited, code=0):
        """Resume until that exit code, with one edit by the user in the worktree of the project `edited`."""
        file, is_saved = Path(self.read("status", edited)["worktree"], f"{edited}-by-hand.txt"), False

        def is_through(returned, said):
            nonlocal is_saved
            if file.name not in self.edits:
                if returned != code and (file.parent / "README.md").exists():
                    file.write_text("Mine.\n")
                    self.edits.append(file.name)
            elif not is_saved:
                assert file.exists(), f"{file} is lost:\n{said}"
                save = f"git add {file.name} && (git diff --cached --quiet || git commit -qm 'Edit by hand')"
                done = subprocess.run(save, shell=True, cwd=file.parent, env=self.world.env, capture_output=True)
                is_saved = done.returncode == 0  # a killed agent's git may still hold the index
                return False
            return returned == code

        self.again("resume", slug, "--headless", until=is_through)

    def read(self, *args):
        while (done := self.world.relay(*args, "--json", code=None)).returncode:
            assert time.monotonic() < self.deadline, done.stderr
        return json.loads(done.stdout)

    def create(self, *args):
        self.again(*args, "--no-launch", until=lambda code, said: code == 0 or "already the" in said)

    def see_through(self, slug, method):
        """A message, a comment and its reply, and the merge."""
        (pull,) = [pull for pull in self.world.origin.pulls if pull.head == f"relay/{slug}"]
        self.again("send", "user", f"{slug} is open", "--id", slug)
        pull.comment("Why?")
        self.again("pr", "watch", "tick", slug)
        (item,) = [
            item["id"] for item in self.read("pr", "watch", "digest", slug)["items"] if item["kind"] == "comment"
        ]
        self.again("pr", "reply", item, "-p", slug, "--body-file", self.world.repo / "README.md")
        self.heads[slug] = pull.head_sha
        pull.merge(method)

    def project(self, slug):
        self.create("new", f"Do {slug}", "-n", slug, "--agent", self.agents[slug], *QUICK)
        self.deliver(slug, slug)
        self.see_through(slug, ("merge", "squash", "rebase")[len(self.heads) % 3])

    def stack(self):
        self.create("new", "A goal", "-n", "stack", "--workflow", "stack-ship")
        for layer in self.layers:
            self.again("stack", "add", "stack", f"Do {layer}", "-n", layer, "--agent", self.agents[layer], *QUICK)
        for name in ("requirements.md", "plan.md"):
            (self.world.relay_home / "projects/active/stack" / name).write_text("Some layers.")
        self.again("phase", "done", "outline", "-p", "stack")
        for layer in self.layers:
            self.deliver("stack", layer, code=3)
            self.see_through(layer, "squash")
        self.again("resume", "stack", "--headless")

    def program(self):
        def has(test):
            return lambda code, said: test(self.read("program", "status", "program"))

        self.create("program", "new", "A goal", "-n", "program")
        for count, item in enumerate(self.items, 1):
            add = ("program", "item", "add", "program", item, "--depends-on", ",".join(self.items[: count - 1]), *QUICK)
            add += ("--agent", self.agents[item])
            self.again(*add, until=has(lambda view, count=count: len(view["items"]) == count))
        self.again("program", "submit", "program", until=has(lambda view: view["status"] != "draft"))
        self.again("program", "approve", "program", until=has(lambda view: view["status"] == "active"))
        for item in self.items:
            slug = f"program-{item}"
            self.again("program", "dispatch", "program", item)
            while (view := self.read("status", slug))["phase"]:
                assert time.monotonic() < self.deadline, view
                if view["session"] == "idle":  # a command of its own failed, and it gave up
                    self.again("stop", slug)
                if view["session"] == "gone":
                    self.again("program", "resume", "program", "--no-launch")
                time.sleep(2)
            self.see_through(slug, "merge")
            self.again("program", "tick", "program", until=has(lambda view: not view["active"]))
            self.again("program", "worker", "cleanup", "program", item)
        self.again("program", "finish", "program", until=has(lambda view: view["status"] == "completed"))

    def verify(self):
        world, slugs = self.world, sorted([*self.projects, *self.layers, *(f"program-{item}" for item in self.items)])
        assert sorted(pull.head for pull in world.origin.pulls) == [f"relay/{slug}" for slug in slugs]
        assert all(len(pull.comments) == 2 and pull.state == "merged" for pull in world.origin.pulls)
        assert {*self.edits} <= set(world.origin.git("ls-tree", "--name-only", "main").split())
        for pull in world.origin.pulls:
            test = world.origin.git("show", f"main:test_{module(pull.head.removeprefix('relay/'))}.py")
            assert "assert answer() == 42" in test, f"{pull.head} merged with an empty test:\n{pull.body}"
        assert sorted(message["id"] for message in world.json("inbox")) == slugs
        world.relay("gc")
        assert world.json("status")["active"] == []
        wait_until(lambda: not world.processes())
        for path in (path for folder in (world.home, world.repo) for path in folder.rglob("*")):
            if path.is_file() and not path.is_symlink():
                assert world.github.token.encode() not in path.read_bytes(), f"the token is in {path}"

    def summary(self):
        failed = sum(request.status == 502 for request in self.world.github.requests)
        kills = ", ".join(f"{count} of {kind}" for kind, count in self.kills.items())
        faults = [f"{len(self.edits)} edits", *(f"{count} {kind}" for kind, count in self.faults.items())]
        return f"{len(self.heads)} pull requests merged, through kills ({kills}), {', '.join(faults)} and {failed} failed GitHub calls"


def _kind(process):
    with suppress(psutil.Error):
        words = process.cmdline()
        if "python" in process.name() or process.name() == "relay":
            return "Relay" if any("relay" in word for word in words[1:4]) else None
        if process.name().startswith("tmux"):
            return "tmux"
        return next((name for name in NAMES if words and os.path.basename(words[0]) == name), None)
    return None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--projects", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause", type=float, default=3, help="the mean seconds between kills")
    parser.add_argument("--agents", nargs="+", choices=NAMES, default=NAMES, help="they take the work in turn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="soak-", dir="/var/tmp") as folder, World(folder) as world:
        soak = Soak(world, options.projects, 3, options.seed, options.pause, options.agents)
        soak.run()
        print(soak.summary())


if __name__ == "__main__":
    main()
