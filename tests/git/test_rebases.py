"""A rebase that is interrupted, fails, or finds its base changed loses nothing and says what happened."""

import os
import re
import signal

import pytest

from tests.rig.stacker import STACK, Stacker
from tests.rig.world import wait_until, write

pytestmark = pytest.mark.unproved

QUICK = ("--workflow", "quick")
OWN = ["task.md"]


@pytest.fixture
def syncing(world):
    """A sync that is inside the rebase of the second layer."""
    stack = Stacker(world, ("one", "two"), published=False)
    for layer in stack.layers:
        layer.commit({f"{layer.slug}.md": "x"}, layer.slug)
    hook = world.repo / ".git/hooks/post-commit"
    hook.write_text('#!/bin/sh\nrm "$0"; touch "$HOME/inside"; sleep 600\n')
    hook.chmod(0o755)
    process = world.spawn("stack", "sync", STACK)
    wait_until((world.home / "inside").exists)
    return stack, stack.layers[1], process


def test_ctrl_c_leaves_no_rebase_half_done(syncing):
    stack, layer, process = syncing
    os.killpg(process.pid, signal.SIGINT)
    process.wait()
    assert layer.git("branch", "--show-current") == layer.branch
    layer.commit({"later.md": "x"}, "later")
    write(layer.worktree, {"two.md": "edited"})
    assert "uncommitted work" in stack.sync()
    assert (layer.worktree / "two.md").read_text() == "edited" and "later" in layer.git("log", layer.branch)


def test_work_done_inside_a_killed_rebase_is_named_and_saved(world, syncing):
    stack, layer, process = syncing
    world.kill_everything(first=process)
    commit = layer.commit({"later.md": "x"}, "later")
    write(layer.worktree, {"two.md": "edited"})
    assert "middle of a rebase" in world.relay().stdout
    assert any("middle of a rebase" in check["detail"] for check in world.json("doctor", code=None)["checks"])
    assert "worked in since" in stack.sync(code=1) and (layer.worktree / "two.md").read_text() == "edited"
    ref = re.search(r"git stash apply (\S+)\.", stack.sync("--abort"))[1]
    assert world.git("rev-parse", f"{ref}^") == commit and world.git("show", f"{ref}:two.md") == "edited"


def test_failed_signature_is_not_called_a_conflict(world):
    project = world.new("Task", *QUICK)
    head = project.publish().head_sha
    world.land({"newer.md": "x"})
    world.git("config", "commit.gpgSign", "true")
    world.git("config", "gpg.program", "false")
    said = project.relay("pr", "rebase", code=1).stderr
    assert "sign" in said and "conflict" not in said
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")


def on_feature(world):
    """A project whose base is the branch `feature`."""
    world.git("switch", "-c", "feature")
    world.commit({"feature.md": "x"}, "Feature")
    world.git("push", "origin", "feature")
    world.git("switch", "main")
    return world.new("Task", *QUICK, "--base", "feature")


def test_base_that_merged_and_was_deleted_gives_way_to_the_trunk(world):
    project = on_feature(world).advance()
    world.land({"feature.md": "x"}, "Feature, squashed")
    world.git("push", "origin", ":feature")
    assert "the base is now main" in project.relay("pr", "rebase").stderr
    assert project.git("log", "--format=%s", "origin/main..") == "Add retries"


@pytest.mark.slow
def test_submodule_that_the_base_moved_moves_too(world):
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("init", library := world.root / "library")
    world.commit({"v": "1"}, cwd=library)
    world.git("submodule", "add", library, "library")
    world.land({})
    project = world.new("Task", *QUICK)
    project.publish()
    world.commit({"v": "2"}, cwd=library)
    world.git("submodule", "update", "--remote")
    world.land({})
    project.relay("pr", "rebase")
    assert (project.worktree / "library/v").read_text() == "2" and project.git("status", "--porcelain") == ""
    project.git("-C", "library", "checkout", "HEAD~")
    assert "git submodule update" in project.relay("pr", "push", code=1).stderr


def test_old_git_is_named(world):
    project = world.new("Task", *QUICK)
    project.publish()
    world.land({"newer.md": "x"})
    real = (shim := world.home / "bin/git").resolve()
    shim.unlink()
    old = 'version) echo git version 2.34.1;; *--no-update-refs*) echo "unknown option" >&2; exit 129;;'
    shim.write_text(f'#!/bin/sh\ncase "$*" in {old} *) exec {real} "$@";; esac\n')
    shim.chmod(0o755)
    assert "2.34.1 is too old: Relay needs 2.38" in project.relay("pr", "rebase", code=1).stderr


@pytest.mark.slow
def test_file_added_in_a_merge_is_still_in_the_pull_request_after_a_rebase(world):
    project = world.new("Task", *QUICK)
    pull = project.publish()
    world.land({"first.md": "x"})
    project.git("merge", "--no-commit", "origin/main")
    project.commit({"added.md": "x"}, "Merge main")
    project.review()
    project.relay("pr", "push")
    world.land({"second.md": "x"})
    project.relay("pr", "rebase")
    assert pull.head_sha == project.git("rev-parse", "HEAD") and sorted(pull.files()) == ["added.md", *OWN]


@pytest.mark.slow
@pytest.mark.parametrize("move", ["rebase --onto origin/main feature", "merge origin/main"])
def test_branch_moved_by_hand_after_its_base_merged_has_only_its_own_change(world, move):
    project = on_feature(world).advance("review")
    world.land({"feature.md": "x"}, "Feature, squashed")
    world.land({"trunk.md": "x"})
    project.git(*move.split())
    assert OWN[0] in (shown := project.relay("diff").stdout) and "trunk.md" not in shown
    pull = project.publish()
    assert (pull.base, list(pull.files())) == ("main", OWN)


@pytest.mark.slow
def test_branch_moved_off_a_base_that_has_not_merged_is_not_published_with_the_trunks_commits(world):
    project = on_feature(world).advance("review")
    world.land({"trunk.md": "x"})
    project.git("rebase", "--onto", "origin/main", "feature")
    assert "relay pr rebase" in project.advance().relay("pr", "open", code=1).stderr
    project.relay("pr", "rebase")
    pull = project.publish()
    assert (pull.base, list(pull.files())) == ("feature", OWN)


@pytest.mark.slow
def test_base_that_takes_up_git_crypt_later_is_readable_and_covers_the_branchs_files(world):
    world.land({"old.secret": "a"})
    project = world.new("Task", *QUICK)
    project.commit({"new.secret": "first"})
    project.commit({"new.secret": "second", "old.secret": "edited"})
    world.git("crypt", "init")
    world.git("crypt", "init", "--key-name", "ops")
    write(world.repo, {".gitattributes": "*.secret filter=git-crypt\nops filter=git-crypt-ops\n"})
    world.git("add", "--renormalize", ".")
    world.land({"ops": "b"})
    project.relay("pr", "rebase")
    texts = [(project.worktree / name).read_text() for name in ("new.secret", "old.secret", "ops")]
    assert texts == ["second", "edited", "b"] and project.git("status", "--porcelain") == ""
    assert "+first" not in project.git("log", "--patch", "origin/main..")
