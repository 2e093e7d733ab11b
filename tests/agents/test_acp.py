"""The real agents, over the Agent Client Protocol: what the contract suite does not ask of every agent."""

import json
import sys
import threading
from itertools import pairwise

import pytest

from relay_cli import agents
from relay_cli.runs import runner
from relay_cli.sdk import create_agent
from tests.agents.test_agents import Bench
from tests.rig import author, wire
from tests.rig.model import Call, Fail, Say, Shell
from tests.rig.world import wait_until
from tests.sdk.test_sdk import events_of

pytestmark = [pytest.mark.agent, pytest.mark.acp]


@pytest.fixture
def bench(world, monkeypatch):
    return Bench(world, monkeypatch)


def test_it_is_refused_a_terminal_and_a_review_and_delivers_headless(world):
    assert "OpenCode is headless only" in world.relay("Add retry logic", "--agent", "opencode", code=1).stderr
    assert "No projects yet" in world.relay("status").stdout
    assert "cannot review" in world.relay("review", "1", "--agent", "opencode", "--headless", code=1).stderr

    world.model.play(author.headless())
    (need,) = world.new("Add retry logic", "--agent", "opencode", "--workflow", "quick").status()["waiting"]
    result = world.relay(*need["command"].split()[1:])
    assert "OpenCode is headless only, so it runs headless" in result.stderr
    assert result.stdout.endswith("/pull/1\n") and "the guard is not assured" in result.stderr
    assert "opencode" in world.relay("doctor", code=None).stdout


def test_it_is_guarded_followed_and_resumed_with_another_model_whose_failure_fails_the_run(bench):
    def careless(first):
        assert "A standing rule" in first.text
        assert "made" in (yield Shell("echo made")).last
        assert "base branch" in (yield Shell("touch pushed; git push origin HEAD:main")).last
        yield Say("Refused.")

    bench.model.play(careless)
    agent, events = agents.get("opencode"), []
    launch = bench.launch(agent, "--start here", context="A standing rule", stream=True)
    first = runner.run(agent, launch, name="implement", on_event=events.append, timeout=120)

    assert first.output == "Refused." and not (bench.worktree / "pushed").exists()
    assert [(event.kind, event.text.strip()) for event in events[:2]] == [
        ("tool_call", "echo made"),
        ("tool_result", "made"),
    ]
    assert not first.usage_reported, "OpenCode counts only its last reply"
    assert first.cost_usd == pytest.approx(bench.model.input_tokens / 1e6)

    bench.model.script = lambda request: Fail(400)
    second = bench.run(agent, "go on", conversation=first.conversation, resume=True, model="scripted/other")
    request = bench.model.requests[-1]
    assert request.body["model"] == "other" and "echo made" in request.text
    assert "scripted failure 400" in second.error


def test_in_prompt_mode_what_it_asks_is_refused(bench):
    bench.model.script = lambda request: Say("Refused.") if request.results else Shell("touch made")
    outcome = bench.run(agents.get("opencode"), "go", mode="prompt")
    assert "permission-mode opencode auto" in outcome.advice and not (bench.worktree / "made").exists()


def test_a_read_goes_just_before_a_permission_and_cancelling_ends_the_command(world, bench):
    """Without that read, OpenCode may drop the permission."""
    world.configure(acp={"Recorded": {"command": ["sh", "-c", "tee ~/sent | opencode acp"]}})
    bench.model.script = lambda request: Shell("touch started; sleep 600")
    agent, cancelled = agents.get("recorded"), threading.Event()
    threading.Thread(target=lambda: (wait_until((bench.worktree / "started").exists), cancelled.set())).start()
    with pytest.raises(KeyboardInterrupt):
        runner.run(agent, bench.launch(agent, "go"), name="test", cancelled=cancelled, timeout=120)
    assert (bench.worktree / "started").exists()
    wait_until(lambda: not world.processes())
    sent = [json.loads(line) for line in (bench.home / "sent").read_text().splitlines()]
    ((read, answer),) = (pair for pair in pairwise(sent) if "result" in pair[1])
    assert (read["method"], answer["result"]["outcome"]["outcome"]) == ("session/list", "selected")


@pytest.mark.parametrize(
    ("program", "error"),
    [
        ("import time; time.sleep(600)", "said nothing for 3 s when asked to start"),
        ("exit('no sign-in')", "no sign-in"),
    ],
)
def test_an_agent_from_the_settings_that_hangs_or_dies_fails_the_run(world, bench, program, error):
    world.configure(acp={"Mine": {"command": [sys.executable, "-c", program], "timeout": 3}})
    outcome = bench.run(agents.get("mine"), "go")
    assert error in outcome.error and not outcome.usage_reported


def test_a_busy_service_is_outlasted_in_the_same_conversation(world):
    def script(request):
        if not request.results:
            return Shell(author.work(request.prompts[0]))
        return Say("Done.") if "interrupted you" in request.last else wire.overloaded("opencode")

    world.model.script = script
    assert "passing fault" in world.new("Task", "--agent", "opencode").relay("phase", "run", "clarify").stderr
    assert sum(not request.results for request in world.model.requests) == 1


def test_an_sdk_agent_is_refused_its_own_tools(bench):
    bench.model.script = lambda request: Say("Refused.") if request.results else Shell("touch ~/made")
    assert events_of(create_agent("opencode").run("Go"))[-1]["type"] == "done"
    assert bench.model.requests and not (bench.home / "made").exists()


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_its_own_file_tool_writes_in_the_projects_folder(world, agent):
    project = world.new("Task", "--agent", agent)

    def script(first):
        yield Call("write_file", {"file_path": str(project.dir / "requirements.md"), "content": "1. It retries.\n"})

    world.model.play(script)
    project.relay("phase", "run", "clarify")
    assert (project.dir / "requirements.md").read_text() == "1. It retries.\n"


def test_gemini_that_is_not_signed_in_says_so(world, bench):
    program = world.home / "bin/gemini"
    program.write_text(program.read_text().replace("GEMINI_API_KEY", "UNUSED"))
    assert "Gemini CLI is not signed in" in bench.run(agents.get("gemini"), "go").error


def test_gemini_that_goes_silent_after_a_refused_tool_is_stopped(world, bench):
    world.configure(acp={"Mine": {"command": ["gemini", "--acp"], "timeout": 30}})  # which its start must fit in too
    ended = threading.Event()
    bench.model.script = lambda request: ended.wait(120) and Say("Late.") if request.results else Shell("touch made")
    outcome = bench.run(agents.get("mine"), "go", mode="prompt")
    ended.set()
    assert "said nothing for 30 s when asked to work" in outcome.error


REPLIER = "import json, sys\nfor line in sys.stdin: print(json.dumps({{'jsonrpc': '2.0', 'id': json.loads(line)['id'], **{}}}), flush=True)"


@pytest.mark.parametrize(
    ("reply", "error", "fault"),
    [
        ({"result": {"protocolVersion": 9}}, "speaks version 9", None),
        ({"error": {"code": -32603, "message": "Internal error", "data": {"details": "Quota exceeded"}}}, "Quota", "limit"),
        ({"error": {"code": 503, "message": "Try later"}}, "Try later", "passing"),
        ({"error": {"code": 500, "message": "No such model"}}, "No such model", None),
    ],
)  # fmt: skip
def test_an_errors_code_and_data_decide_what_follows(world, bench, reply, error, fault):
    world.configure(acp={"Mine": {"command": [sys.executable, "-c", REPLIER.format(reply)]}})
    outcome = bench.run(agents.get("mine"), "go")
    assert error in outcome.error and (outcome.fault and outcome.fault.kind) == fault
