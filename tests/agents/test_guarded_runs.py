"""The guard, through each real agent's own hooks or its requests for permission."""

from tests.rig import agents
from tests.rig.model import Say, Shell


@agents.contract("agent", acp=True)
def test_guard_refuses_a_command_and_the_agent_is_told_why(world, agent):
    agents.trust_codex_hooks(world.home)
    project = world.new("Add retry logic", "--agent", agent, "--workflow", "quick")
    project.commit({"a": "a"})

    def careless(first):
        assert "base branch" in (yield Shell("git push origin HEAD:main 2>&1")).last
        yield Shell("relay ask 'May I stop?'")
        yield Say("Asked.")

    world.model.play(careless)
    before = dict(world.origin.branches)
    assert "the guard will not run" not in world.relay("resume", project.slug, "--headless", code=3).stderr
    assert world.origin.branches == before
