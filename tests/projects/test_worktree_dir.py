"""Where worktrees go."""

import json

import pytest

from tests.rig.reviewer import Reviewing, finding
from tests.rig.world import write

NO_SETUP = "[worktree]\nsetup = []\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "folder"),
    [
        ({"web/package.json": "{}"}, "widgets.worktrees"),
        ({"tests/fixtures/package.json": "{}", "old-package.json": ""}, "widgets/.worktrees"),
        ({"package.json": "{}", ".relay.toml": NO_SETUP + 'dir = "~/my trees"'}, "home/my trees"),
        ({"a[1]/kept": "", ".relay.toml": NO_SETUP + 'dir = "a[1]/"'}, "widgets/a[1]"),
    ],
)
def test_project_lives_its_whole_life_in_the_chosen_folder(world, files, folder):
    world.land({".relay.toml": NO_SETUP} | files)
    project = world.new()
    assert project.worktree == world.root / folder / "relay_add-retry-logic"
    write(world.repo, {"a[1]/mine": ""})
    assert world.git("status", "--porcelain", "--untracked-files=all") == "?? a[1]/mine"
    write(project.worktree, {"draft": "x"})
    world.relay("archive", project.slug, "--force")
    assert not project.worktree.exists() and not (world.root / "widgets.worktrees").exists()
    world.relay("config", "worktree-dir", "~/later")
    world.relay("restore", project.slug)
    assert (project.worktree / "draft").exists()
    assert json.loads(project.relay("phase", "next", "--json").stdout)["phase"] == "clarify"


def test_two_repositories_of_one_name_share_the_users_folder(world):
    earlier = world.new("Earlier")
    world.relay("config", "worktree-dir", "~/trees")
    assert "worktree-dir     ~/trees" in world.relay("config").stdout
    world.git("clone", world.repo, namesake := world.root / "other/widgets")
    places = {world.new("Task", cwd=repo).worktree.parent for repo in (world.repo, namesake)}
    assert len(places) == 2 and {place.parent for place in places} == {world.home / "trees"}
    assert world.project(earlier.slug).worktree == earlier.worktree
    world.relay("config", "worktree-dir", "")
    assert world.new("Later").worktree.parent == world.repo / ".worktrees"


def test_unusable_folder_is_refused_if_chosen_and_avoided_if_not(world):
    for folder, problem in {"README.md/x": "not a folder", ".git/x": "git's own", "$UNSET/x": "cannot tell"}.items():
        world.configure(worktree_dir=folder)
        assert problem in world.relay("new", "Task", "--no-launch", code=1).stderr
    assert not list(world.relay_home.glob("projects/*/*"))
    world.configure(worktree_dir=None)
    world.land({"package.json": "{}", ".relay.toml": NO_SETUP})
    write(world.root, {"widgets.worktrees": "in the way"})
    done = world.relay("new", "Task", "--no-launch", "--json")
    assert "Cannot write" in done.stderr
    assert json.loads(done.stdout)["worktree"].startswith(f"{world.relay_home}/worktrees/widgets-")


def test_worktree_beside_a_nested_repository_is_hidden_from_the_outer_one(world):
    world.land({"package.json": "{}", ".relay.toml": NO_SETUP, ".gitignore": "inner/\n"})
    world.git("clone", world.repo, "inner")
    assert world.new(cwd=world.repo / "inner").worktree.parent == world.repo / "inner.worktrees"
    assert world.git("status", "--porcelain") == ""


def test_review_checkout_goes_to_the_chosen_folder_and_stays_there(world):
    world.configure(worktree_dir="trees")
    review = Reviewing(world)
    review.round(finding(2, "Wrong"))
    world.configure(worktree_dir=None)
    review.prepare()
    assert review.checkout == world.repo / "trees/review-pr-1"
    assert not (world.repo / ".worktrees").exists()
