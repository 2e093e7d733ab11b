"""The pages say what is so, by plain HTTP."""

import re

import pytest

from relay_cli.runs import log
from tests.rig.timeline import timeline
from tests.rig.web import Server

pytestmark = pytest.mark.slow


def words(server, path):
    return " ".join(re.sub(r"<[^>]+>", "", server.ask(path).text).split())


@pytest.mark.unproved
def test_check_added_on_main_undoes_a_finished_project_on_every_page(world):
    world.new("Task", "--workflow", "quick").publish()
    server = Server(world)
    assert "Finished 1" in words(server, "/") and "Change 1 file " in words(server, "/projects/task")
    world.land({".relay.toml": 'checks = ["python3 test_client.py", "python3 client.py"]\n'})
    overview, own = words(server, "/"), words(server, "/projects/task")
    assert "Finished" not in overview and "no agent is running" in overview and "no agent is running" in own
    assert "python3 client.py ! has not run" in own


def test_failed_step_names_its_error_and_leads_to_its_traceback(world):
    with timeline(world), log.span("deploy", "workflow") as root:
        for error in (KeyError("port"), TimeoutError()):
            with pytest.raises(type(error)), log.span("step", "step", parent_run_id=root.run_id):
                raise error
    server = Server(world)
    assert [run["error"] for run in world.json("runs", root.run_id)["runs"][1:]] == ["KeyError: 'port'", "TimeoutError"]
    address = re.search(r'href="(/logs/[^"]+)', server.ask(f"/runs/{root.run_id}").text)[1]
    assert "raise error" in server.ask(address).text and server.ask("/logs/none").status == 404
