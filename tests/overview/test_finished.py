"""The morning queue: which finished change to read first, and bringing them all up to date."""

import json

import pytest

from relay_cli.overview import dependents
from tests.rig.lead import session

QUICK = ("--workflow", "quick")


def finish(world, name, files=None):
    project = world.new("Task", "--name", name, *QUICK)
    return project, project.publish(files)


@pytest.mark.slow
def test_queue_puts_first_what_unblocks_then_the_quickest_and_keeps_merged_work(world):
    finish(world, "long", {"long.md": "line\n" * 9})
    proved, pull = finish(world, "proved")
    finish(world, "below", {"below.md": "line\n" * 20})
    world.new("Task", "--name", "above", "--base", world.project("below").status()["branch"])
    keys = ("slug", "lines_to_read", "open_findings", "behind", "unblocks")
    queue = world.json()["finished"]
    assert [tuple(map(entry.get, keys)) for entry in queue] == [
        ("below", 20, 0, 0, 1),
        ("proved", 0, 0, 0, 0),
        ("long", 9, 0, 0, 0),
    ]
    assert queue[1]["verdict"] == proved.status()["change"]["proof"]["verdict"] != queue[2]["verdict"]

    before = proved.status()["change"]
    pull.merge()
    world.git("fetch", "origin")
    rows = [" ".join(line.split()) for line in world.relay().stdout.split("Finished\n")[1].splitlines()[1:4]]
    assert "9 lines 2 behind" in rows[1] and rows[2].startswith("proved ") and rows[2].endswith("merged")
    merged = proved.status()["change"]
    world.relay("gc")
    for change in (merged, proved.status()["change"]):
        assert (change["files"], change["proof"], change["is_past"]) == (before["files"], before["proof"], True)
    assert proved.status()["archived"] and proved.status()["has_merged"]


@pytest.mark.unproved
@pytest.mark.slow
def test_open_finding_holds_an_approved_pull_request_until_the_review_is_waived(world):
    project, pull = finish(world, "task")
    pull.approve()
    pull.check("tests")
    world.relay("pr", "watch", "tick", "task")
    assert project.status()["watch"]["summary"] == "ready to merge"
    project.review({})
    watch = project.status()["watch"]
    assert (watch["summary"], watch["ready"]) == ("hold: 1 open finding (F1)", False)
    project.relay("phase", "next")
    project.relay("phase", "done", "review", "--override", "It is rare")
    assert project.status()["watch"]["summary"] == "ready to merge"


@pytest.mark.unproved
def test_reopened_gate_that_passes_is_not_waived(world):
    project = world.new("Task").advance("plan")
    project.relay("phase", "done", "plan", "--override", "Too small")
    project.advance("review").relay("phase", "done", "review", "--override", "I read it")
    project.relay("phase", "reopen", "review")
    project.advance("validate")
    assert [waiver["phase"] for waiver in project.status()["change"]["waivers"]] == ["plan"]
    project.relay("phase", "reopen", "clarify")
    assert project.advance("implement").status()["change"]["waivers"] == []


@pytest.mark.slow
@pytest.mark.unproved
def test_rebase_all_updates_the_idle_and_leaves_the_rest_as_they_were(world):
    clean, _ = finish(world, "clean")
    clash, broken, dirty, busy = (world.new("Task", "--name", name) for name in ("clash", "broken", "dirty", "busy"))
    tip = clash.commit({"notes.md": "mine\n"})
    broken.commit({"client.py": "raise SystemExit(1)\n"})
    (dirty.worktree / "draft.md").write_text("half")
    world.land({"notes.md": "theirs\n"})
    with session(world, busy.slug, "idle"):
        updates = json.loads(world.relay("pr", "rebase", "--all", "--json", code=1).stdout)
    assert {each["slug"]: (each["branch"], each["checks"], each["pushed"]) for each in updates} == {
        "clean": ("rebased", "passed", True),
        "clash": ("conflict", "not run", False),
        "broken": ("rebased", "failed", False),
        "dirty": ("left", "not run", False),
        "busy": ("left", "not run", False),
    }
    assert (clash.git("rev-parse", "HEAD"), clash.git("status", "--porcelain")) == (tip, "")
    assert clean.status()["change"]["unpushed"] == [] and clean.status()["phase"] is None
    shown = " ".join(world.relay("pr", "rebase", "--all", code=1).stdout.split())
    assert "clean up to date passed no" in shown and "in notes.md. To resolve it: relay pr rebase clash" in shown


@pytest.mark.unproved
def test_rebase_all_moves_a_base_before_what_stands_on_it_and_leaves_a_closed_pull_request(world):
    closed, pull = finish(world, "closed")
    pull.close()
    world.relay("pr", "watch", "tick", "closed")
    below = world.new("Task", "--name", "below")
    below.commit({"below.md": "below\n"})
    above = world.new("Task", "--name", "above", "--base", below.status()["branch"])
    above.commit({"above.md": "above\n"})
    world.land({"notes.md": "theirs\n"})
    updates = {each["slug"]: each["branch"] for each in world.json("pr", "rebase", "--all")}
    assert updates == {"below": "rebased", "above": "rebased", "closed": "left"}
    assert above.git("rev-parse", "HEAD^") == below.git("rev-parse", "HEAD")
    assert closed.status()["phase"] is None


@pytest.mark.unproved
def test_commit_after_the_merge_is_not_shown_as_merged(world):
    project, pull = finish(world, "task")
    pull.merge()
    world.relay("pr", "watch", "tick", "task")
    assert project.status()["has_merged"]
    project.commit({"later.md": "later\n"})
    assert (project.status()["has_merged"], project.status()["phase"]) == (False, "review")
    assert world.json()["finished"] == []


def test_an_item_unblocks_all_that_depend_on_it_however_indirectly():
    needs = {"w1": [], "w2": ["w1"], "w3": ["w1", "w2"], "w4": ["w3"], "w5": ["w1"]}
    items = [{"id": name, "depends_on": on, "project": None, "status": "pending"} for name, on in needs.items()]
    items[0]["project"], items[4]["status"] = "first", "cancelled"
    assert dependents.count([], [{"slug": "shop", "items": items}])["first"] == 3
