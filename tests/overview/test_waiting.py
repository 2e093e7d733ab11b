"""Bare `relay` lists all that waits on the person, whichever feature it comes from."""

from collections import Counter

from relay_cli.mail import mailbox
from relay_cli.overview import waiting
from relay_cli.teams import roster
from tests.rig import flows
from tests.rig.lead import Lead, session
from tests.rig.timeline import timeline


def listed(world):
    return [(need["kind"], need["subject"]) for need in world.json()["waiting"]]


def test_program_that_waits_is_listed_though_there_is_no_project(world):
    lead = Lead(world)
    lead.add()
    lead("submit")
    shown = world.relay().stdout
    assert "shop: its plan awaits your approval\n    relay answer shop --id plan --approve" in shown
    assert "No projects yet" not in shown
    (lead.dir / "program.json").write_text("{")
    assert "program.json" in world.relay().stderr


def test_flow_is_listed_until_it_is_answered(world):
    result = flows.run(world, '"go": step.ask(questions=[{"id": "go", "kind": "confirm", "label": "Go?"}])', code=3)
    assert listed(world) == [("question", "test")]
    (index := world.relay_home / "run" / "waiting-runs").unlink()  # as an earlier release leaves it
    assert f"relay answer {flows.run_id(result)}" in world.relay().stdout
    assert flows.run_id(result) in index.read_text().split()
    world.relay("resume", flows.run_id(result), "--answer", "go=yes")
    assert listed(world) == []


def test_team_member_at_a_dialog_is_listed(world):
    with timeline(world):
        team = roster.of_folder(world.repo)
        team.join("Ada", "claude", world.repo)
    with session(world, team.address("Ada"), "dialog"):
        assert listed(world) == [("dialog", "Ada")]
    assert listed(world) == []


def test_most_pressing_comes_first_and_a_parent_restarts_its_own(world):
    def project(slug, kind, parent=None):
        need = {"kind": kind, "text": "", "command": ""}
        place = {"repo": "r", "branch": slug, "base_branch": "main", "has_merged": False}
        return {"slug": slug, "parent": parent, "waiting": [need], "questions": [], **place}

    views = [project("a", "stopped"), project("b", "rebase"), project("c", "stopped", "a"), project("d", "question")]
    with timeline(world):
        assert [need["subject"] for need in waiting.gather(views, [], Counter())] == ["d", "b", "a"]


def test_rejected_contract_reaches_the_lead_and_an_abandoned_program_asks_nothing(world):
    lead = Lead(world)
    lead("contract publish", "api", "--file", "-", stdin="GET /cart")
    lead.add()
    lead.begin()("decision open", "Cards only?")
    world.relay("answer", "shop", "--id", "api@v1", "It lacks paging")
    with timeline(world):
        assert any(
            "api@v1 was rejected" in each["body"] and "paging" in each["body"] for each in mailbox.unshown("shop")
        )
    assert ("decision", "shop") in listed(world)
    lead("abandon")
    assert listed(world) == []
