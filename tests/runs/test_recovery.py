"""What a run does about a busy service and a usage limit."""

import math
import threading
import time
from datetime import datetime
from pathlib import Path

import pytest

from relay_cli import agents
from relay_cli.agents.protocol import Fault, Launch, RunReport
from relay_cli.runs import limits, recovery
from relay_cli.runs.runner import Outcome

BUSY, SPENT = Fault("passing"), Fault("limit", 4e9)


class NoPause(threading.Event):
    def wait(self, timeout=None):
        return False


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))


def play(faults, **policy):
    """Return the agents that were tried, and whether the last one succeeded."""
    tried, left = [], iter(faults)

    def attempt(agent, launch):
        tried.append(agent.name)
        fault = next(left, None)
        return Outcome("id", not fault, "", fault and "it said no", None, 0, 0, None, 0, fault=fault)

    rules = recovery.Policy(**{"report": print, "wait": False, "cancelled": NoPause()} | policy)
    _, outcome = recovery.run(agents.get("claude"), lambda _: Launch(Path(), "", "", Path()), attempt, rules)
    return tried, outcome.ok


@pytest.mark.parametrize(
    ("faults", "policy", "tried", "ok"),
    [
        ([BUSY] * 5, {}, ["claude"] * 6, True),
        ([BUSY] * 6, {}, ["claude"] * 6, False),
        ([BUSY] * 6, {"fallback": ["codex"]}, ["claude"] * 6 + ["codex"], True),
        ([BUSY], {"deadline": 0}, ["claude"], False),
        ([SPENT, SPENT], {"fallback": ["Claude", "codex", "copilot"]}, ["claude", "codex", "copilot"], True),
    ],
)
def test_who_is_tried(faults, policy, tried, ok):
    assert play(faults, **policy) == (tried, ok)


@pytest.mark.parametrize(("wait", "deadline"), [(False, math.inf), (True, 3e9)])
def test_a_limit_stops_a_run_that_may_not_wait_and_holds_back_the_next(wait, deadline):
    with pytest.raises(recovery.LimitReached, match="Claude Code's limit, until"):
        play([SPENT], wait=wait, deadline=deadline)
    assert play([], fallback=["codex"]) == (["codex"], True)


@pytest.mark.parametrize("resets", [None, 1])
def test_a_reset_that_is_unknown_or_past_still_pauses(resets):
    limits.note("codex", "Codex", resets, "")
    assert limits.on("codex").until > time.time()


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        (
            "You’ve hit your usage limit. Try again at Jan 2nd, 2027 1:05 PM.",
            Fault("limit", datetime(2027, 1, 2, 13, 5).timestamp()),
        ),
        ("You’ve hit your usage limit. Try again later.", Fault("limit")),
        ("exceeded retry limit, last status: 429 Too Many Requests", BUSY),
        ("stream disconnected before completion", BUSY),
        ("unexpected status 401 Unauthorized: key 500 is wrong", None),
    ],
)
def test_what_codex_says(message, fault):
    list(agents.get("codex").read({"type": "turn.failed", "error": {"message": message}}, report := RunReport()))
    assert report.fault == fault
