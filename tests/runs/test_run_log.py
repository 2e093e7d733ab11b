"""The run log."""

from contextlib import suppress

import pytest

from relay_cli.errors import RelayError, Waiting
from relay_cli.runs import log


@pytest.fixture(autouse=True)
def relay_home(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))


def test_child_joins_its_parents_workflow():
    with log.span("task", "project") as parent, log.span("plan", "agent", parent_run_id=parent.run_id) as child:
        assert log.load(child.run_id).status == "running"

    stored = log.load(child.run_id)
    assert (stored.workflow_id, stored.parent_run_id, stored.status) == (parent.run_id, parent.run_id, "ok")
    assert log.find(parent.run_id[:4]).run_id == parent.run_id and log.find(child.run_id) == stored


@pytest.mark.parametrize(
    ("error", "status"), [(RelayError("no"), "failed"), (Waiting("ask"), "waiting"), (SystemExit(), "interrupted")]
)
def test_how_the_block_ends_is_the_status(error, status):
    with suppress(type(error)), log.span("task", "project") as run:
        raise error

    assert log.load(run.run_id).status == status


def test_damaged_record_hides_no_other():
    with log.span("good", "agent"), log.span("bad", "agent") as bad:
        pass
    (log.folder(bad.run_id) / "run.json").write_text("{")

    runs, damaged = log.load_all()

    assert [run.name for run in runs] == ["good"]
    assert bad.run_id in damaged[0]
