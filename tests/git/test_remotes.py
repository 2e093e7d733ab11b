"""Which repository a project starts from, and which gets its pull request."""

import pytest

from tests.rig.stacker import NAMES, STACK, Stacker
from tests.rig.world import write

pytestmark = pytest.mark.unproved


def add_upstream(world, related=True):
    """vendor/widgets, one commit ahead of origin."""
    vendor = world.github.create_repo("vendor/widgets")
    if related:
        vendor.git("fetch", world.origin.path, "main:main")
    vendor.commit("main", {"newer": "x"})
    world.origin.parent = vendor
    world.git("remote", "add", "upstream", "https://github.com/vendor/widgets.git")
    return vendor


def ready(world):
    return world.new("Add retry logic", "--workflow", "quick").advance()


@pytest.mark.slow
@pytest.mark.parametrize("why", ["gh", "gh by name", "file", "git", "unrelated"])
def test_upstream_is_passed_over(world, why):
    vendor = add_upstream(world, related=why != "unrelated")
    if why == "file":
        world.land({".relay.toml": '\ufeffremote = "origin"\r\nchecks = ["true"]\r\n'})
    elif why == "git":
        world.git("config", "remote.upstream.gh-resolved", "base")
        world.git("config", "relay.remote", "origin")
    elif why != "unrelated":
        world.git(
            "config",
            *(
                ("remote.origin.gh-resolved", "base")
                if why == "gh"
                else ("remote.upstream.gh-resolved", "Acme/widgets")
            ),
        )
    project = ready(world)
    assert project.view["start_sha"] == world.origin.branches["main"]
    assert project.publish() and not vendor.pulls


def test_setting_that_cannot_hold_is_named(world):
    add_upstream(world, related=False)
    for name, problem in (("orign", "has only origin, upstream"), ("upstream", "no history in common")):
        write(world.repo, {".relay.toml": f'remote = "{name}"'})
        assert problem in world.relay("new", "Add retry logic", "--no-launch", code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["y", "n"])
def test_upstream_is_announced_and_asked_about_once(world, answer):
    vendor = add_upstream(world)
    assert "will open in vendor/widgets" in world.relay("new", "Add a log", "--no-launch").stderr
    terminal = world.terminal("sh", "-c", "relay new 'Add one' --no-launch; relay new 'Add two' --no-launch; cat")
    terminal.wait_for("Is that right")
    terminal.keys(answer, "Enter")
    terminal.wait_for("relay resume add-two")
    assert world.project("add-two").view["start_sha"] == (vendor if answer == "y" else world.origin).branches["main"]


@pytest.mark.slow
def test_remote_added_later_takes_no_pull_request(world):
    opened, project = world.new("Add a log", "--workflow", "quick"), ready(world)
    pull = opened.publish()
    vendor = add_upstream(world)
    assert "git config relay.remote origin" in project.relay("pr", "open", code=1).stderr
    assert pull.url in opened.relay("pr", "open").stdout
    assert opened.relay("pr", "watch", "tick") and not vendor.pulls


@pytest.mark.slow
def test_fork_in_the_same_organisation_whose_owner_was_renamed(world):
    fork = world.github.create_repo("acme/widgets-next", parent=world.origin)
    world.git("remote", "rename", "origin", "upstream")
    world.git("remote", "add", "origin", "https://github.com/acme/widgets-next.git")
    project = ready(world)
    world.origin.commit(project.branch, {"namesake": "x"})
    namesake = world.origin.open_pull(project.branch, body="Not ours")
    for repo in (world.origin, fork):
        world.github.rename(repo, f"apex/{repo.name}")
    pull = project.publish()
    assert (pull.source, namesake.body) == (fork, "Not ours")
    assert f"Updated {pull.url}" in project.relay("pr", "open").stdout


def test_layer_in_a_native_stack_waits_for_github_to_retarget_it(world):
    first, second = Stacker(world, NAMES[:2]).pulls
    second.in_native_stack, head = True, second.head_sha
    first.merge("squash")
    assert "GitHub's own stacks" in world.relay("stack", "sync", STACK, code=None).stderr
    assert second.head_sha == head
    second.edit(base="main")
    world.relay("stack", "sync", STACK)
    assert list(second.files()) == ["two.md"]


def test_push_lists_only_its_own_branch(world):
    world.origin.commit("theirs", {"theirs.md": "x"})
    project, trace = world.new("Task", "--workflow", "quick").advance(), world.root / "trace"
    project.relay("pr", "open", env={"GIT_TRACE": str(trace)})
    listings = [line for line in trace.read_text().splitlines() if "git ls-remote --heads" in line]
    assert any(line.endswith(f"origin refs/heads/{project.branch}") for line in listings)
    assert all(" origin refs/heads/" in line for line in listings)
