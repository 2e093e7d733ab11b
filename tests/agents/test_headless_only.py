"""An agent that has `Agent`'s members and none of `InteractiveAgent`'s: the real Claude Code under another name."""

import pytest

from tests.rig import author

# Python runs this at the start of every process, so the agent's own `relay` commands know the name too.
REGISTER = """
from types import SimpleNamespace
from relay_cli.agents import claude, protocol, registry

members = {*protocol.Agent.__annotations__, *(name for name in vars(protocol.Agent) if not name.startswith("_"))}
solo = SimpleNamespace(**{name: getattr(claude, name) for name in members} | {"name": "solo", "title": "Solo"})
registry._AGENTS["solo"] = solo
registry.NAMES += ("solo",)
"""


@pytest.mark.slow
def test_it_is_refused_a_terminal_and_delivers_headless(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(REGISTER)
    world.env["PYTHONPATH"] = str(tmp_path)

    def relay(*words):
        output, _ = (process := world.spawn(*words)).communicate()
        return process.returncode, output

    code, output = relay("Add retry logic", "--agent", "solo")
    assert code == 1 and "Solo is headless only: use --headless" in output
    assert "No projects yet" in relay("status")[1]

    assert relay("config", "permission-mode", "solo", "default")[0] == 0
    world.model.play(author.headless())
    code, output = relay("Add retry logic", "--agent", "solo", "--headless", "--workflow", "quick")
    assert code == 0, output
    assert output.endswith("/pull/1\n")
    assert not (world.home / ".claude" / "skills").exists()
    assert relay("setup", "solo", "--uninstall")[0] == 0
    assert not (world.home / ".relay" / "agents" / "solo").exists()
