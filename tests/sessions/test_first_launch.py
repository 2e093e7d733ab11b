"""What stops an agent before it has done anything."""

import json

import pytest

from tests.rig import agents
from tests.rig.model import Say, Shell
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent


@pytest.mark.parametrize(
    ("agent", "keys"), [("claude", ["Down", "Enter"]), ("codex", ["Enter"]), ("copilot", ["Enter"])]
)
def test_detached_agent_at_its_trust_dialog_waits_for_the_user_until_answered(world, agent, keys):
    world.distrust()
    agents.trust_codex_hooks(world.home)
    tmux = world.terminal("bash", "--norc")
    project = world.new("Task", "--agent", agent)

    said = world.relay("resume", project.slug, "--detach", env={"TMUX": f"{tmux.socket},1,0", "TMUX_PANE": "%0"}).stdout

    assert "trusting this folder" in said and f"relay attach {project.slug}" in said
    (need,) = project.status()["waiting"]
    assert "trusting this folder" in need["text"] and need["command"] == f"relay attach {project.slug}"
    for key in keys:
        tmux.run("send-keys", "-t", "%1", key)
    wait_until(lambda: project.status()["session"] == "idle" and world.model.requests)
    assert project.status()["waiting"] == []


def test_claude_falling_back_from_auto_mode_is_named_after_one_run(world):
    world.configure(permission_modes={})
    (world.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": {"disableAutoMode": "disable"}}))
    world.model.script = lambda request: Say("I was refused.") if request.results else Shell("touch ~/x")

    said = world.relay("new", "Task", "--headless", code=1).stderr

    assert "fell back from auto mode" in said and "permissions.allow" in said
    assert len({request.conversation for request in world.model.requests}) == 1
