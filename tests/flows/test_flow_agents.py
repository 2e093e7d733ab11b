"""Flows with the real agents, and the examples in the manual."""

import re
from pathlib import Path

import pytest

from tests.rig import author
from tests.rig.agents import OVER_ACP, contract
from tests.rig.flows import folder, handoff, run, run_id
from tests.rig.model import INPUT_TOKENS, Fail, Say, Shell
from tests.rig.world import write

pytestmark = pytest.mark.agent


@contract("agent", acp=True)
def test_prompt_step(world, agent):
    def writer(first):
        assert "Write about <cats & dogs>" in first.last and "Be terse." in first.text
        out = yield Shell('echo "[$SECRET]" && touch "$RELAY_RUN_DIR/own" && echo WROTE')
        assert "[]" in out.last and "WROTE" in out.last
        out = yield Say('{"txt": "wrong"}')
        assert "text: Field required" in out.last
        yield Say('Here:\n```json\n{"text": "right"}\n```')

    world.model.play(writer)
    model = {"copilot": "claude-haiku-4.5", "opencode": "scripted/other"}.get(agent, "other-model")
    steps = f"""
        "w": step.prompt(prompt_file="w.md", agent="{agent}", model="{model}", system_prompt="Be terse.",
                         output={{"handoff": "d", "schema": Draft, "artifact": "d.json"}})
    """
    files = {"w.md": "Write about {{input.topic}}"}
    result = run(world, steps, "--input", "topic=<cats & dogs>", files=files, env={"SECRET": "s3"})
    assert (
        handoff(world, result, "d") == {"text": "right"} and "right" in (folder(world, result) / "d.json").read_text()
    )
    assert world.model.requests[0].body["model"] == model.removeprefix("scripted/")
    if agent in OVER_ACP:  # these do not agree on what they count
        assert "unknown tokens in, unknown out" in world.relay("runs", run_id(result)).stdout
    else:
        assert "300 tokens in" in result.stderr
        assert world.json("runs", run_id(result))["cost"]["inputTokens"] == 3 * INPUT_TOKENS


def test_tools_subagents_retries_and_budget(world):
    steps = """
        "team": step.script(run="cat team.json", output={"handoff": "team"}),
        "a": step.prompt(prompt_file="p.md", tools=["Read"], agents={"from": "team"}, max_retries=1),
        "b": step.prompt(prompt_file="p.md", tools=["view"], agent="copilot"),
        "missing": step.prompt(prompt_file="m.md", context_from=["team"], on_fail="continue"),
        "late": step.prompt(prompt_file="p.md", timeout_ms=1, on_fail="continue"),
        "c": step.prompt(prompt_file="p.md", max_budget_usd=0.000001, max_retries=3,
                         agents={"editor": {"description": "Trims the prose", "prompt": "Trim."}}),
    """
    world.model.script = lambda request: Fail(529) if len(world.model.requests) == 1 else Say("Fine.")
    team = '[{"name": "checker", "description": "Checks the facts", "prompt": "Check."}]'
    result = run(world, steps, files={"p.md": "Go", "m.md": "{{team.nope}}", "team.json": team}, code=1)
    _, first, second, third = world.model.requests
    assert (
        set(first.tools) - {"DeferredToolPlaceholder"} == {"Read", "Agent"}
        and "Checks the facts" in str(first.body)
        and second.tools == ["view"]
    )
    assert "Trims the prose" in str(third.body) and "late: Claude Code did not finish in 0.001 s" in result.stderr
    assert "missing: its template cannot be filled in" in result.stderr
    assert "step c failed: BudgetExceededError" in result.stderr


def test_deliver_step_hands_on_its_pull_request(world):
    world.model.play(author.headless())
    world.land({".gitignore": "flow.py\nran\n"})
    result = run(world, '"ship": step.deliver(task="Retry for {{input.topic}}", workflow="quick")')
    (pull,) = world.origin.pulls
    assert handoff(world, result, "ship")["pr"]["url"] == pull.url
    assert world.json("runs", run_id(result))["cost"]["inputTokens"] == world.model.input_tokens


def test_examples_in_the_manual_and_the_scaffold(world):
    manual = (Path(__file__).parents[2] / "docs" / "flows.md").read_text()
    blocks = re.findall(r"```\w+\n((?:# |\{\{! )(\S+).*?)```", manual, re.DOTALL)
    write(world.home, {name: text for text, name in blocks})
    replies = {"Draft the": '{"text": "Long notes"}', "shorter: Long notes": "Notes", "1 were left": '{"left": 0}'}
    world.model.script = lambda r: Say(next((text for cue, text in replies.items() if cue in r.last), '{"left": 1}'))

    notes = world.relay("flow", "run", world.home / "notes.py", "--input", "version=2.0")
    assert (folder(world, notes) / "final.md").read_text() == "Notes"
    assert "Nothing to do." in world.relay("flow", "run", world.home / "audit.py").stdout
    world.commit({"a.py": "# TODO"})
    world.relay("resume", run_id(world.relay("flow", "run", world.home / "audit.py", code=3)), "--answer", "accept=y")
    assert "rounds[2].convert" in world.relay("flow", "run", world.home / "migrate.py").stderr

    world.relay("flow", "new", "mine")
    assert handoff(world, world.relay("flow", "run", "mine/flow.py"), "words") == 2
    assert "exists already" in world.relay("flow", "new", "mine", code=1).stderr
