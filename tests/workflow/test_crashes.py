"""Kill a command at any instant, or deny it disk space: running it again finishes the job, once."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.world import write

pytestmark = pytest.mark.slow

ROUNDS = 6


def mishaps(kind, seconds):
    """Seeded instants spread over a command's own running time, or caps on how much it can write to a file."""
    if kind == "full disk":
        return [{"file_size": size} for size in (0, 30, 200, 600, 1500)]
    dice = random.Random(3)
    instants = ((number + dice.random()) / ROUNDS * seconds for number in range(ROUNDS))
    return [{"seconds": instant, "with_children": dice.random() < 0.5} for instant in instants]


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


@pytest.fixture(params=["kill -9", "full disk"])
def kind(request):
    return request.param


def test_create(world, kind):
    world.new("Warm up")
    trials = mishaps(kind, timed(lambda: world.new("Measure")))
    for number, mishap in enumerate(trials):
        world.relay("new", f"Task {number}", "--no-launch", code=None, **mishap)
        again = world.relay("new", f"Task {number}", "--no-launch", code=None)
        assert again.returncode == 0 or f"relay resume task-{number}" in again.stderr, again.stderr
        project = world.project(f"task-{number}")
        assert (project.view["status"], project.branch) == ("active", f"relay/task-{number}")
        assert project.git("status", "--porcelain") == "" and (project.worktree / "client.py").exists()
    assert len(world.json("status")["active"]) == len(world.git("branch").splitlines()) - 1 == len(trials) + 2


def test_phase_done(world, kind):
    project = world.new("Task", "--workflow", "quick").advance("validate")
    for number, mishap in enumerate(mishaps(kind, timed(lambda: project.relay("phase", "done", "validate")))):
        project.commit({"n": str(number)})
        project.advance("validate")
        project.relay("phase", "done", "validate", code=None, **mishap)
        assert "Phase: open-pr" in project.relay("phase", "done", "validate").stdout
    project.publish()


@pytest.mark.unproved
def test_pr_open(world, kind):
    def ready(name):
        return world.new(name, "--workflow", "quick").advance()

    first = ready("measure")
    trials = mishaps(kind, timed(lambda: first.relay("pr", "open")))
    for number, mishap in enumerate(trials):
        project = ready(f"Task {number}")
        project.relay("pr", "open", code=None, **mishap)
        for lock in world.origin.path.glob("refs/heads/*/*.lock"):
            lock.unlink()  # this remote's git died with Relay, as GitHub's would not
        project.relay("pr", "open")
        (pull,) = [pull for pull in world.origin.pulls if pull.head == project.branch]
        assert pull.body.count("What Relay saw") == 1 and project.status()["pr"]["number"] == pull.number


def test_archive_and_restore(world, kind):
    project = world.new()
    tip = project.commit({"done": "x"})
    write(project.worktree, {"untracked": "mine", ".env": "A=1"})
    archive, restore = ("archive", project.slug, "--force"), ("restore", project.slug)
    seconds = max(timed(lambda: world.relay(*archive)), timed(lambda: world.relay(*restore)))
    for mishap in mishaps(kind, seconds):
        world.relay(*archive, code=None, **mishap)
        world.relay(*archive)
        assert list(project.worktree.parent.iterdir()) == [] and project.status()["status"] == "archived"
        world.relay(*restore, code=None, **mishap)
        world.relay(*restore)
        assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (tip, "?? untracked")
        assert [(project.worktree / name).read_text() for name in ("untracked", ".env")] == ["mine", "A=1"]


def test_twenty_writers_lose_no_update(world):
    project = world.new()
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda number: project.relay("ask", f"Question {number}?"), range(20)))
    questions = json.loads((project.dir / "state.json").read_text())["questions"]
    assert len({q["id"] for q in questions}) == len({q["text"] for q in questions}) == 20
    assert len(world.json("log", project.slug)) == 21
