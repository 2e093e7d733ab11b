"""How soon mail wakes an idle Claude, and what the launcher and the waiter cost until then."""

import time
from statistics import median

import psutil

from tests.bench import Figure
from tests.rig.model import Say
from tests.rig.world import wait_until

IDLE_SECONDS = 10


def figures(world):
    project = world.new("Add retry logic", "--agent", "claude")
    asked = []
    world.model.script = lambda request: asked.append(time.monotonic()) or Say(f"Reply {len(asked)}.")
    pane = world.terminal("relay", "resume", project.slug)
    pane.wait_for("Reply 1.")
    delays = []
    for number in range(2, 7):
        time.sleep(1.5)  # for the turn to end, and its waiter to start
        began = time.monotonic()
        assert world.spawn("send", project.slug, f"Message {number}").wait() == 0
        pane.wait_for(f"Reply {number}.")
        assert f"Message {number}" in world.model.requests[-1].text
        delays.append((asked[-1] - began) * 1000)
    yield Figure("relay send to Claude's next request", median(delays), target=1000)

    time.sleep(3)
    (waiter,) = wait_until(lambda: world.processes("--wait"))
    watched = {"idle launcher": psutil.Process(pane.pid), "Claude's waiter": waiter}
    before = {name: sum(process.cpu_times()) for name, process in watched.items()}
    time.sleep(IDLE_SECONDS)
    for name, process in watched.items():
        share = (sum(process.cpu_times()) - before[name]) / IDLE_SECONDS
        yield Figure(f"{name}: share of a core", share * 100, target=1, unit="%")
        yield Figure(f"{name}: memory", process.memory_info().rss / 1e6, target=60, unit="MB")
