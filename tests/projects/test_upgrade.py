"""Records as earlier releases wrote them come up to date in one step."""

from relay_cli.projects import upgrade
from relay_cli.projects.records import Manifest, State


def test_manifest_gains_its_worktree_and_trunk_and_keeps_its_lead():
    old = {"slug": "a", "repo": "/shop", "branch": "me/a", "base_branch": "dev", "worktree": None, "asks": "lead"}
    manifest = Manifest.model_validate(old)
    assert (manifest.worktree, manifest.trunk, manifest.questions_to) == ("/shop/.worktrees/me_a", "dev", "lead")
    assert Manifest.model_validate(manifest.model_dump()) == manifest


def test_state_keeps_its_rounds_and_the_phase_of_a_pause():
    pause = {"id": 1, "kind": "pause", "text": "plan is done. Go ahead?", "asked": ""}
    evidence = {"failed_rounds": ["a:1"], "doubt_rounds": {"unproved-1": ["b:1"]}}
    state = State.model_validate({"order": ["plan"], "questions": [pause], "evidence": evidence})
    assert state.questions[0].phase == "plan"
    assert state.evidence.rounds == {"review": ["a:1"], "doubt unproved-1": ["b:1"]}


def test_news_of_a_layer_gains_the_list_of_layers():
    events = [{"event": "layer", "text": text} for text in ("added layer a", "added layer b", "dropped layer a")]
    assert [upgrade.event(event, events[:place]) for place, event in enumerate(events)][-1]["parts"] == {"b": False}
