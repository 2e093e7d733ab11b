"""Running a program: dispatch, the caps, tick, change requests and cleaning up."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig import herdr
from tests.rig.lead import Lead, session
from tests.rig.world import SAMPLE, wait_until, write

pytestmark = pytest.mark.unproved


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def used(lead):
    capacity = lead.json("queue")["capacity"]
    return capacity["building"], capacity["open_prs"]


@pytest.mark.slow
def test_racing_dispatches_respect_the_cap_and_a_failed_one_keeps_no_slot(world):
    lead = Lead(world).begin("", "", "", "", "")
    world.new("Something else", "--name", "shop-w5")
    assert "outside this program" in lead("dispatch", "w5", "--no-launch", code=1).stderr and used(lead) == (0, 0)
    done = at_once(*(lambda n=n: lead("dispatch", f"w{n}", "--no-launch", code=None) for n in range(1, 5)))
    (refused,) = (one for one in done if one.returncode)
    assert "which is the limit" in refused.stderr and used(lead) == (3, 0)
    lead("item cancel", lead.ids("active")[0])
    lead.dispatch(lead.ids("ready")[0])
    assert used(lead) == (3, 0)


@pytest.mark.slow
def test_one_of_three_gets_the_only_slot_and_it_is_handed_on_by_mail(world):
    lead = Lead(world).begin("", "", "")
    lead("update", "--max-open-prs", "1")
    projects = {item: lead.dispatch(item).advance() for item in ("w1", "w2", "w3")}
    done = at_once(*(lambda p=p: p.relay("pr", "open", code=None) for p in projects.values()))
    assert sorted(one.returncode for one in done) == [0, 3, 3] and len(world.origin.pulls) == 1
    assert used(lead) == (2, 1) and lead("queue").stdout.count("waiting for a pull request slot") == 2
    (winner,) = (item for item, one in zip(projects, done, strict=True) if one.returncode == 0)

    lead("item cancel", winner)
    projects.pop(winner).relay("pr", "open")  # updating its pull request takes no slot again
    (woken,) = (item for item in projects if lead.mail(item))
    (last,) = projects.keys() - {woken}
    assert "relay pr open" in lead.mail(woken)[0] and used(lead) == (2, 1)
    projects[last].relay("pr", "open", code=3)
    lead("item block", woken)
    assert "relay pr open" in lead.mail(last)[0]
    projects[last].relay("pr", "open")
    lead("item unblock", woken)
    projects[woken].relay("pr", "open", code=3)
    world.origin.pulls[-1].merge()
    world.relay("pr", "watch", "tick", projects[last].slug)
    projects[woken].relay("pr", "open")
    assert lead.mail() == []


@pytest.mark.slow
def test_tick_sees_each_kind_of_merge_and_writes_nothing_without_news(world):
    lead = Lead(world).begin("", "", "", "--depends-on w1,w2,w3")
    pulls = [lead.dispatch(item).publish() for item in ("w1", "w2", "w3")]
    assert used(lead) == (0, 3)
    lead("tick")
    before = lead.files()
    assert "Nothing has changed" in lead("tick").stdout and lead.files() == before
    pulls[0].close()
    assert lead.json("tick")["changes"] == ["w1 was closed without merging"] and used(lead) == (0, 2)
    assert "was closed" in lead.refused("worker request-change", "w1", "--body", "More")
    assert "not merged or cancelled" in lead.refused("worker cleanup", "w1")
    pulls[0].reopen()
    assert lead.json("tick")["capacity"]["open_prs"] == 3
    for pull, method in zip(pulls, ("merge", "squash", "rebase"), strict=True):
        assert lead.ids("ready") == []
        pull.merge(method, delete_branch=True)
        assert lead.json("tick")["changes"] == [f"w{pull.number} merged"]
    assert used(lead) == (0, 0) and len(list(lead.dispatch("w4").worktree.glob("shop-w*.md"))) == 3


@pytest.mark.slow
def test_squash_on_a_plain_remote_unblocks_an_item_in_another_repository(world):
    other = world.root / "gadgets"
    world.git("init", other)
    world.commit(SAMPLE, cwd=other)
    world.git("remote", "set-url", "origin", world.origin.path)
    lead = Lead(world).begin("", f"--depends-on w1 --repo {other}")
    project = lead.dispatch("w1").advance(files={"shop-w1.txt": "retry\n"})
    project.relay("pr", "open")
    assert lead.json("tick")["changes"] == ["w1 is in review"]
    world.origin.commit("main", {"shop-w1.txt": "retry\n"}, "Squashed")
    assert "w1: its pull request is merged" in lead("patrol tick").stdout
    assert lead.json("tick")["changes"] == ["w1 merged"]
    assert lead.dispatch("w2").worktree.is_relative_to(other) and not world.github.requests


@pytest.mark.slow
def test_missing_or_unreadable_child_is_a_warning_that_frees_no_slot(world):
    lead = Lead(world).begin("", "", "--depends-on w1", "")
    lead("update", "--max-building", "1")
    lead.dispatch("w1").publish()
    project = lead.dispatch("w2")
    shutil.rmtree(project.dir.with_name("shop-w1"))
    project.write("state.json", "{")
    view = lead.json("tick")
    assert "missing" in view["warnings"]["w1"] and "state.json" in view["warnings"]["w2"] and not view["changes"]
    assert lead("queue").stdout.count("warning: ") == 2 and used(lead) == (1, 1)
    assert "limit" in lead.refused("dispatch", "w4", "--no-launch") and lead.ids("blocked") == ["w3"]
    assert lead("resume", "--no-launch").stderr.count("warning: w") == 2


@pytest.mark.slow
def test_change_request_goes_by_what_github_says_now(world):
    lead = Lead(world).begin("")
    pull = lead.dispatch("w1").publish()

    def request(body):
        routed = lead.json("worker request-change", "w1", "--body", body)
        return routed["route"], routed["item"]

    world.github.faults.fail(status=500, times=None)
    assert "500" in lead.refused("worker request-change", "w1", "--body", "Rename it")
    world.github.faults.clear()
    with session(world, "shop-w1", "idle"):
        assert sorted(at_once(*[lambda: request("Rename it")] * 2)) == [("repeated", "w1"), ("worker", "w1")]
    assert ["Rename it" in body for body in lead.mail("w1")] == [True]
    world.origin.protect(queue=True)
    pull.enqueue()
    assert request("Log it") == ("follow-up", "w2")
    pull.dequeue()
    pull.approve()
    assert [request("Time it"), request("Time it")] == [("follow-up", "w3"), ("repeated", "w3")]
    assert lead.ids("blocked") == ["w2", "w3"]
    pull.merge(bypass=True)
    assert request("Cache it") == ("follow-up", "w5")
    assert request("Rename it") == ("repeated", "w4"), "the merge came before the change"
    (started,) = lead.json("worker list")
    assert started["id"] == "w5" and started["session"] != "gone" and "Cache it" not in str(lead.mail("w1"))


@pytest.mark.slow
def test_cleanup_waits_for_a_busy_worker_can_be_rerun_and_loses_no_work(world):
    lead = Lead(world).begin("")
    project = lead.dispatch("w1")
    project.publish().merge("squash")
    project.commit({"late.txt": "after the merge"})
    write(project.worktree, {"draft.txt": "not committed"})
    lead("tick")
    with session(world, "shop-w1", "working"):
        assert "is working" in lead.refused("worker cleanup", "w1")
    world.git("worktree", "lock", project.worktree)
    assert "locked worktree" in lead("worker cleanup", "w1", code=1).stderr and not lead.item("w1")["cleaned"]
    world.git("worktree", "unlock", project.worktree)
    lead("worker cleanup", "w1")
    before = lead.files()
    lead("worker cleanup", "w1")
    assert lead.files() == before and lead.item("w1")["cleaned"] and not project.worktree.exists()
    world.relay("restore", "shop-w1")
    assert (project.worktree / "late.txt").exists() and (project.worktree / "draft.txt").read_text() == "not committed"


@pytest.mark.slow
def test_dispatching_twice_at_once_under_herdr_gives_one_unfocused_tab_which_cleanup_closes(world):
    lead, stand_in = Lead(world).begin(""), herdr.install(world)
    at_once(*[lambda: lead("dispatch", "w1", env=stand_in.env)] * 2)
    lead("worker start", "w1", env=stand_in.env)
    assert stand_in.labels() == ["user", "shop-w1"] and stand_in.focused == "user"
    assert lead("history").stdout.count("dispatched w1") == 1
    lead("worker focus", "w1", env=stand_in.env)
    assert stand_in.focused == "shop-w1"
    wait_until(lambda: world.model.requests and lead.item("w1")["session"] == "idle")
    lead("item cancel", "w1")
    wait_until(lambda: "has been cancelled" in world.model.requests[-1].text)
    wait_until(lambda: world.json("status", "shop-w1")["session"] == "idle")
    lead("worker cleanup", "w1", env=stand_in.env)
    assert stand_in.labels() == ["user"] and world.json("status", "shop-w1")["archived"]
