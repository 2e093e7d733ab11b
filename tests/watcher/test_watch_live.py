"""The watcher process, and acting on what it finds."""

import re

import pytest

from tests.rig import agents, author
from tests.rig.author import SLUG, TASK
from tests.rig.model import Say, Shell
from tests.rig.world import wait_until, write

pytestmark = pytest.mark.slow

QUICK = ("--workflow", "quick")


@pytest.fixture
def watching(world):
    world.configure(watch_pull_requests=True, watch_pulse_seconds=0.5)


def watchers(world):
    return world.processes("serve")


def fixer(request):
    """What the skills say to do, for one wake."""
    digest = (yield Shell(f"relay pr watch digest {SLUG}")).last
    if "needs a docstring" in digest:
        refused = yield Shell(
            f"{author.commit('Document', '# Retries.' + chr(10) + author.CODE)} && relay pr push 2>&1"
        )
        assert "needs a review first" in refused.last
        pushed = yield Shell("relay phase run review 2>&1 && relay pr push 2>&1")
        assert "Updated https://" in pushed.last, pushed.last
    else:
        item = re.search(r"relay pr reply (\S+)", digest.replace("reply ITEM", ""))[1]
        replied = yield Shell(f"echo 'Outages are brief.' | relay pr reply {item} --body-file - --resolve 2>&1")
        assert "Replied" in replied.last, replied.last
    return (yield Say("Dealt with."))


def test_from_failed_ci_to_merge_with_codex_in_its_sandbox(world, watching):
    agents.trust_codex_hooks(world.home)
    change = {"client.py": author.CODE, "test_client.py": f"from client import fetch\n\n{author.TEST}"}
    world.new(TASK, "--agent", "codex", *QUICK).advance(files=change)

    def session(first):
        yield Shell("relay pr open")
        request = yield Say("Opened.")
        while True:
            yield Shell("relay inbox")  # or the end of the turn may bring the same mail again
            request = yield from fixer(request)

    reviewer = author.headless()
    world.model.play(lambda first: (reviewer if "Phase: review" in first.last else session)(first))
    pane = world.terminal("relay", "resume", SLUG)
    pane.wait_for("Opened.")
    (pull,) = world.origin.pulls
    wait_until(lambda: "relay-watch" in pane.run("list-windows"))
    first_head = pull.head_sha
    pull.check("lint", "FAILURE", log="client.py needs a docstring")
    pane.wait_until(
        lambda: (f"At {pull.head_sha[:12]}" in pull.body and pull.head_sha != first_head) or world.model.check()
    )
    pull.check("lint")
    thread = pull.comment_on("client.py", 1, "Why three?")
    pane.wait_until(lambda: thread.resolved or world.model.check())
    assert len(thread.comments) == 2 and "Outages are brief." in thread.comments[1].body
    pull.approve()
    wait_until(lambda: "approved and green" in world.relay().stdout)
    pull.merge("squash")
    wait_until(lambda: not watchers(world) and "relay-watch" not in pane.run("list-windows"))
    log = world.relay("pr", "watch", "status", "--follow").stdout
    assert log.count("woke") == 2 and "merged" in log and "Why three" not in log


@pytest.mark.unproved
def test_headless_run_takes_the_work_when_asked_to(world, watching):
    pull = world.new(TASK, *QUICK).publish()
    world.model.play(fixer)
    world.relay("pr", "watch", "start", SLUG, "--fix")
    thread = pull.comment_on(f"{SLUG}.md", 1, "Why?")
    wait_until(lambda: thread.resolved or world.model.check())
    assert "name: pr-monitor" in world.model.requests[0].text
    wait_until(lambda: world.json("status", SLUG)["session"] == "gone")
    assert world.json("inbox", "-p", SLUG) == []


@pytest.mark.unproved
def test_one_process_serves_all_returns_on_resume_and_gives_way_to_a_newer_relay(world, watching):
    first, second = (world.new(task, *QUICK) for task in ("One task", "Two task"))
    for project in (first, second):
        project.publish()
    (process,) = watchers(world)
    process.kill()
    wait_until(lambda: "the watcher is not running" in world.relay().stdout)
    world.relay("resume", first.slug, "--headless")
    (revived,) = watchers(world)

    write(world.relay_home, {"run/watcher.build": "an older installation"})
    world.relay("pr", "watch", "start", first.slug)
    wait_until(lambda: len(watchers(world)) == 1 and watchers(world) != [revived])
    world.relay("pr", "watch", "stop", first.slug)
    first.relay("pr", "push")
    assert [watch["slug"] for watch in world.json("pr", "watch", "status")["watches"]] == [second.slug]
    world.relay("archive", second.slug, "--force")
    wait_until(lambda: not watchers(world))


def test_rebase_takes_in_a_reviewers_commit_and_keeps_the_review(world):
    project = world.new(TASK, *QUICK)
    assert "has not been published" in project.relay("pr", "push", code=1).stderr
    pull = project.publish()
    main = world.origin.commit("main", {"newer": "x"})
    assert "Updated" in project.relay("pr", "rebase").stdout
    assert project.git("rev-parse", f"{pull.head_sha}~") == main

    world.origin.commit(project.branch, {"theirs": "x"}, "Apply suggestion")
    project.commit({"mine": "x"}, "Fix")
    project.review()
    assert "relay pr rebase" in project.relay("pr", "push", code=1).stderr
    assert "needs a new review. Go on with: relay phase run review" in project.relay("pr", "rebase").stderr
    assert world.json("status")["active"][0]["phase"] == "review"
    project.review()
    assert "`relay pr push` runs the checks" in project.relay("phase", "done", "review").stdout
    project.relay("pr", "push")
    assert project.git("log", "--format=%s", f"{main}..{pull.head_sha}").split("\n") == [
        "Fix",
        "Apply suggestion",
        "Add retries",
    ]


def test_rebase_stops_at_a_conflict_and_a_failing_fix_is_not_pushed(world):
    project = world.new(TASK, *QUICK)
    pull = project.publish({"README.md": "mine\n"})
    head = pull.head_sha
    world.origin.commit("main", {"README.md": "theirs\n", "only-theirs": "x"})
    for _ in range(2):
        assert "in README.md" in project.relay("pr", "rebase", code=1).stderr
    project.commit({"README.md": "both\n", "test_client.py": "assert False"})
    project.git("-c", "core.editor=true", "rebase", "--continue")
    assert "and README.md, test_client.py changed since\n" in project.relay("pr", "push", code=1).stderr
    project.review()
    assert "failed with exit code 1" in project.relay("pr", "push", code=1).stderr and pull.head_sha == head


@pytest.mark.unproved
def test_rerun_and_reply_by_hand(world):
    project = world.new(TASK, *QUICK)
    pull = project.publish()
    pull.check("tests", "FAILURE")
    pull.comment("Why?")
    items = {item["kind"]: item["id"] for item in world.json("pr", "watch", "digest", SLUG)["items"]}
    project.relay("pr", "rerun", "tests")
    assert pull.checks[-1].result is None
    write(world.root, {"reply.md": "Because."})
    for said in ("Replied", "Already answered"):
        assert said in project.relay("pr", "reply", items["comment"], "--body-file", world.root / "reply.md").stdout
    assert len(pull.comments) == 2 and world.json("pr", "watch", "tick", SLUG)["attention"] == []
