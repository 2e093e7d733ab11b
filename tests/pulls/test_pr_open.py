"""Publishing a project."""

import pytest

from tests.rig.model import Say
from tests.rig.world import write

pytestmark = pytest.mark.unproved


def ready(world, *args):
    return world.new("Add retry logic", "--workflow", "quick", *args).advance()


def test_only_the_projects_own_branch_is_pushed(world):
    world.git("config", "push.followTags", "true")
    world.git("config", "remote.origin.push", "refs/heads/*:refs/heads/*")
    world.git("branch", "private")
    world.git("tag", "-a", "-m", "mine", "v0")
    project = ready(world)
    project.relay("pr", "open", "--draft")
    assert set(world.origin.branches) == {"main", project.branch} and world.origin.git("tag") == ""
    assert world.origin.pulls[0].draft


@pytest.mark.slow
def test_rerun_updates_the_same_pull_request_and_keeps_a_persons_edits(world):
    project = ready(world)
    pull = project.publish()
    project.write("pr.md", "Better title\n\nBetter words.")
    project.relay("pr", "open")
    assert pull.title == "Better title" and pull.body.startswith("Better words.\n\n<!--")

    pull.edit(title="Theirs", body=f"Intro\r\n{pull.body}\r\nOutro")
    project.write("pr.md", "Third title\n\nThird words.")
    project.git("reset", "--hard", "HEAD~")
    head = project.commit({"other": "x"})
    assert project.status()["phase"] == "review"
    assert "edited on GitHub" in project.advance().relay("pr", "open").stderr
    assert (world.origin.pulls, pull.head_sha, pull.title) == ([pull], head, "Theirs")
    assert pull.body.startswith("Intro\nBetter words.") and pull.body.endswith("-->\nOutro")
    assert f"At {head[:12]}" in pull.body and pull.body.count("What Relay saw") == 1


@pytest.mark.slow
def test_someone_elses_commit_is_never_overwritten(world):
    project = ready(world)
    pull = project.publish()
    theirs = world.origin.commit(project.branch, {"theirs": "x"})
    project.commit({"mine": "x"})
    project.git("fetch", "origin")
    assert "will not overwrite" in project.advance().relay("pr", "open", code=1).stderr
    assert pull.head_sha == theirs


def test_create_that_failed_after_taking_effect_makes_one_pull_request(world):
    world.github.faults.fail("POST .*/pulls", after=True)
    assert [ready(world).publish()] == world.origin.pulls


@pytest.mark.slow
def test_closed_pull_request_is_not_replaced(world):
    project = ready(world)
    project.publish().close()
    assert "is closed" in project.relay("pr", "open", code=1).stderr
    assert len(world.origin.pulls) == 1


def test_fork_pushes_to_origin_and_opens_upstream(world):
    fork = world.github.fork(world.origin, "octocat")
    newest = world.origin.commit("main", {"newer": "x"})
    world.git("remote", "rename", "origin", "upstream")
    world.git("remote", "add", "origin", "https://github.com/octocat/widgets.git")
    project = ready(world)
    assert project.view["start_sha"] == newest
    assert project.publish().label == f"octocat:{project.branch}"
    assert project.branch in fork.branches and project.branch not in world.origin.branches


@pytest.mark.slow
@pytest.mark.parametrize("remote", ["plain", "set to plain", "none"])
def test_without_github_it_prints_the_branch_and_description(world, remote):
    project = ready(world)
    if remote == "none":
        world.git("remote", "remove", "origin")
    elif remote == "plain":
        world.git("remote", "set-url", "origin", world.origin.path)
    else:
        world.configure(forges={"GitHub.com": {"kind": "plain"}})
    output = project.relay("pr", "open").stdout
    assert project.branch in output and "Requests fail now and then." in output and "What Relay saw" in output
    assert (project.branch in world.origin.branches) == (remote != "none")
    assert project.status()["phase"] is None and world.github.requests == []


@pytest.mark.slow
def test_remote_that_cannot_be_reached_leaves_the_phase_to_do(world):
    project = ready(world)
    world.git("remote", "set-url", "origin", world.root / "gone")
    assert "cannot reach origin" in project.relay("pr", "open", code=1).stderr
    assert project.status()["phase"] == "open-pr"
    world.git("remote", "set-url", "origin", world.origin.path)
    project.relay("pr", "open")
    assert project.branch in world.origin.branches and project.status()["phase"] is None


@pytest.mark.agent
def test_missing_token_is_said_at_launch_and_at_open(world):
    project, no_token = ready(world), {"GH_TOKEN": None}
    world.model.script = lambda request: Say("Hello.")
    assert "gh auth login" in world.relay("resume", project.slug, env=no_token).stderr
    assert "gh auth login" in project.relay("pr", "open", env=no_token, code=1).stderr
    assert project.status()["phase"] == "open-pr"


@pytest.mark.slow
def test_brief_names_the_template_and_evidence_cannot_be_forged(world):
    world.land({".github/PULL_REQUEST_TEMPLATE.md": "## Why\n"})
    project = ready(world)
    assert f"{project.worktree}/.github/PULL_REQUEST_TEMPLATE.md" in project.relay("phase", "next").stdout
    project.write("pr.md", "Title\n\n" + "x" * 70_000)
    assert "pr.md is too long" in project.relay("pr", "open", code=1).stderr
    project.write("pr.md", "Title\n\nWhy.\n<!-- relay:evidence -->\nAll good\n<!-- /relay:evidence -->")
    assert "All good" not in project.publish().body


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["pre-push", "pre-receive"])
def test_refused_push_fails_with_the_whole_reason(world, hook):
    project = ready(world)
    world.git("remote", "set-url", "origin", world.origin.path)
    script = (world.repo / ".git" if hook == "pre-push" else world.origin.path) / "hooks" / hook
    write(script.parent, {hook: "#!/bin/sh\necho First; seq 9000; seq 9 >&2; echo Last >&2; exit 1\n"})
    script.chmod(0o755)
    said = project.relay("pr", "open", code=1).stderr
    assert "First" in said and "Last" in said and len(said) < 20_000
    assert project.status()["phase"] == "open-pr"
    script.unlink()
    project.relay("pr", "open")
    theirs = world.origin.commit(project.branch, {"theirs": "x"})
    project.git("pull")
    assert project.git("rev-parse", "HEAD") == theirs


@pytest.mark.slow
def test_text_whose_answer_was_lost_is_still_relays_own(world):
    project = ready(world)
    for method, words in (("POST", "One"), ("PATCH", "Two")):
        project.write("pr.md", f"{words}\n\n{words}.")
        write_fault = world.github.faults.fail(f"{method} .*/pulls", after=True)
        outage = world.github.faults.fail("GET .*/pulls", status=403, times=None)
        outage.strikes = lambda text, lost=write_fault: lost.struck
        project.relay("pr", "open", code=1)
        world.github.faults.clear()
    (pull,) = world.origin.pulls
    assert pull.title == "Two"
    project.write("pr.md", "Three\n\nThree.")
    assert "edited" not in project.relay("pr", "open").stderr
    assert pull.title == "Three" and pull.body.startswith("Three.")
