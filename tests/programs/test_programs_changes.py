"""Changes that arrive while a program's items are under way."""

import pytest

from tests.rig.lead import Lead, session

pytestmark = [pytest.mark.slow, pytest.mark.unproved]


def test_pull_request_is_held_for_a_change_which_becomes_a_follow_up_if_it_merges_anyway(world):
    lead = Lead(world).begin("")
    project = lead.dispatch("w1")
    pull = project.publish()
    world.relay("pr", "watch", "tick", project.slug)

    def seen():
        watch = world.json("pr", "watch", "tick", project.slug)
        return watch["summary"].split(":")[0], watch["ready"]

    with session(world, project.slug, "idle"):
        lead("worker request-change", "w1", "--body", "Rename it")
        pull.approve()
        assert seen() == ("hold", False)
        for message in world.json("inbox", "-p", project.slug):
            world.relay("ack", "-p", project.slug, message["id"])
        project.advance(files={"renamed.txt": "x\n"}).relay("pr", "open")
        assert seen() == ("ready to merge", True)
        pull.request_changes("Hm")
        lead("worker request-change", "w1", "--body", "Log it")
    assert "hold: a requested change" in world.relay("status").stdout
    pull.merge(bypass=True)
    assert "that is now w2" in lead("tick").stdout and lead.item("w2")["body"] == "Log it"
    assert "w2 still open" in lead.refused("finish")


def test_new_version_of_a_contract_reaches_every_unfinished_item(world):
    lead = Lead(world)
    lead("contract publish", "api", "--file", "-", stdin="Return a string.\n")
    lead.begin("--contract api@v1", "--contract api@v1")
    assert "run: relay program contract approve shop api@v1" in lead.refused("dispatch", "w1", "--no-launch")
    lead("contract approve", "api@v1")
    project = lead.dispatch("w1").advance()
    lead("contract publish", "api", "--file", "-", stdin="Return a list.\r\n")
    assert "run: relay program contract approve shop api@v2" in lead.refused("dispatch", "w2", "--no-launch")
    assert "-Return a string.\n+Return a list." in lead("contract show", "api").stdout
    assert "no contract apo" in lead.refused("contract show", "apo")

    assert "w1 is now bound to api@v2, and its worker has been told" in lead("contract approve", "api@v2").stdout
    assert "+Return a list." in lead.mail("w1")[0] and project.status()["phase"] == "implement"
    assert "Return a list." in project.relay("phase", "next").stdout
    assert "Return a string" not in (lead.dispatch("w2").dir / "task.md").read_text()
    late = lead.add("--contract", "api@v1")
    assert "--contract api@v2" in lead.refused("dispatch", late, "--no-launch")

    assert world.json("status", "shop")["items"] and world.json("status", "shop-w1")["branch"]
    assert "is a program" in world.relay("resume", "sho", "--headless", code=2).stderr
