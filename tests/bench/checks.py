"""What a check's output costs Relay."""

import json

from tests.bench import Figure, cpu_ms

FLOOD = "yes 'tests/test_client.py::test_a_request_is_tried_again PASSED' | head -c 300000000"


def figures(world):
    switch = f'[ -z "$LOUD" ] || {FLOOD}'
    world.land({".relay.toml": f"checks = [{json.dumps(switch)}]"})
    project = world.new("Task", "--workflow", "quick").advance("validate")
    lines = ("LOUD=1 relay check", "relay check", f"{FLOOD} | tee {world.root}/log", FLOOD)
    commands = (["sh", "-c", f"{line} >/dev/null"] for line in lines)
    loud, quiet, tee, flood = cpu_ms(*commands, env=world.env, cwd=project.worktree, rounds=3)
    yield Figure("taking in 300 MB of a check's output, against tee", loud - quiet - flood, 2, baseline=tee - flood)
