"""A stack, driven by hand."""

import random
import threading
import time

import pytest

from relay_cli.actions import handlers
from relay_cli.mail import mailbox
from relay_cli.sessions import launcher, registry, requests
from relay_cli.stacks import records, shipping, sync
from relay_cli.store.locks import locked
from tests.rig.lead import session
from tests.rig.model import Say, Shell
from tests.rig.stacker import NAMES, STACK, Stacker, fix
from tests.rig.timeline import timeline
from tests.rig.world import wait_until, write

OWN = [["one.md"], ["two.md"], ["three.md"]]


def wakes(world):
    """What a sync on nobody's behalf tells the orchestrator, which reads it."""
    with timeline(world):
        shipping.advance(records.find(STACK))
        return read_mail()


def read_mail():
    mail = mailbox.waiting(STACK)
    for message in mail:
        mailbox.acknowledge(STACK, message["id"])
    return [message["body"] for message in mail]


@pytest.mark.slow
def test_fix_cascades_and_each_kind_of_merge_advances(world):
    stack = Stacker(world, NAMES[:2])
    stack.add("three").advance().relay("pr", "open")
    (one, two, three), (first, second, third) = stack.layers, stack.pulls
    assert [pull.base for pull in stack.pulls] == ["main", one.branch, two.branch] and stack.shown() == OWN
    assert "1. **#1 Build one** (this pull request)\n1. #2 Build two\n1. #3 Build three" in first.body
    assert world.json("stack", "add", STACK, "Build two", "--name", "two")["slug"] == "two"
    world.origin.commit("main", {"newer": "x"})
    assert stack.pushed() == []

    second.edit(body=f"A person's words.\n\n{second.body}")
    fix(one, {"one.md": "fixed\n"})
    assert stack.sync().count("$ python3 test_client.py") == 3
    assert stack.heads() == stack.tips() and stack.shown() == OWN
    assert (three.worktree / "one.md").read_text() == "fixed\n"

    first.merge("merge")
    assert stack.pushed() == [] and second.base == "main" and stack.shown() == OWN[1:]
    assert "#1 Build one (merged)" in second.body and second.body.startswith("A person's words.")
    thread = second.comment_on("two.md", 1, "Why?")
    assert (
        f"relay stack deliver {STACK}"
        in world.relay("pr", "watch", "digest", "two", env={"RELAY_SESSION": STACK}).stdout
    )
    assert "two needs attention:" in world.relay("stack", "status", STACK).stdout
    second.resolve(thread)
    second.approve()
    second.check("tests")
    world.relay("pr", "watch", "tick", "two")
    rows = [line.split() for line in world.relay("stack", "status", STACK).stdout.splitlines()[-4:]]
    assert [row[1] for row in rows] == ["three", "two", "one", "main"] and rows[2][2] == "merged"
    assert rows[1][2:] == ["published", second.url, "passed", "approved"]

    second.merge("rebase", delete_branch=True)
    world.relay("gc")
    assert two.worktree.exists() and not one.worktree.exists(), "only a layer whose merge is recorded may go"
    assert stack.pushed() == ["three"] and stack.shown() == OWN[2:]
    assert three.git("rev-parse", "HEAD~") == world.origin.branches["main"]
    third.merge("squash")
    assert world.json("stack", "sync", STACK)["sync"]["finished"]
    assert (stack.project.worktree / "three.md").exists()
    for name in ("requirements.md", "plan.md", "verification.md"):
        stack.project.write(name, "Bills go out.\n")
    for phase in ("outline", "ship", "verify"):
        stack.project.relay("phase", "done", phase)
    world.relay("gc")
    assert world.json("status")["active"] == []


@pytest.mark.slow
def test_child_that_github_closed_comes_back_with_its_reviews_even_after_a_kill(world):
    stack = Stacker(world, NAMES[:2])
    first, second = stack.pulls
    second.approve()
    first.merge("squash", delete_branch=True, children="close")
    assert second.state == "closed"
    hang = world.github.faults.hang("PATCH", after=True)
    process = world.spawn("stack", "sync", STACK)
    wait_until(lambda: hang.struck and second.state == "open")
    process.kill()
    assert first.head in world.origin.branches
    stack.sync()
    assert (second.state, second.base, len(second.opinions), len(world.origin.pulls)) == ("open", "main", 1, 2)
    assert first.head not in world.origin.branches and stack.shown() == [["two.md"]]


@pytest.mark.slow
def test_reviewers_commits_are_taken_in_and_wait_for_a_review(world):
    stack = Stacker(world, NAMES[:2])
    (one, two), (first, second) = stack.layers, stack.pulls
    fix(one, {"one.md": "fixed\n"})
    stack.sync()
    theirs = world.origin.commit(two.branch, {"two.md": "suggested\n"}, "Suggest")
    first.merge("squash")
    assert "two: not pushed, because its change needs a review" in stack.sync() and second.head_sha == theirs
    world.origin.commit(two.branch, {"two.md": "suggested again\n"}, "Suggest again")
    two.commit({"mine": "x"}, "Mine")
    stack.sync()
    two.review()
    assert stack.pushed() == ["two"]
    subjects = two.git("log", "--format=%s", f"origin/main..{second.head_sha}").split("\n")
    assert subjects == ["Mine", "Suggest again", "Suggest", "Add retries"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_branch_that_github_updated_is_kept(world, method):
    stack = Stacker(world, NAMES[:2])
    world.origin.commit("main", {"newer": "x"})
    updated = stack.pulls[0].update_branch(method)
    stack.sync()
    assert stack.heads() == stack.tips() and stack.heads()[0] == updated and stack.shown() == OWN[:2]
    stack.pulls[0].merge("squash", delete_branch=True)
    updated = stack.pulls[1].update_branch(method)
    stack.sync()
    assert stack.layers[1].git("diff", "--name-only", "origin/main", "HEAD") == "two.md"
    assert stack.heads() == stack.tips() and (stack.heads()[1] == updated) == (method == "rebase")
    assert stack.layers[1].git("rev-list", "--count", "origin/main..") == "1"


@pytest.mark.agent
def test_dirty_or_working_layer_is_left_alone_its_question_is_passed_on_and_a_failing_one_is_not_pushed(world):
    stack = Stacker(world, NAMES[:2])
    two, before = stack.layers[1], stack.tips()
    write(two.worktree, {"draft": "x"})
    stack.pulls[0].merge("squash")
    assert "two: left alone, because it has uncommitted work: draft" in stack.sync() and stack.tips() == before
    released = threading.Event()

    def agent(first):
        released.wait(60)
        yield Shell("relay ask 'Which currency?'")
        yield Say("Asked.")

    world.model.play(agent)
    world.relay("send", "two", "Look at this.")
    with timeline(world), launcher.hold(STACK, handlers.for_launcher()):  # it does the work, as for an orchestrator
        delivery = world.spawn("stack", "deliver", STACK, env={"RELAY_SESSION": STACK})
        wait_until(lambda: world.model.requests)
        write(two.worktree, {"draft": None})
        assert "two: left alone, because its agent is working" in stack.sync() and stack.tips() == before
        write(two.worktree, {"draft": "x"})
        released.set()
        said = delivery.communicate(timeout=60)[0]
    assert delivery.returncode == 3 and "two asks: Which currency?" in said and "relay answer two" in said
    write(two.worktree, {"draft": None})
    world.relay("answer", "two", "Euros.", "--no-launch")
    world.relay("ack", "-p", "two", *(message["id"] for message in world.json("inbox", "-p", "two")))
    world.origin.commit("main", {"test_client.py": "import os\nassert not os.path.exists('two.md')\n"})
    assert "two was not pushed: `python3 test_client.py` failed" in stack.sync(code=1)
    assert stack.heads() == before != stack.tips()


@pytest.mark.slow
def test_delivery_does_not_wait_for_ever_on_an_agent_that_has_given_up(world):
    stack = Stacker(world, ["one"], published=False)
    with session(world, "one", "working") as report:
        report("idle", at=time.time() - 301)
        said = world.relay("stack", "deliver", STACK, code=1).stderr
        assert "the agent of one has stopped at implement" in said and "relay attach one" in said
        world.relay("send", "one", "Carry on")
        delivery = world.spawn("stack", "deliver", STACK)
        assert any("running in a tab" in line for line in delivery.stdout)
        report("working")
        world.relay("ack", "-p", "one", world.json("inbox", "-p", "one")[0]["id"])
        stack.layers[0].publish()
        report("idle")
        assert delivery.wait(60) == 0


@pytest.mark.slow
def test_fix_that_a_live_agent_makes_for_its_mail_is_carried_upward(world):
    stack = Stacker(world, NAMES[:2])
    with session(world, "one", "idle") as report:
        sent = world.json("send", "one", "Say fixed")
        delivery = world.spawn("stack", "deliver", STACK)
        assert any("one: running in a tab" in line for line in delivery.stdout)
        report("working")
        fix(stack.layers[0], {"one.md": "fixed\n"})
        world.relay("ack", "-p", "one", sent["id"])
        report("idle")
        assert delivery.wait(60) == 0
    assert world.origin.git("show", f"{stack.heads()[1]}:one.md") == "fixed"


@pytest.mark.slow
def test_conflict_stops_and_is_aborted_or_continued(world):
    stack = Stacker(world)
    one, _, three = stack.layers
    fix(one, {"three.md": "early\n"})
    tips, heads = stack.tips(), stack.heads()
    said = stack.sync(code=1)
    assert "three conflicts in three.md" in said and "rebase/SKILL.md" in said and stack.tips() != tips
    assert f"relay stack sync {STACK} --continue\n" in said and f"relay stack sync {STACK} --abort\n" in said
    assert "three has stopped at a conflict in three.md" in world.relay("stack", "status", STACK).stdout
    (wake,) = wakes(world)
    assert "three conflicts in three.md" in wake and wakes(world) == []
    stack.sync("--abort")
    assert (stack.tips(), stack.heads()) == (tips, heads) and three.git("status", "--porcelain") == ""
    assert "has stopped halfway" in stack.sync("--abort", code=1)
    for flags in ((), ("--continue",)):
        assert "three conflicts in three.md" in stack.sync(*flags, code=1)
    write(three.worktree, {"three.md": "both\n"})
    three.git("add", "three.md")
    assert "three: not pushed, because its change needs a review" in stack.sync("--continue")
    three.review()
    assert stack.pushed() == ["three"] and stack.shown() == [["one.md", "three.md"], *OWN[1:]]


@pytest.mark.slow
def test_unpublished_layers_move_locally_also_after_a_kill_inside_git(world):
    stack = Stacker(world, published=False)
    for layer in stack.layers:
        layer.commit({f"{layer.slug}.md": "x"}, layer.slug)
    hook = world.repo / ".git/hooks/post-commit"
    hook.write_text('#!/bin/sh\nrm "$0"; touch "$HOME/inside"; sleep 600\n')
    hook.chmod(0o755)
    process = world.spawn("stack", "sync", STACK)
    wait_until((world.home / "inside").exists)
    world.kill_everything(first=process)
    assert "test_client.py" not in stack.sync()
    assert stack.layers[2].git("log", "--format=%s", "main..").split() == ["three", "two", "one"]
    assert list(world.origin.branches) == ["main"] and world.github.requests == []
    assert "has to be pushed first" in stack.layers[1].advance().relay("pr", "open", code=1).stderr


@pytest.mark.slow
def test_merge_just_after_the_fetch_does_not_cost_the_next_layer_its_base(world):
    stack = Stacker(world, NAMES[:2])
    world.origin.commit("main", {"newer": "x"})
    hook = world.repo / ".git/hooks/reference-transaction"
    hook.write_text(
        '#!/bin/sh\n[ "$1" = committed ] && grep -q origin/main || exit 0\n'
        'touch "$HOME/fetched"; while [ -e "$0" ]; do sleep 0.05; done\n'
    )
    hook.chmod(0o755)
    process = world.spawn("stack", "sync", STACK)
    wait_until((world.home / "fetched").exists)
    main = stack.pulls[0].merge("squash")
    hook.unlink()
    assert process.wait(60) == 0 and world.git("rev-parse", f"{stack.heads()[1]}~") == main


@pytest.mark.slow
def test_plain_remote_is_polled_for_merges_by_content_and_each_failed_check_wakes_once(world):
    world.git("remote", "set-url", "origin", world.origin.path)
    world.configure(watch_pulse_seconds=0.001)
    stack = Stacker(world, NAMES[:2])
    two, runs = stack.layers[1], world.home / "runs"
    with timeline(world):
        periodic_task = shipping.periodic_task(records.find(STACK))

        def poll():
            periodic_task()
            return read_mail()

        assert poll() == []
        main = world.origin.commit("main", {"one.md": "retry\n"}, "Squashed")
        assert poll() == [] and world.git("rev-parse", f"{world.origin.branches[two.branch]}~") == main
        for number in (1, 2):
            fix(two, {"test_client.py": f"open({str(runs)!r}, 'a').write('{number}')\nassert False\n"})
            (wake,) = poll()
            assert "two failed its checks" in wake and poll() == []
        assert runs.read_text() == "12", "a check that has failed is not run again at each pulse"
        world.origin.git("fetch", str(world.repo), f"{two.branch}:main")
        (wake,) = poll()
        assert "Every layer has merged" in wake and poll() == [] and world.github.requests == []


@pytest.mark.slow
def test_layers_go_in_one_push_and_one_that_is_refused_holds_up_only_those_above(world):
    world.git("remote", "set-url", "origin", world.origin.path)
    stack, pushes = Stacker(world), world.home / "pushes"
    hook = world.repo / ".git/hooks/pre-push"
    hook.write_text(
        f'#!/bin/sh\ncut -d" " -f3 | tee "$HOME/last" | xargs >> {pushes}\n! grep -f "$HOME/refused" "$HOME/last"\n'
    )
    hook.chmod(0o755)
    write(world.home, {"refused": ""})
    fix(stack.layers[0], {"one.md": "fixed\n"})
    assert stack.pushed() == list(NAMES) and len(pushes.read_text().splitlines()) == 1

    def are_pushed():
        return [
            world.origin.branches[layer.branch] == tip for layer, tip in zip(stack.layers, stack.tips(), strict=True)
        ]

    write(world.home, {"refused": "two\n"})
    fix(stack.layers[0], {"one.md": "fixed again\n"})
    assert "cannot push relay/two to origin" in stack.sync(code=1) and are_pushed() == [True, False, False]
    write(world.home, {"refused": ""})
    assert stack.pushed() == ["two", "three"] and are_pushed() == [True] * 3


@pytest.mark.slow
def test_front_does_not_wait_for_slow_checks_above_it(world, monkeypatch):
    stack = Stacker(world, NAMES[:2])
    fix(stack.layers[0], {"one.md": "fixed\n"})
    monkeypatch.setattr(sync, "GATHER_SECONDS", 0)
    said = []
    with timeline(world):
        sync.run(records.find(STACK), said.append)
    assert [line.split()[0] for line in said if "pushed to" in line or line[0] == "$"] == ["$", "one:", "$", "two:"]


@pytest.mark.slow
def test_front_that_github_blocks_for_being_behind_is_moved_each_time(world):
    stack = Stacker(world, ["one"])
    world.origin.protect(up_to_date=True)
    for number in range(2):
        main = world.origin.commit("main", {"newer": str(number)})
        with timeline(world), locked(registry.lock_file(STACK)):  # as a live session does
            world.relay("pr", "watch", "tick", "one")
            assert len(list(requests.folder(STACK).glob("*.json"))) == number + 1
        assert wakes(world) == [] and world.git("rev-parse", f"{stack.heads()[0]}~") == main


@pytest.mark.slow
def test_closed_layer_stops_the_sync_and_one_merged_into_the_layer_below_goes_with_that(world):
    stack = Stacker(world)
    first, second, third = stack.pulls
    tips = stack.tips()
    second.close()
    assert f"{second.url} was closed without merging" in stack.sync(code=1)
    second.reopen()
    assert stack.tips() == tips
    third.merge("squash")
    assert "took in" in (printed := stack.sync()) and "merged into two" in printed
    assert [layer["merged"] for layer in world.json("stack", "status", STACK)["layers"]] == [False] * 3
    stack.layers[1].review()
    world.relay("stack", "drop", STACK, "one")
    assert (first.state, second.base, stack.shown()) == ("closed", "main", [["three.md", "two.md"]])
    assert "Build one" not in second.body
    assert "not an unmerged layer" in world.relay("stack", "drop", STACK, STACK, code=1).stderr
    world.relay("stack", "drop", STACK, "two")
    assert stack.shown() == [["three.md"]], "what was merged into a dropped layer is offered again"


@pytest.mark.slow
def test_fork_opens_one_pull_request_at_a_time(world):
    world.github.fork(world.origin, "octocat")
    world.git("remote", "rename", "origin", "upstream")
    world.git("remote", "add", "origin", "https://github.com/octocat/widgets.git")
    stack = Stacker(world, ["one"])
    assert "opens when one has merged" in stack.add("two").advance().relay("pr", "open", code=3).stderr
    assert stack.pushed() == []
    stack.pulls[0].merge("squash")
    world.relay("pr", "watch", "tick", "one")
    wait_until(lambda: len(world.origin.pulls) == 2)  # with no session alive
    assert stack.pushed() == [] and f"relay stack sync {STACK}" not in world.relay().stdout
    second = world.origin.pulls[1]
    assert (second.base, list(second.files())) == ("main", ["two.md"]) and "**#2 Build two**" in second.body


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_after_random_edits_merges_and_kills_each_layer_holds_its_own_change(world, seed):
    dice, stack = random.Random(seed), Stacker(world)
    waiting = list(zip(stack.layers, stack.pulls, strict=True))
    own = {layer.slug: {f"{layer.slug}.md": "retry"} for layer in stack.layers}
    for step in range(5):
        layer, pull = dice.choice(waiting)
        act = dice.choice(["edit", "amend", "suggest", "merge", "merge", "trunk"])
        if act == "merge" and len(waiting) > 1:
            how = dice.choice(["merge", "squash", "rebase"]), dice.random() < 0.6, dice.choice(["retarget", "close"])
            waiting.pop(0)[1].merge(*how)
        elif act in ("merge", "trunk"):
            world.origin.commit("main", {"trunk.md": str(step)})
        else:
            files = {dice.choice([f"{layer.slug}.md", f"{layer.slug}-{step}.md"]): f"step {step}"}
            own[layer.slug] |= files
            if act == "suggest":
                world.origin.commit(pull.head, files)
            else:
                write(layer.worktree, files)
                layer.git("add", "--all")
                layer.git("commit", "-m", f"Step {step}", *["--amend"] * (act == "amend"))
                layer.review()
        flags = ["--rebase"] * (dice.random() < 0.4)
        stack.sync(*flags, seconds=dice.uniform(0.02, 0.8), with_children=False, code=None)
        wait_until(lambda: not world.processes())
        if "needs a review" in stack.sync(*flags):
            assert act == "suggest"
            layer.review()
            stack.sync()
        below = "main"
        for layer, pull in waiting:
            assert (pull.state, pull.base, pull.head_sha) == ("open", below, layer.git("rev-parse", "HEAD"))
            assert {name: layer.git("show", f"HEAD:{name}") for name in pull.files()} == own[layer.slug]
            assert layer.git("status", "--porcelain") == ""
            if below != "main":
                layer.git("merge-base", "--is-ancestor", below, "HEAD")
            below = layer.branch
