"""Fixtures for every test, and the rule that none is skipped."""

import gc
import os
import signal

import pytest
from hypothesis import settings

from tests.rig import agents
from tests.rig.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# Codex's sandbox lets a command write anywhere in /tmp, which would hide a folder that Relay forgot to grant.
os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/var/tmp")

# A shell starts a background job with Ctrl-C ignored, and every process that a test interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Collecting makes millions of objects that stay, and searching them for cycles over and over is a third of its time.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    """A long test that began last would run on alone."""
    long = [item for item in items if item.get_closest_marker("long")]
    for place, item in enumerate(long):
        items.remove(item)
        items.insert(place, item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"A skipped test proves nothing: {report.longrepr}"
    return report


@pytest.fixture
def world(request, tmp_path_factory):
    with World(tmp_path_factory.mktemp("w")) as made:  # a short name, as sockets go in it
        if request.node.get_closest_marker("acp"):
            agents.install_over_acp(made.home, made.model.url)
        made.changes_code = not request.node.get_closest_marker("unproved")
        yield made
