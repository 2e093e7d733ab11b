"""Whole journeys on the real Gitea, signed in with the real `tea`."""

import re
import subprocess

import pytest

from tests.rig import author
from tests.rig.gitea import PROGRAMS
from tests.rig.stacker import NAMES, Stacker, fix
from tests.rig.world import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("gitea"), pytest.mark.unproved]


@pytest.fixture
def repo(world, gitea):
    """The world's clone, moved to Gitea, where Relay's user may write but is no administrator."""
    repo, token = gitea.create_repo(me="write"), gitea.tokens["me"]
    sign_in = [PROGRAMS / "tea", "login", "add", "--name", "work", "--url", gitea.url, "--token", token]
    subprocess.run(sign_in, env=world.env, cwd=world.home, check=True)
    world.git("config", "--global", f"http.{gitea.url}.extraHeader", f"Authorization: token {token}")
    world.git("remote", "set-url", "origin", f"{repo.url}.git")
    world.git("push", "origin", "main")
    wait_until(lambda: not repo.call("GET", "")["empty"])
    return repo


@pytest.mark.agent
def test_an_issue_is_delivered_commented_on_fixed_and_merged(world, repo):
    repo.call("POST", "/issues", title=author.TASK, body="A 503 fails the job.")
    repo.call("POST", "/issues/1/comments", body="Twice is enough.", by="alice")
    world.model.play(author.headless())
    world.relay("--issue", "1", "--headless", "--workflow", "quick")
    project, (pull,) = world.project(author.SLUG), repo.pulls()
    assert "Closes #1" in pull["body"] and f"At {pull['head']['sha'][:12]}" in pull["body"]
    assert "Twice is enough." in (project.dir / "task.md").read_text()
    assert "works only with GitHub" in world.relay("review", pull["html_url"], code=1).stderr

    comments = [{"path": "client.py", "new_position": 1, "body": "Why three?"}]
    repo.call("POST", "/pulls/2/reviews", event="REQUEST_CHANGES", body="Nearly.", comments=comments, by="alice")
    repo.call("POST", f"/statuses/{pull['head']['sha']}", context="lint", state="failure", description="No docstring")
    repo.call("POST", f"/statuses/{pull['head']['sha']}", context="size", state="warning", description="Rather long")
    project.relay("pr", "watch", "tick", project.slug)
    digest = project.relay("pr", "watch", "digest", project.slug).stdout
    assert "Why three?" in digest and "No docstring" in digest and "Rather long" not in digest
    assert "cannot rerun a check on Gitea" in project.relay("pr", "rerun", "lint", code=1).stderr

    fix(project, {"client.py": f"# Retries.\n{author.CODE}"})
    project.relay("pr", "push")
    item = re.search(r"relay pr reply (t\w+)", digest)[1]
    for said in ("Replied", "Already answered"):
        done = project.relay("pr", "reply", item, "--body-file", "-", "--resolve", stdin="Outages are brief.")
        assert said in done.stdout and "left to a person" in done.stderr
    (reply,), (pull,) = repo.call("GET", "/issues/2/comments"), repo.pulls()
    assert (
        "in reply to [this thread]" in reply["body"] and f"At {project.git('rev-parse', 'HEAD')[:12]}" in pull["body"]
    )

    repo.merge(2, delete_branch_after_merge=True)
    assert "is merged" in project.relay("pr", "open", code=1).stderr
    world.relay("gc")
    assert not project.worktree.exists() and len(repo.pulls()) == 1


def test_a_stack_advances_after_a_squash(world, repo):
    stack = Stacker(world, NAMES[:2])
    one, two = stack.layers
    assert [pull["base"]["ref"] for pull in repo.pulls()] == ["main", one.branch]
    repo.merge(1)
    assert stack.pushed() == ["two"]
    second = repo.pulls()[1]
    assert (second["state"], second["base"]["ref"]) == ("open", "main") and "#1 Build one (merged)" in second["body"]
    assert second["head"]["sha"] == two.git("rev-parse", "HEAD")
    wait_until(lambda: [file["filename"] for file in repo.call("GET", "/pulls/2/files")] == ["two.md"])


def test_a_pull_request_from_a_fork_is_adopted_after_a_rename(world, repo, gitea):
    repo.call("POST", "/forks", by="me", name=repo.name)
    world.git("remote", "rename", "origin", "upstream")
    world.git("remote", "add", "origin", f"{gitea.url}/me/{repo.name}.git")
    project = world.new("Add retries", "--workflow", "quick").advance()
    repo.call("PATCH", "", name=f"{repo.name}-renamed")
    repo.name += "-renamed"
    project.relay("pr", "open")
    project.relay("pr", "open")
    assert [pull["head"]["repo"]["owner"]["login"] for pull in repo.pulls()] == ["me"]

    world.git("switch", "-c", "by-hand")
    world.commit({"hand.txt": "x\n"})
    world.git("push", "origin", "by-hand")
    world.git("switch", "main")
    repo.call("POST", "/pulls", head="me:by-hand", base="main", title="By hand", by="me")
    assert world.json("adopt", "2", "--no-launch")["branch"] == "by-hand"
