"""What it costs to start `relay`, on the two paths that run most often."""

import json
import sys

from tests.bench import Figure, cpu_ms
from tests.rig.world import RELAY

LIBRARIES = "import typer, pydantic\nclass Model(pydantic.BaseModel):\n    name: str\n"


def figures(world):
    project = world.new()
    yield hook(world, project)
    yield status(world, project)


def hook(world, project):
    session = world.relay_home / "run" / "sessions" / project.slug
    session.mkdir(parents=True, exist_ok=True)
    env = world.env | {"RELAY_SESSION": project.slug, "RELAY_HOME": str(world.relay_home), "RELAY_PROTECTED": "main"}
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "conversation",
        "cwd": str(project.worktree),
        "tool_name": "Bash",
        "tool_input": {"command": 'python3 test_client.py && git add -A && git commit -m "Retry on 5xx"'},
    }
    commands = [RELAY, "hook"], [sys.executable, "-c", "pass"]
    measured, baseline = cpu_ms(*commands, env=env, cwd=project.worktree, stdin=json.dumps(event), rounds=60)
    assert "PreToolUse" in (session / "events.jsonl").read_text(), "the hook did not do its work"
    return Figure("relay hook / bare Python", measured, target=2.5, baseline=baseline)


def status(world, project):
    assert [view["slug"] for view in world.json("status")["active"]] == [project.slug]
    commands = [RELAY, "status", "--json"], [sys.executable, "-c", LIBRARIES]
    measured, baseline = cpu_ms(*commands, env=world.env, cwd=world.repo)
    return Figure("relay status --json / typer and pydantic", measured, target=1.3, baseline=baseline)
