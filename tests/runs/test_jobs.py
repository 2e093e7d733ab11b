"""What a job does about a busy service, a usage limit and refused work."""

import threading
import time
from datetime import datetime
from pathlib import Path

import pytest

from relay_cli import agents
from relay_cli.agents import codex
from relay_cli.agents.protocol import Fault, Launch, RunReport
from relay_cli.runs import jobs, limits
from relay_cli.runs.runner import RunOutcome

BUSY, SPENT = Fault("passing"), Fault("limit", 4e9)
LATE, BROKEN = "it did not finish", "cannot connect line 500 to line 429"


class NoPause(threading.Event):
    def wait(self, timeout=None):
        return False


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))


class Scripted(jobs.AgentJob):
    """A job whose runs meet these faults, and then succeed."""

    def __init__(self, faults=(), **options):
        super().__init__(first=agents.get("claude"), report=print, cancelled=NoPause(), **{"wait": False} | options)
        self.faults, self.tried, self.prompts = iter(faults), [], []

    def launch(self):
        return Launch(Path(), self.refusal or "the task", "", Path())

    def run_once(self, launch, timeout):
        self.tried.append(self.agent.name)
        self.prompts.append(launch.prompt)
        met = next(self.faults, None)
        fault = met if isinstance(met, Fault) else None
        return RunOutcome("id", not met, "", met and str(met), None, 0, 0, None, 0, fault=fault, timed_out=met == LATE)


def play(faults, **options):
    """Return the agents that were tried, and whether the last one succeeded."""
    job = Scripted(faults, **options)
    try:
        job.run()
    except jobs.RunFailed:
        return job.tried, False
    return job.tried, True


@pytest.mark.parametrize(
    ("faults", "policy", "tried", "ok"),
    [
        ([BUSY] * 5, {}, ["claude"] * 6, True),
        ([BUSY] * 6, {}, ["claude"] * 6, False),
        ([BUSY] * 6, {"fallback": ["codex"]}, ["claude"] * 6 + ["codex"], True),
        ([BUSY], {"timeout": 0.5, "timeout_covers_waits": True}, ["claude"], False),
        ([BUSY] * 6, {"max_retries": 1}, ["claude"] * 7, True),
        ([LATE], {"max_retries": 1}, ["claude"] * 2, True),
        ([LATE] * 2, {"max_retries": 1}, ["claude"] * 2, False),
        ([BROKEN], {"max_retries": 1}, ["claude"], False),
        ([SPENT, SPENT], {"fallback": ["Claude", "codex", "copilot"]}, ["claude", "codex", "copilot"], True),
    ],
)
def test_who_is_tried(faults, policy, tried, ok):
    assert play(faults, **policy) == (tried, ok)


@pytest.mark.parametrize(("wait", "timeout"), [(False, None), (True, 60)])
def test_a_limit_stops_a_run_that_may_not_wait_and_holds_back_the_next(wait, timeout):
    with pytest.raises(jobs.LimitReached, match="Claude Code's limit, until"):
        play([SPENT], wait=wait, timeout=timeout, timeout_covers_waits=True)
    assert play([], fallback=["codex"]) == (["codex"], True)


def test_refused_work_is_done_again_with_the_reason_until_the_attempts_are_used():
    job = Scripted()

    def refuse(outcome):
        raise jobs.Refused(f"reason {len(job.prompts)}")

    with pytest.raises(jobs.Refused, match="reason 3"):
        job.run_until_accepted(refuse)
    assert job.prompts == ["the task", "reason 1", "reason 2"]


@pytest.mark.parametrize("resets", [None, 1])
def test_a_reset_that_is_unknown_or_past_still_pauses(resets):
    limits.note(codex, Fault("limit", resets), None, "")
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
