"""Usage limits, as each agent really words them."""

import time

import pytest

from relay_cli.agents import faults
from tests.rig import agents, wire
from tests.rig.agents import contract
from tests.rig.model import Fail, Say


@pytest.mark.parametrize(
    ("message", "kind", "hours"),
    [
        ("Your workspace is out of credits. Add credits to continue.", "limit", None),
        ("You hit your spend cap set by the owner of your workspace.", "limit", None),
        ("Quota exceeded. Check your plan and billing details.", "limit", None),
        ("You have exhausted your capacity. It resets in 2 hours 30 minutes.", "limit", 2.5),
        ("Connection failed: error sending request", "passing", None),
        ("unexpected status 400: no such model", None, None),
    ],
)
def test_words_tell_a_limit_from_a_passing_fault(message, kind, hours):
    fault = faults.of_message(message)
    assert (fault and fault.kind) == kind
    assert (round((fault.resets - time.time()) / 3600, 1) if fault and fault.resets else None) == hours


def test_date_of_a_reset_is_read_as_copilot_and_codex_write_it():
    texts = ("limit to reset on April 20, 2030 at 2:00 AM or switch", "try again at Apr 20th, 2030 2:00 AM.")
    assert {time.localtime(faults.reset_time(text))[:4] for text in texts} == {(2030, 4, 20, 2)}


@pytest.mark.agent
@pytest.mark.parametrize(
    ("agent", "reply"),
    [
        ("copilot", Fail(429, {"code": "user_weekly_rate_limited", "message": "Sorry, you've exceeded your weekly rate limit."}, {"retry-after": "0"})),
        ("codex", Fail(429, {"type": "insufficient_quota", "code": "insufficient_quota"})),
    ],
)  # fmt: skip
def test_spent_allowance_is_a_limit_and_is_not_retried(world, agent, reply):
    world.model.script = lambda request: reply
    said = world.relay("new", "Task", "--headless", "--no-wait", "--agent", agent, code=1).stderr
    assert "'s limit" in said and "passing fault" not in said


@pytest.mark.agent
def test_one_models_limit_holds_back_no_other(world):
    spent = wire.usage_limit("claude", time.time() + 9000)
    spent.headers["anthropic-ratelimit-unified-representative-claim"] = "seven_day_opus"
    world.model.script = lambda request: spent if "opus" in request.body["model"] else Fail(400)
    project = world.new()

    def run(model):
        return project.relay("phase", "run", "clarify", "--model", model, code=1, env=agents.SUBSCRIPTION).stderr

    assert "limit on opus" in run("opus")
    asked = len(world.model.requests)
    assert "limit on opus" in run("claude-opus-4-1") and len(world.model.requests) == asked
    assert "scripted failure 400" in run("sonnet")


@contract("agent")
def test_session_at_a_limit_is_listed_as_waiting_and_woken_when_that_ends(world, agent):
    agents.trust_codex_hooks(world.home)
    world.model.script = lambda request: wire.usage_limit(agent, time.time() + 9000)
    project = world.new("Add retry logic", "--agent", agent)
    pane = world.terminal("relay", "resume", project.slug, env=agents.SUBSCRIPTION if agent == "claude" else None)
    pane.wait_until(lambda: any("limit" in need["text"] for need in project.status()["waiting"]))
    world.model.script, asked = lambda request: Say("Going on."), len(world.model.requests)
    world.relay("limits", "--clear")
    pane.wait_until(lambda: len(world.model.requests) > asked)
    assert not any("limit" in need["text"] for need in project.status()["waiting"])
