"""The patrol, on a clock that the test moves, and in the watcher process."""

import time

import pytest

from relay_cli.mail import mailbox
from relay_cli.programs import patrols
from relay_cli.watcher.patrol import Patroller
from tests.rig.lead import Lead, session
from tests.rig.timeline import timeline
from tests.rig.world import wait_until

pytestmark = pytest.mark.unproved


@pytest.fixture
def wakes(world):
    """Lets minutes pass, patrols once, and returns what the lead is newly shown."""
    with timeline(world) as time_:
        patroller = Patroller(lambda: time_.now)
        patrols.start("shop")

        def after(minutes=0):
            time_.now += minutes * 60
            patroller.step()
            assert patrols.read("shop").error is None
            return "\n".join(message["body"] for message in mailbox.take("shop"))

        yield after


def test_only_an_idle_lead_is_woken_once_for_a_set_of_reasons_and_again_after_two_hours(world, wakes):
    lead = Lead(world).begin("")
    before = lead.files(("programs", "pools", "projects"))
    assert not wakes()
    with session(world, "shop", "working") as report:
        assert not wakes()
        for state in ("dialog", "unknown"):
            report(state)
            assert not wakes()
        report("idle")
        assert "relay program dispatch shop w1" in wakes()
        assert not wakes(119) and "w1 is ready" in wakes(2) and not wakes(119)
        assert len(lead.mail()) == 1 and lead.files(("programs", "pools", "projects")) == before
        lead("decision open", "Red?")
        assert "decision d1" in wakes()
        lead("hold")
        lead("decision resolve", "d1", "Yes")
        assert not wakes(600) and lead.mail() == []
        assert lead.json("patrol status")["wakes"] == 3
        world.relay("send", "shop", "Hello")
        assert wakes() == "Hello" and not wakes(119) and "unacknowledged mail" in wakes(2)


@pytest.mark.slow
def test_lead_is_woken_for_a_dead_or_stuck_worker_and_a_merge_but_not_for_its_ci(world, wakes):
    lead = Lead(world).begin("")
    project = lead.dispatch("w1")
    with session(world, "shop", "idle"):
        assert "relay program worker start shop w1" in wakes()
        with session(world, "shop-w1", "idle") as report:
            assert not wakes()
            for state, minutes, words in (("idle", 6, "stuck, idle"), ("working", 181, "stuck, working")):
                report(state, at=time.time() - minutes * 60)
                assert words in wakes()
            report("dialog")
            assert "at a dialog" in wakes()
            report("idle", at=time.time() - 3600)
            pull = project.publish()
            pull.check("tests", "FAILURE")
            world.relay("pr", "watch", "tick", "shop-w1")
            assert not wakes() and "tests" in lead.mail("w1")[0]
            pull.merge()
            world.relay("pr", "watch", "tick", "shop-w1")
            assert "/pull/1)\n  relay program tick shop" in wakes() and lead.item("w1")["status"] == "in-review"
            lead("tick")
            assert "relay program worker cleanup shop w1" in wakes()
        lead("worker cleanup", "w1")
        assert "relay program finish shop" in wakes() and "criteria" in lead.mail()[-1]
        lead("finish")
        assert lead.mail() == []


@pytest.mark.slow
def test_one_watcher_process_patrols_two_programs_and_leaves_when_both_stop(world):
    leads = [Lead(world, slug).begin("") for slug in ("shop", "shed")]
    with session(world, "shop", "idle"), session(world, "shed", "idle"):
        assert all(lead.json("patrol start")["running"] for lead in leads)
        wait_until(lambda: all(lead.mail() for lead in leads))
    assert [process.cmdline()[-1] for process in world.processes()] == ["serve"]
    assert all("stopped" in lead("patrol stop").stdout for lead in leads)
    wait_until(lambda: not world.processes())
