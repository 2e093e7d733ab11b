"""A project outlives renames, moves and damaged records."""

import shutil

import pytest

from tests.rig.world import write

QUICK = ("--workflow", "quick")


@pytest.mark.slow
def test_renamed_branch_and_moved_worktree_keep_their_pull_request(world):
    project = world.new("Task", *QUICK)
    pull = project.publish()
    project.git("branch", "-m", "better-name")
    for place in ("elsewhere", "further"):
        world.git("worktree", "move", project.worktree, world.root / place)
        project.worktree = world.root / place
        assert "Every phase" in project.relay("phase", "next").stdout
    assert (project.status()["branch"], project.status()["worktree"]) == ("better-name", str(project.worktree))
    head = project.commit({"more.txt": "x"})
    project.review()
    project.relay("pr", "push")
    assert world.origin.pulls == [pull] and pull.head_sha == head


@pytest.mark.slow
def test_moved_repository_is_followed_from_its_new_place(world):
    project = world.new("Task", *QUICK).advance("review")
    write(project.worktree, {"draft.txt": "x"})
    shutil.move(world.repo, moved := world.root / "moved")
    assert "relay doctor --fix" in world.relay("phase", "next", "-p", project.slug, cwd=moved, code=1).stderr
    world.git("clone", "https://github.com/acme/widgets.git", world.root / "clone", cwd=moved)
    assert "no longer at" in world.relay("doctor", "--fix", cwd=world.root / "clone", code=1).stdout
    world.relay("doctor", "--fix", cwd=moved, code=None)
    worktree = moved / project.worktree.relative_to(world.repo)
    assert "Phase: review" in world.relay("phase", "next", cwd=worktree).stdout
    assert world.git("status", "--porcelain", cwd=worktree) == "?? draft.txt"


def test_branch_name_prefix_and_starting_folder(world):
    world.land({".relay.toml": 'branch_prefix = "team/"', "services/billing/a.py": ""})
    project = world.new("One", cwd=world.repo / "services/billing")
    assert project.branch == "team/one" and "services/billing/" in project.relay("phase", "next").stdout
    assert world.new("Two", "--branch", "fix/ABC-12").branch == "fix/ABC-12"
    for name, why in (("FIX/abc-12", "already"), ("fix", "already"), ("a..b", "refuses"), ("-x", "refuses")):
        assert why in world.relay("new", "Three", f"--branch={name}", "--no-launch", code=1).stderr
    stack = world.new("Stack", "--workflow", "stack-ship")
    assert world.json("stack", "add", stack.slug, "Layer", "--branch", "my/layer")["branch"] == "my/layer"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("state.json", ""),
        pytest.param("state.json", None, marks=pytest.mark.unproved),
        pytest.param("manifest.json", '{"format": 1, "slug": "ta', marks=pytest.mark.unproved),
        pytest.param("manifest.json", None, marks=pytest.mark.unproved),
    ],
)
def test_damaged_record_is_rebuilt_with_its_pull_request(world, name, content):
    project = world.new("Task", *QUICK)
    pull = project.publish()
    project.write(name, content)
    assert "relay doctor --fix" in world.relay("status", project.slug, code=1).stderr
    world.relay("doctor", "--fix", cwd=world.root, code=None)
    assert project.status()["pr"]["number"] == pull.number
    assert name == "manifest.json" or project.publish() is pull
    project.write(name, content)
    world.relay("archive", project.slug, "--force")
    assert not project.worktree.exists()


def test_project_with_nothing_left_can_still_be_archived(world):
    project = world.new()
    write(project.dir, {"manifest.json": "", "events.jsonl": ""})
    assert "worktree stay" in world.relay("archive", project.slug, "--force").stderr
    assert project.worktree.exists() and world.json("status")["active"] == []


@pytest.mark.parametrize("is_pruned", [False, True])
def test_branch_renamed_twice_is_found_after_its_worktree_was_deleted(world, is_pruned):
    project = world.new()
    project.commit({"first.txt": "x"})
    project.git("branch", "-m", "better")
    project.git("branch", "-c", "a-copy")
    project.git("branch", "-m", "best")
    tip = project.commit({"work.txt": "x"})
    shutil.rmtree(project.worktree)
    if is_pruned:
        world.git("worktree", "prune")
    world.relay("doctor", "--fix", code=None)
    assert (project.status()["branch"], project.git("rev-parse", "HEAD")) == ("best", tip)


@pytest.mark.parametrize("place", ["--detach", "--create=other"])
def test_branch_and_worktree_that_were_both_deleted_come_back_with_the_last_commit(world, place):
    project = world.new()
    project.git("switch", place)
    tip = project.commit({"work.txt": "x"})
    world.git("branch", "-D", project.branch)
    shutil.rmtree(project.worktree)
    world.relay("doctor", "--fix", code=None)
    assert project.git("rev-parse", "HEAD") == tip


@pytest.mark.unproved
def test_resume_stops_when_the_work_cannot_be_found_or_is_checked_out_elsewhere(world):
    project = world.new("Task", *QUICK).advance("review")
    tip = project.git("rev-parse", "HEAD")
    world.git("worktree", "remove", project.worktree)
    world.git("branch", "-D", project.branch)
    assert f"git -C {world.repo} branch {project.branch} COMMIT" in world.relay("resume", "task", code=1).stderr
    world.git("switch", "-c", project.branch, tip)
    assert f"git -C {world.repo} switch --detach" in world.relay("resume", "task", code=1).stderr


def test_same_words_for_another_folder_or_base_are_another_task(world):
    world.land({"api/a.py": "", "web/a.py": ""})
    world.git("branch", "release")
    slugs = [world.new("Add tests", cwd=world.repo / folder).slug for folder in ("api", "web", "")]
    assert len({*slugs, world.new("Add tests", "--base", "release").slug}) == 4
    assert slugs[1] in world.relay("new", "Add tests", "--no-launch", cwd=world.repo / "web", code=1).stderr
