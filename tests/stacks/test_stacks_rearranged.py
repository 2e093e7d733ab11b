"""A stack off its ordinary path: merged in the wrong place, reordered, restored, or made of the user's branches."""

import pytest

from tests.rig.stacker import NAMES, STACK, Stacker, fix
from tests.rig.world import wait_until, write

pytestmark = pytest.mark.slow


def chain(world):
    """Each open pull request's base and files, by its layer."""
    return {
        pull.head.rpartition("/")[2]: (pull.base.rpartition("/")[2], *sorted(pull.files()))
        for pull in world.origin.pulls
        if pull.state == "open"
    }


def order(world, stack=STACK):
    return [layer["slug"] for layer in world.json("stack", "status", stack)["layers"]]


def test_layer_that_merged_into_a_dead_branch_is_offered_again_with_no_session(world):
    stack = Stacker(world)
    first, second, _ = stack.pulls
    first.merge("squash")
    second.approve()
    second.merge("squash", delete_branch=True, children="close")
    world.relay("pr", "watch", "tick", "two")
    wait_until(lambda: len(world.origin.pulls) == 4)
    assert not world.json("stack", "sync", STACK)["sync"]["finished"]
    assert chain(world) == {"two": ("main", "two.md"), "three": ("two", "three.md")}
    assert "approved" not in world.relay("stack", "status", STACK).stdout
    assert world.project("two").view["watch"]["number"] == 4


def test_layers_are_reordered_dropped_restored_and_inserted_with_their_own_changes(world):
    stack = Stacker(world, NAMES[:2])
    world.relay("stack", "move", STACK, "one", "--top")
    swapped = {"two": ("main", "two.md"), "one": ("two", "one.md")}
    assert chain(world) == swapped and order(world) == ["two", "one"]
    assert "two was dropped" in world.relay("stack", "drop", STACK, "two").stdout
    assert chain(world) == {"one": ("main", "one.md")}
    world.relay("stack", "restore", STACK, "two")
    assert chain(world) == swapped and len(world.origin.pulls) == 2

    world.relay("stack", "add", STACK, "Build mid", "--name", "mid", "--workflow", "quick", "--before", "one")
    assert "mid is not pushed yet" in stack.sync()
    world.project("mid").publish()
    stack.sync()
    assert chain(world) == swapped | {"mid": ("two", "mid.md"), "one": ("mid", "one.md")}
    (stack.project.dir / "state.json").unlink()
    world.relay("doctor", "--fix", code=None)
    assert order(world) == ["two", "mid", "one"]
    assert "not a dropped layer" in world.relay("stack", "restore", STACK, "one", code=1).stderr


def test_reordering_that_conflicts_is_undone_by_abort(world):
    stack = Stacker(world, NAMES[:2])
    fix(stack.layers[1], {"one.md": "changed above\n"})
    stack.sync()
    tips = stack.tips()
    assert "conflicts in one.md" in world.relay("stack", "move", STACK, "two", "--before", "one", code=1).stderr
    stack.sync("--abort")
    assert stack.pushed() == [] and stack.tips() == tips and order(world) == ["one", "two"]


def test_chain_of_own_branches_is_adopted_and_the_checked_out_one_is_never_moved(world):
    for base, name in (("main", "low"), ("low", "high")):
        world.git("switch", "-c", name)
        tip = world.commit({f"{name}.md": "x\n"}, f"Add {name}")
        world.git("push", "origin", name)
        world.origin.open_pull(name, base)
    assert "low is not built on high" in world.relay("stack", "adopt", "high", "low", code=1).stderr
    for _ in range(2):
        assert world.json("stack", "adopt", "--name", "mine")["phase"] == "ship"
    assert order(world, "mine") == ["low", "high"]
    world.project("high").advance().relay("pr", "open")
    world.origin.pulls[0].merge("squash")
    assert "high" in world.json("stack", "sync", "mine")["sync"]["left"] and world.git("rev-parse", "high") == tip
    world.git("switch", "main")
    world.relay("stack", "sync", "mine")
    assert chain(world) == {"high": ("main", "high.md")}
    world.relay("gc")
    assert world.git("branch", "--list", "low") and world.project("low").view["archived"]


@pytest.mark.parametrize("how", ["rebase", "merge", "rebase, then amend"])
def test_layer_that_took_in_the_one_below_by_hand_moves_cleanly_after_a_squash(world, how):
    stack = Stacker(world, NAMES[:2])
    one, two = stack.layers
    fix(one, {"one.md": "fixed\n"})
    if how == "merge":
        two.git("merge", "--no-commit", one.branch)
    else:
        two.git("rebase", one.branch)
    fix(two, {"more.md": "x"})
    if "amend" in how:
        write(one.worktree, {"one.md": "amended\n"})
        one.git("commit", "--all", "--amend", "--no-edit")
    fix(one, {"one.md": "fixed again\n"})
    one.relay("pr", "push")
    stack.pulls[0].merge("squash", delete_branch=True)
    stack.sync()
    assert two.git("diff", "--name-only", "origin/main").split() == ["more.md", "two.md"]


def test_trunk_that_an_upper_layer_merged_does_not_become_its_change(world):
    stack = Stacker(world, NAMES[:2])
    world.land({"trunk.md": "x"})
    stack.layers[1].git("merge", "origin/main")
    stack.sync()
    assert stack.shown() == [["one.md"], ["two.md"]] and (stack.layers[1].worktree / "trunk.md").exists()


def test_commit_that_missed_the_merge_stays_in_the_layer_above(world):
    stack = Stacker(world, NAMES[:2])
    one, two = stack.layers
    one.commit({"late.md": "x"}, "Late")
    stack.sync()
    stack.pulls[0].merge("squash")
    assert "merged without these commits" in stack.sync(code=1)
    one.git("reset", "--hard", "HEAD~")
    stack.sync()
    assert two.git("diff", "--name-only", "origin/main").split() == ["late.md", "two.md"]


def test_layer_keeps_its_commits_when_an_empty_one_moves_below_it(world):
    stack = Stacker(world, NAMES[:2], published=False)
    stack.layers[0].commit({"one.md": "x"})
    world.relay("stack", "move", STACK, "one", "--top")
    stack.sync()
    assert stack.layers[0].git("diff", "--name-only", "origin/main") == "one.md"
