"""Planning a program: its lifecycle, contracts, items and decisions."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.lead import Lead

pytestmark = pytest.mark.unproved


def publish(lead, text):
    return lead.json("contract publish", "api", "--file", "-", stdin=text)


def test_lifecycle_allows_only_its_own_moves_and_leaves_a_history(world):
    lead = Lead(world)
    lead.add()
    assert "already the program shop" in world.relay("program", "new", "Build the shop", "--no-launch", code=1).stderr
    assert "cannot approve shop: it is draft" in lead.refused("approve")
    assert "the program is draft" in lead.refused("dispatch", "w1", "--no-launch")
    for verb, status, forbidden in (
        ("submit", "pending-approval", "hold"),
        ("approve", "active", "release"),
        ("hold", "held", "submit"),
        ("release", "active", "approve"),
    ):
        view = lead.json(verb)
        assert view["status"] == status and bool(view["ready"]) == (status == "active")
        assert f"cannot {forbidden} shop: it is {status}" in lead.refused(forbidden)
    assert "relay program dispatch shop w1" in lead("status").stdout
    assert (lead.dir / "goal.md").read_text() == "Build the shop\n"
    assert "w1 still open" in lead.refused("finish")
    lead("item cancel", "w1")
    assert lead.json("finish")["status"] == "completed"
    assert "is completed" in lead.refused("item add", "More") and "is completed" in lead.refused("abandon")
    assert "active, by the person" in lead("history").stdout
    assert world.json("program", "list") == [] and "completed" in world.relay("program", "list", "--all").stdout


@pytest.mark.slow
def test_status_and_show_say_what_an_item_is_and_what_its_pull_request_needs(world):
    lead = Lead(world).begin("--body Carefully", "--depends-on w1")
    assert lead("item show", "w1").stdout.endswith("\n\nCarefully\n") and lead.json("item show", "w1")["body"]
    assert "Depends on: w1" in lead("item show", "W2").stdout and "no item w3" in lead.refused("item show", "w3")
    assert "no assignment" in lead("item show", "w2").stdout
    lead.dispatch("w1").publish().comment("Why?")
    assert "/pull/1\n" in lead("item show", "w1").stdout
    world.relay("pr", "watch", "tick", "shop-w1")
    status = lead("status").stdout
    assert "reviewer commented" in status and "relay program resume shop" in status


@pytest.mark.slow
def test_abandoning_cancels_what_is_left_and_keeps_a_worker_from_publishing(world):
    lead = Lead(world).begin("", "")
    project = lead.dispatch("w1").advance()
    assert [item["status"] for item in lead.json("abandon")["items"]] == ["cancelled"] * 2
    assert "cancelled" in project.relay("pr", "open", code=3).stderr and "cancelled" in lead.mail("w1")[0]


def test_contract_is_versioned_and_a_change_to_its_file_blocks_its_items(world):
    lead = Lead(world)
    first = publish(lead, "GET /a\n")
    assert first["sha256"] == hashlib.sha256(b"GET /a\n").hexdigest() and publish(lead, "GET /a\n") == first
    assert publish(lead, "GET /b\n")["ref"] == "api@v2"
    lead.begin("--contract api@v1", "--contract api@v2")
    assert "contract api@v1 awaits approval" in lead("queue").stdout
    lead("contract reject", "api@v1", "--reason", "Too narrow")
    assert "rejected already" in lead.refused("contract approve", "api@v1")

    file = lead.dir / "contracts" / "api@v2.md"

    def tamper():
        file.chmod(0o644)
        file.write_text("GET /c\n")

    tamper()
    assert "was changed" in lead.refused("contract approve", "api@v2")
    assert publish(lead, "GET /b\n")["ref"] == "api@v2"
    assert "contract api@v1 was rejected" in lead.item("w1")["reasons"]
    lead("contract approve", "api@v2")
    assert lead.ids("ready") == ["w1", "w2"] and lead.item("w1")["contracts"] == ["api@v2"]
    tamper()
    assert "api@v2 was changed" in lead.refused("dispatch", "w2", "--no-launch")
    assert "changed after it was published" in lead("status").stdout
    publish(lead, "GET /b\n")
    assert "## Contract api@v2\n\nGET /b" in (lead.dispatch("w2").dir / "task.md").read_text()


@pytest.mark.slow
def test_cycles_and_unknown_names_are_refused(world):
    lead = Lead(world).begin("", "--depends-on w1", "--depends-on w2")
    assert "cycle: w1 → w3 → w2 → w1" in lead.refused("item update", "w1", "--depends-on", "w3")
    for command, args, named in (
        ("item add", "T --depends-on w4", "cycle: w4 → w4"),
        ("item add", "T --depends-on w9", "no item w9"),
        ("item add", "T --contract api@v1", "no contract api@v1"),
        ("item add", "T --priority P7", "P7"),
        ("item add", "T --agent nobody", "nobody"),
        ("item add", "T --workflow stack-ship", "stack-ship"),
        ("item add", "T --repo nowhere", "nowhere"),
        ("item unblock", "w1", "not blocked"),
        ("decision open", "Why --item=", "no item"),
        ("decision resolve", "d1 Yes", "no decision d1"),
        ("contract publish", "../api --file README.md", "cannot name a contract"),
        ("worker start", "w1", "has not been dispatched"),
        ("worker request-change", "w1 --body More", "no worker"),
    ):
        assert named in lead.refused(command, *args.split())
    assert "relay program resume shop" in world.relay("attach", "shop", code=1).stderr
    assert "no program named shed" in world.relay("program", "queue", "shed", code=1).stderr


@pytest.mark.slow
def test_queue_goes_by_priority_and_gives_each_reason(world):
    lead = Lead(world).begin("", "--priority P0", "--depends-on w1", "")
    assert lead.ids("ready") == ["w2", "w1", "w4"]
    lead("decision open", "Red or blue?", "--item", "w3")
    lead("item block", "w3", "--reason", "no design")
    assert "(blocked: no design; decision d1 is open; w1 has not merged)" in lead("queue").stdout
    lead("decision open", "Go on at all?")
    assert lead.ids("ready") == []
    lead("decision resolve", "d2", "Yes")
    lead("decision resolve", "d1", "Blue")
    lead("item unblock", "w3")
    lead("item update", "w3", "--depends-on", "", "--priority", "P1")
    assert lead.ids("ready") == ["w2", "w3", "w1", "w4"]
    assert "resolved already: Blue" in lead.refused("decision resolve", "d1", "Red")
    assert "Blue" in (lead.dir / "decisions.md").read_text()
    assert "Red or blue?\nBlue" in (lead.dispatch("w3").dir / "task.md").read_text()


@pytest.mark.slow
def test_worker_can_approve_and_change_nothing_but_its_question_reaches_the_lead(world):
    lead, as_worker = Lead(world).begin("", ""), {"RELAY_SESSION": "shop-w1"}
    project = lead.dispatch("w1")
    publish(lead, "GET /a\n")
    lead("decision open", "Red?")
    for command, *args in (
        ("approve",),
        ("contract approve", "api@v1"),
        ("decision resolve", "d1", "Yes"),
        ("item cancel", "w2"),
        ("update", "--max-open-prs", "9"),
        ("dispatch", "w2"),
        ("tick",),
        ("patrol stop",),
    ):
        assert "only the person" in lead.refused(command, *args, env=as_worker)
    project.relay("ask", "Which colour?", env=as_worker)
    assert "Which colour?" in lead.mail()[0] and lead.item("w1")["reasons"] == ["asks: Which colour?"]
    world.relay("answer", "shop-w1", "Blue")
    assert lead.mail() == []
    lead("decision resolve", "d1", "Yes", env={"RELAY_SESSION": "shop"})
    assert "resolved d1, relayed by the lead" in lead("history").stdout


def test_twenty_writers_at_once_lose_nothing(world):
    lead = Lead(world)

    def write(number):
        lead("item add", f"Part {number}")
        publish(lead, f"Text {number}")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(write, range(20)))
    view = lead.json("status")
    assert [item["id"] for item in view["items"]] == [f"w{number}" for number in range(1, 21)]
    assert {item["title"] for item in view["items"]} == {f"Part {number}" for number in range(20)}
    assert len({contract["sha256"] for contract in view["contracts"] if not contract["altered"]}) == 20
    assert len(lead.json("history")) == 41
