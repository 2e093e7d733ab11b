"""`relay adopt`: the user's own branch, pull request and checkout become a project, and come to no harm."""

import pytest

from tests.rig import author
from tests.rig.world import Project, write

pytestmark = pytest.mark.slow
URL = "https://github.com/acme/widgets/pull/1"


def begin(world, files=None):
    world.git("switch", "-c", "fix/login")
    return world.commit(files or {"login.txt": "fixed\n"}, "Fix the login")


def adopt(world, *args):
    return Project(world, world.json("adopt", *args, "--no-launch"))


def test_pull_request_in_the_main_checkout_is_reviewed_and_keeps_its_description(world):
    inner = world.new("Other work")
    begin(world)
    world.git("push", "origin", "fix/login")
    pull = world.origin.open_pull("fix/login", title="Mend login", body="My own words.")
    project = adopt(world)
    assert (project.slug, project.worktree, project.view["phase"]) == ("login", world.repo, "review")
    assert project.view["pr"]["number"] == 1 and "> My own words." in project.relay("phase", "next").stdout
    assert "project other-work" in inner.relay("phase", "next").stdout
    assert adopt(world, URL).slug == adopt(world, "#1").slug == "login"

    project.advance().write("pr.md", "Another title\n\nOther words.\n")
    project.relay("pr", "open")
    assert pull.title == "Mend login" and pull.body.startswith("My own words.") and "What Relay saw" in pull.body

    assert "moves no branch" in project.relay("pr", "rebase", code=1).stderr
    write(world.repo, {"notes.txt": "mine", ".env": "A=1"})
    pull.merge("squash")
    assert "Cleared away login" in world.relay("gc").stdout
    assert world.git("status", "--short", "--branch") == "## fix/login...origin/fix/login\n?? notes.txt"
    assert (world.repo / ".env").exists()


def test_checkout_and_branch_survive_archive_restore_and_doctor(world):
    world.land({".relay.toml": '[worktree]\nsetup = ["touch prepared"]\n', ".gitignore": "prepared\n"})
    tip = begin(world)
    write(world.repo, {"login.txt": "staged\n", "notes.txt": "mine"})
    world.git("add", "login.txt")
    before = world.git("status", "--short", "--branch")
    assert "no agent starts there" in world.relay("adopt", "--headless", "--yes", code=1).stderr
    (world.project("login").dir / "manifest.json").unlink()
    world.relay("doctor", "--fix", code=None)
    for command in (["archive", "login"], ["restore", "login"], ["archive", "login", "--force"], ["restore", "login"]):
        world.relay(*command)
        assert world.git("status", "--short", "--branch") == before
    assert world.project("login").worktree == world.repo and not (world.repo / "prepared").exists()

    world.git("stash", "--include-untracked")
    world.git("switch", "main")
    world.relay("doctor", "--fix", code=None)
    assert len(world.git("worktree", "list").splitlines()) == 1
    assert "not checked out" in world.relay("check", "-p", "login", code=1).stderr
    own = adopt(world, "fix/login", "--yes")
    assert own.worktree != world.repo and (own.worktree / "prepared").exists()

    write(own.worktree, {"draft.txt": "half done"})
    world.relay("archive", "login", "--force")
    assert not own.worktree.exists() and world.git("rev-parse", "fix/login") == tip
    world.git("switch", "fix/login")
    aside = world.relay("restore", "login").stderr.split("git stash apply ")[1].split()[0]
    assert world.git("show", f"{aside}:draft.txt") == "half done" and not world.git("status", "--short")


def test_other_peoples_commits_run_only_once_the_user_agrees_and_are_never_overwritten(world):
    tip = begin(world)
    world.git("push", "origin", "fix/login")
    world.git("switch", "main")
    world.origin.commit("theirs", {"theirs.txt": "x\n"})
    world.origin.open_pull("theirs", by="eve")
    assert "--trust" in world.relay("adopt", "1", "--no-launch", code=1).stderr
    assert world.json("status")["active"] == [] and not world.git("branch", "--list", "theirs")
    watched = world.json("adopt", "1", "--watch")
    assert watched["watch"]["active"] and "stopped" not in [need["kind"] for need in watched["waiting"]]
    assert "theirs.txt +1" in world.relay("status", "theirs").stdout
    assert "+++ b/theirs.txt" in world.relay("diff", "theirs").stdout
    assert "--trust" in world.relay("resume", "theirs", "--headless", code=1).stderr
    assert (
        "only a person"
        in world.relay("adopt", "1", "--trust", "--no-launch", env={"RELAY_SESSION": "x"}, code=1).stderr
    )
    assert len(world.git("worktree", "list").splitlines()) == 1
    adopt(world, "1", "--trust").relay("check")

    world.origin.open_pull("fix/login")
    pushed = world.origin.commit("fix/login", {"more.txt": "x\n"})
    behind = adopt(world, "2").advance()
    assert "will not overwrite" in behind.relay("pr", "open", code=1).stderr
    assert (world.git("rev-parse", "fix/login"), world.origin.branches["fix/login"]) == (tip, pushed)


def test_what_cannot_be_adopted_gets_a_clear_error(world):
    made = world.new()
    made.commit({"a.txt": "a"})
    world.git("branch", "empty")
    world.origin.commit("old", {"old.txt": "x\n"})
    world.origin.open_pull("old").close()
    for args, expected in {
        (): "main is the default branch",
        ("emtpy",): "did you mean empty?",
        ("empty",): "has no commit that main lacks",
        ("a..b",): "is not a branch",
        (made.branch,): "is already the project add-retry-logic",
        ("1",): "is closed",
        (URL.replace("widgets", "gadgets"),): "a clone of acme/gadgets",
    }.items():
        assert expected in world.relay("adopt", *args, "--no-launch", code=1).stderr
    assert f"relay adopt {URL}, or: relay review {URL}" in world.relay(URL, code=2).stderr
    pane = world.terminal("relay", URL, "--no-launch")
    pane.wait_for("Adopt it as your own work")
    pane.keys("a", "Enter")
    pane.wait_for("only an open pull request can be adopted")
    assert len(world.json("status")["active"]) == 1


@pytest.mark.agent
def test_further_task_starts_at_implement_and_ends_in_a_pull_request(world):
    tip = begin(world)
    world.model.play(author.headless())
    world.relay("adopt", author.TASK, "--headless", "--workflow", "quick")
    [pull] = world.origin.pulls
    assert pull.head == "fix/login" and world.git("rev-parse", f"{pull.head_sha}^") == tip
