"""The overview of a great deal of work, and what an open page costs while nothing happens."""

import json
import shutil
import time

import psutil

from tests.bench import Figure
from tests.bench.projects import home_with
from tests.rig.lead import Lead
from tests.rig.web import Server, chromium
from tests.rig.world import write

IDLE_SECONDS = 60  # a page is drawn afresh once a minute, which a shorter look would catch only now and then


def figures(world):
    home = home_with(world, world.new().advance("review"), 1000)
    plan = json.loads(((lead := Lead(world).begin("")).dir / "program.json").read_text())
    for number in range(20):
        items = [plan["items"][0] | {"id": f"w{place}", "depends_on": ["w0"]} for place in range(10)]
        for place in range(3):
            items[place] |= {"depends_on": [], "status": "dispatched", "project": f"project-{3 * number + place}"}
        folder = shutil.copytree(lead.dir, home / "programs" / "active" / f"program-{number}")
        (folder / "program.json").write_text(json.dumps(plan | {"slug": folder.name, "items": items}))
    for number in range(8000):  # what delivering each project headless leaves
        run = {"run_id": str(number), "workflow_id": "w", "name": "review", "kind": "agent", "status": "ok"}
        write(home, {f"runs/{number}/run.json": json.dumps(run | {"started": plan["created"]})})
    server = Server(world, env={"RELAY_HOME": str(home)})

    def answer_ms():
        began, text = time.perf_counter(), server.ask("/").text
        assert "Show all 1,000" in text and text.count('id="program-') == 20
        return (time.perf_counter() - began) * 1000

    yield Figure(
        "overview, 1,000 projects, 20 programs and 8,000 runs", min(answer_ms() for _ in range(10)), target=300
    )

    process = psutil.Process(server.process.pid)
    with chromium() as browser:
        page = browser.new_page()
        page.goto(server.url)
        before = sum(process.cpu_times()[:2])
        page.wait_for_timeout(IDLE_SECONDS * 1000)
        spent = sum(process.cpu_times()[:2]) - before
    yield Figure("the server, with an idle page open", 100 * spent / IDLE_SECONDS, target=2, unit="% of a core")
