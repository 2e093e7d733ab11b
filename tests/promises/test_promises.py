"""A change that breaks a released program, or a user's stored files, fails here."""

import json

import pytest

from tests.promises import reference, sample, settings, stored, surface
from tests.rig import flows

# The manual never showed these. What they stood for is still stored, which the journey below depends on.
NO_LONGER_PRINTED = {
    *("prepares", "proves", "saved", "sections", "background", "own_phases", "order", "worktree_id", "opens_in"),
    *("trunk", "wait", "owner", "asks", "pool", "stacked_on", "rings", "last_ring", "target", "github_api_urls"),
}


def differences(old, new, path=""):
    """Where `new` lacks something of `old`. It may have more."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = (key for key in old if key in new or key not in NO_LONGER_PRINTED)
        return [where for key in keys for where in differences(old[key], new.get(key, "(missing)"), f"{path}.{key}")]
    if path.endswith(".waiting"):  # a later release may notice more that waits, and advise another command
        new = [need for need in new if need["kind"] in {known["kind"] for known in old}]
        old = [{key: value for key, value in need.items() if key != "command"} for need in old]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [where for pair in zip(old, new, strict=True) for where in differences(*pair, f"{path}[]")]
    return [] if old == new else [f"{path}: {old!r} is now {new!r}"]


@pytest.mark.slow
def test_no_command_flag_key_route_or_name_is_lost_and_each_new_one_is_pinned(world):
    pinned, present = set(surface.FILE.read_text().splitlines()), surface.present(sample.furnish(world))
    assert sorted(pinned - present) == [], "a released Relay has these"
    assert sorted(present - pinned) == [], "run: make promises"


def test_the_reference_pages_are_current():
    for path, text in (reference.files() | settings.files()).items():
        assert path.read_text() == text, "run: make promises"


@pytest.mark.parametrize("release", sorted(stored.FOLDER.glob("*.json")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_what_a_release_stored_opens_whole_and_goes_on(world, release):
    readings = stored.lay_out(world, release)
    then, now = readings["review status"][0]["address"], world.json("review", "status")[0]["address"]
    readings = json.loads(json.dumps(readings).replace(then, now))  # the address is a hash of where the home is
    for command, printed in readings.items():
        assert differences(printed, world.json(*command.split())) == [], command

    world.relay("resume", "ready")
    world.relay("pr", "open", "-p", "ready")
    assert "passed" in world.origin.pulls[0].body
    world.relay("restore", "shelved")
    assert (world.project("shelved").worktree / "draft.txt").read_text() == "unsaved"
    (team,) = world.relay_home.glob("teams/*.json")
    assert [message["from"] for message in world.json("team", "log", env={"RELAY_SESSION": f"bot@{team.stem}"})] == [
        "Bot"
    ]
    world.relay("resume", readings["runs"][0]["run_id"], "--answer", "go=yes")
    assert flows.ran(world) == ["kept"]
