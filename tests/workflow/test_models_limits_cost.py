"""Choosing the model, getting through limits, and knowing the cost."""

import json
import signal
import time

import pytest

from tests.rig import agents, author, wire
from tests.rig.author import SLUG, TASK, field, put
from tests.rig.lead import Lead
from tests.rig.model import Fail, Say, Shell
from tests.rig.reviewer import Reviewing
from tests.rig.world import wait_until

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5", "copilot": "claude-opus-4.6"}
CLARIFY = ("phase", "run", "clarify")


def chosen(request):
    return request.body["model"], (request.body.get("output_config") or request.body["reasoning"])["effort"]


def needs(project):
    return [(need["kind"], need["text"], need["command"]) for need in project.status()["waiting"]]


@agents.contract("agent")
def test_the_choice_arrives_a_busy_service_is_outlasted_and_a_limit_stops_the_run(world, agent):
    world.env = world._env(agents.SUBSCRIPTION)
    project = world.new(TASK, "--agent", agent, "--model", MODELS[agent], "--effort", "low")
    resets = (time.time() // 60 + 10) * 60

    def script(request):
        if not request.results:
            return Shell(put(field(request.prompts[0], "Write"), "Retry.\n"))
        return Say("Done.") if "interrupted you" in request.last else wire.overloaded(agent)

    world.model.script = script
    assert "passing fault" in project.relay(*CLARIFY).stderr
    assert {chosen(request) for request in world.model.requests} == {(MODELS[agent], "low")}

    world.model.script = lambda request: wire.usage_limit(agent, resets)
    assert "plan was stopped by" in world.relay("resume", SLUG, "--headless", code=1).stderr
    ((kind, text, command),) = needs(project)
    assert (kind, command) == ("limit", f"relay resume {SLUG} --headless --wait")
    assert ("tried again at" if agent == "copilot" else time.strftime("%H:%M", time.localtime(resets))) in text
    total = world.json("cost", SLUG)["total"]
    assert (total["input_tokens"], total["cost_usd"] is not None) == (world.model.input_tokens, agent == "claude")


@pytest.mark.agent
def test_a_limit_holds_back_others_until_a_fallback_or_a_wait_gets_past_it(world):
    world.env = world._env(agents.SUBSCRIPTION)
    world.model.script = lambda request: wire.usage_limit("claude", time.time() + 3600)
    world.relay("Another task", "--headless", "--model", "sonnet", code=1)
    project, asked = world.new(TASK, "--pause-after", "plan", "--model", "sonnet"), len(world.model.requests)
    world.model.play(author.headless())

    world.configure(fallback=["codex"], agents={"plan": "claude"})  # so that plan has a run of its own
    assert "going on with Codex CLI" in project.relay(*CLARIFY).stderr
    assert {(each.agent, "sonnet" in each.body["model"]) for each in world.model.requests[asked:]} == {("codex", False)}
    assert "clarify (add-retry-logic)" in world.relay("runs").stdout

    def waiting():
        process = world.spawn("resume", SLUG, "--headless", "--wait")
        assert any("plan: waiting for Claude Code's limit, until" in line for line in process.stdout)
        wait_until(lambda: (project.status()["activity"] or {}).get("kind") == "waiting")
        return process

    world.configure(fallback=[], agents={"plan": "claude"})
    (killed := waiting()).kill()
    killed.wait()
    assert project.status()["activity"] is None and needs(project)[0][0] == "limit"
    process, follower = waiting(), world.spawn("log", SLUG, "-f", "--json")
    assert "waiting for Claude Code's limit" in world.relay("status").stdout
    assert [limit["agent"] for limit in world.json("limits")] == ["claude"]
    follower.stdout.readline()
    world.relay("limits", "--clear")
    assert process.wait() == 3
    steps = [entry for entry in map(json.loads, follower.stdout) if entry["event"] == "activity"]
    assert [step["kind"] for step in steps[-3:]] == ["started", "tool", "text"] and "$ printf" in steps[-2]["text"]


@pytest.mark.agent
def test_settings_and_flags_choose_by_phase_and_a_failure_stays_in_status(world):
    world.land({".relay.toml": '[agents]\nplan = { agent = "codex", effort = "high" }\n'})
    world.configure(agents={"plan": {"model": "gpt-5.5", "effort": "low"}, "review": "claude"})
    project = world.new(TASK, "--model", "claude-nope", "--agent-arg", "--append-system-prompt=MINE")
    world.model.script = lambda request: Fail(404, {"type": "not_found_error", "message": "model: claude-nope"})
    world.relay("resume", SLUG, "--headless", code=1)
    ((kind, text, command),) = needs(project)
    assert (kind, command) == ("failed", f"relay resume {SLUG} --headless --model NAME") and "claude-nope" in text
    assert "failed in clarify" in world.relay("log", SLUG).stdout

    world.model.play(author.headless())
    project.relay(*CLARIFY, "--model", MODELS["claude"], "--effort", "low")
    assert chosen(world.model.requests[-1]) == (MODELS["claude"], "low") and "MINE" in world.model.requests[-1].text
    project.relay("phase", "run", "plan")
    assert chosen(world.model.requests[-1]) == ("gpt-5.5", "high")
    assert needs(project)[0][0] == "stopped"
    world.relay("config", "branch-prefix", "me/")
    assert json.loads((world.relay_home / "config.json").read_text())["agents"]["review"] == "claude"


@pytest.mark.agent
def test_a_budget_stops_the_run_and_asks(world):
    world.model.play(author.headless())
    stopped = world.relay(TASK, "--headless", "--budget", "200 tokens", code=3)
    assert "has spent 220 tokens of its budget of 200 tokens" in stopped.stderr
    assert "is not a budget" in world.relay("answer", SLUG, "hmm", code=2).stderr
    assert "only a person" in world.relay("answer", SLUG, "yes", env={"RELAY_SESSION": SLUG}, code=1).stderr
    assert "440 tokens of its budget of 420" in world.relay("answer", SLUG, "--approve", code=3).stderr
    spent = world.json("cost", SLUG)
    assert [(each["phase"], each["input_tokens"]) for each in spent["phases"]] == [("clarify", 200), ("implement", 200)]

    nearly = f"{spent['total']['cost_usd'] + 0.00001:.5f}"
    assert "of its budget of $" in world.relay("resume", SLUG, "--headless", "--budget", nearly, code=3).stderr
    assert world.model.input_tokens == 500  # Claude stopped in the middle of the phase
    assert world.json("runs", SLUG)["cost"]["inputTokens"] == 500
    assert world.json("cost", "--since", "2999-01-01")["total"]["input_tokens"] is None


@agents.contract("agent")
def test_run_that_never_ends_is_stopped_at_a_budget_in_tokens(world, agent):
    world.model.script = lambda request: Shell(f"sleep 0.2; echo {len(request.results)}")
    stopped = world.relay(TASK, "--headless", "--agent", agent, "--budget", "300 tokens", code=3)
    assert "of its budget of 300 tokens" in stopped.stderr
    assert 300 <= world.json("cost", SLUG)["total"]["input_tokens"] <= world.model.input_tokens


@pytest.mark.agent
@pytest.mark.parametrize(("number", "budget"), [(signal.SIGINT, "0.0001"), (signal.SIGKILL, "200 tokens")])
def test_interrupted_run_counts_against_the_budget(world, number, budget):
    project = world.new(TASK)
    world.model.script = lambda request: Shell("touch begun; sleep 60" if len(request.results) > 2 else "true")
    running = world.spawn("resume", SLUG, "--headless")
    wait_until(lambda: (project.worktree / "begun").exists() and world.json("cost")["total"]["input_tokens"])
    running.send_signal(number)
    running.wait()
    wait_until(lambda: not world.processes())
    requests = len(world.model.requests)
    assert "of its budget" in world.relay("resume", SLUG, "--headless", "--budget", budget, code=3).stderr
    assert len(world.model.requests) == requests


@agents.contract("agent")
def test_interactive_work_has_the_chosen_model_and_is_counted(world, agent):
    agents.trust_codex_hooks(world.home)
    world.new(TASK, "--agent", agent, "--model", MODELS[agent], "--effort", "low")
    world.model.script = lambda request: Say("All quiet.") if request.results else Shell("relay phase next")
    pane = world.terminal("relay", "resume", SLUG)
    if agent == "codex":  # it offers a newer model first
        wait_until(lambda: "newer model" in world.relay("status").stdout, 30)
        pane.keys("Down", "Enter")
    pane.wait_for("All quiet.")
    assert chosen(world.model.requests[-1]) == (MODELS[agent], "low")
    wait_until(lambda: world.json("cost", SLUG)["total"]["input_tokens"] == world.model.input_tokens, 20)
    pane.submit("/exit")
    pane.wait_for_exit()
    world.relay("archive", SLUG, "--force")
    spent = world.json("cost")
    assert [each["input_tokens"] for each in spent["phases"] if each["phase"] == "clarify"] == [100]
    assert spent["total"]["seconds"] > 0 and (spent["total"]["cost_usd"] is not None) == (agent == "claude")


@pytest.mark.agent
def test_a_review_remembers_its_model_and_falls_back(world):
    world.configure(fallback=["claude"])
    review = Reviewing(world)
    world.model.script = lambda request: wire.usage_limit("codex", 4e9) if request.agent == "codex" else Fail(401)
    world.relay("review", review.pull.url, "--no-launch", "--model", MODELS["claude"], "--effort", "low")
    failed = world.relay("review", review.pull.url, "--headless", "--agent", "codex", code=1)
    assert "Claude Code failed" in failed.stderr and chosen(world.model.requests[-1]) == (MODELS["claude"], "low")


@pytest.mark.slow
def test_a_program_passes_on_its_items_model_and_totals_their_cost(world):
    lead = Lead(world).begin("", "")
    lead("item update", "w1", "--model", "opus", "--effort", "high")
    assert "add --agent codex" in lead("item update", "w2", "--model", "gpt-5.5", code=1).stderr
    first, second = lead.dispatch("w1"), lead.dispatch("w2")
    assert first.status()["choices"]["claude"] == {"model": "opus", "effort": "high", "arguments": None}
    used = {first.slug: {"input_tokens": 700, "cost_usd": 1.5}, second.slug: {}, "other": {"input_tokens": 5}}
    for slug, counts in used.items():
        run = {"run_id": slug, "workflow_id": slug, "name": "rebase", "kind": "agent", "agent": "claude"}
        (folder := world.relay_home / "runs" / slug).mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(run | counts | {"project": slug, "started": "2026-01-01T00:00Z"}))
    spent = world.json("cost", "shop")
    assert (spent["total"]["input_tokens"], spent["total"]["cost_usd"]) == (700, 1.5)
    shown = [line.split() for line in world.relay("cost").stdout.splitlines()]
    assert [second.slug, *["unknown"] * 4] in shown
    assert ["shop", "with", "its", "2", "projects", "700+", "0+", "unknown", "$1.50+"] in shown


@pytest.mark.parametrize(
    ("arguments", "env", "error"),
    [
        ("--effort hard", {}, "unknown effort 'hard' for claude: choose from low"),
        ("--model gpt-5.5", {}, "add --agent codex"),
        ("--model=--help", {}, "is not the name of a model"),
        ("--budget 0", {}, "is not a budget"),
        ("--budget 5 --agent codex", {}, "reports no money"),
        ("--agent-arg=--yolo", {"RELAY_SESSION": "other"}, "only a person"),
        ("--agent-arg=--yolo", {"CLAUDECODE": "1"}, "only a person"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_is_made(world, arguments, env, error):
    assert error in world.relay("new", TASK, "--no-launch", *arguments.split(), env=env, code=None).stderr
    assert not (world.relay_home / "projects").exists()


@pytest.mark.slow
def test_warnings_and_wrong_names(world):
    assert "--model came after --" in world.relay("new", "--no-launch", "--", TASK, "--model", "opus").stderr
    assert "no project named nope" in world.relay("cost", "nope", code=1).stderr
    assert "is not a time" in world.relay("cost", "--since", "lately", code=2).stderr
    world.configure(agents={"plan": {"effort": "hard"}})
    assert "config.json: agents.plan: unknown effort" in world.relay("resume", "add", code=1).stderr
    world.configure(agents={"plan": {"effort": "high"}})
    assert "warning: plan has a model or effort of its own" in world.relay("resume", "add", code=None).stderr
