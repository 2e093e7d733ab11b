"""The real agent programs, launched by Relay's adapters against the scripted model."""

import json
import os
import pickle
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from relay_cli import agents
from relay_cli.agents import setup
from relay_cli.agents.protocol import Launch
from relay_cli.runs import log, runner
from tests.rig import agents as programs
from tests.rig.model import Call, Fail, Say, Shell, Subagent
from tests.rig.tmux import Tmux
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent

each_agent = programs.contract("agent", agents.get)
CLAUDE, CODEX, COPILOT = map(agents.get, ("claude", "codex", "copilot"))

# Stands where `relay` does in the hook command: it records each event and refuses one word.
HOOK = """#!/bin/sh
event=$(cat)
printf '%s\\n' "$event" >> "$HOME/events"
case "$event" in *PreToolUse*forbidden*) echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse",
    "permissionDecision": "deny", "permissionDecisionReason": "the hook says no"}}' ;; esac
"""


class Bench:
    """A world with a linked worktree, as this process's whole environment: the adapters are called directly."""

    def __init__(self, world, monkeypatch):
        self.home, self.model, self.repo = world.home, world.model, world.repo
        self.worktree = self.repo / ".worktrees" / "task"
        world.git("worktree", "add", self.worktree)
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in world.env.items():
            monkeypatch.setenv(name, value)
        (self.home / "bin" / "recorder").write_text(HOOK)
        (self.home / "bin" / "recorder").chmod(0o755)

    def launch(self, agent, prompt, **changes):
        launch = Launch(
            cwd=self.worktree,
            prompt=prompt,
            mode="default" if agent is CLAUDE else agent.modes[0],
            scratch=self.home / ".relay" / "scratch",
            conversation=agent.new_conversation(),
            writable=[self.home / ".relay", self.repo / ".git", self.repo / ".git" / "worktrees" / "task"],
            env={"RELAY_SESSION": "task", "RELAY_BIN": str(self.home / "bin" / "recorder")},
        )
        return replace(launch, **changes)

    def run(self, agent, prompt, **changes):
        return runner.run(agent, self.launch(agent, prompt, **changes), name="test", timeout=120)

    def hook_events(self):
        path = self.home / "events"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return {json.loads(line)["hook_event_name"] for line in lines}

    def last_commit(self):
        return subprocess.check_output(["git", "log", "-1", "--format=%s"], cwd=self.worktree, text=True).strip()


@pytest.fixture
def bench(world, monkeypatch):
    return Bench(world, monkeypatch)


def pane(agent, launch):
    command = agent.interactive(launch)
    return Tmux(command.argv, env=agents.environment(command), cwd=launch.cwd)


def delegating_author(first):
    if first.last == "commit the work":
        assert "--start here" not in first.text, "the subagent was given its parent's conversation"
        yield Shell("echo work > work.txt && git add work.txt && git commit -m 'Do the work'")
        yield Say("the helper committed")
        return
    assert first.prompts == ["--start here"]
    terms = agents.get(first.agent)
    named = re.findall(
        r"`(\w+_(?:agent|command|stdin|bash)|Agent|task|bash|wait)`", terms.subagents + terms.long_commands
    )
    assert named and set(named) <= {tool.rpartition(".")[2] for tool in first.tools}, first.tools
    assert 'Say "naïve" 🙂' in first.text
    assert "the helper committed" in (yield Subagent("commit the work")).last
    assert "the hook says no" in (yield Shell("echo forbidden")).last
    yield Say("all finished")


@each_agent
def test_headless_run_delegates_commits_is_hooked_and_resumes(bench, agent):
    programs.trust_codex_hooks(bench.home)
    bench.model.play(delegating_author)
    events = []

    launch = bench.launch(agent, "--start here", context='Say "naïve" 🙂')
    first = runner.run(agent, launch, name="implement", on_event=events.append, timeout=120)

    assert (first.ok, first.output) == (True, "all finished")
    assert bench.last_commit() == "Do the work"
    assert bench.hook_events() >= {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"}
    assert {event.kind for event in events} == {"text", "tool_call", "tool_result"}
    assert (first.input_tokens, first.output_tokens) == (bench.model.input_tokens, bench.model.output_tokens)
    record = log.load(first.run_id)
    assert (record.status, record.agent, record.input_tokens) == ("ok", agent.name, first.input_tokens)
    assert agent.has_conversation(first.conversation)
    assert not agent.has_conversation("00000000-0000-4000-8000-000000000000")

    bench.model.script = lambda request: Say("resumed")
    second = bench.run(agent, "go on", conversation=first.conversation, resume=True, context="A newer rule")

    assert "all finished" in bench.model.requests[-1].text
    assert "A newer rule" in bench.model.requests[-1].text
    assert first.input_tokens + second.input_tokens == bench.model.input_tokens


@each_agent
def test_interactive_session_delegates_then_resumes_into_a_dialog_that_hooks_see(bench, agent):
    programs.trust_codex_hooks(bench.home)
    bench.model.play(delegating_author)
    launch, began = bench.launch(agent, "--start here", context='Say "naïve" 🙂'), time.time()
    with pane(agent, launch) as terminal:
        terminal.wait_for("all finished")
        terminal.wait_until(lambda: "Stop" in bench.hook_events())
        conversation = agent.find_conversation(launch, began)
        if agent is COPILOT:  # it keeps this with the conversation
            terminal.submit("/allow-all off")
            terminal.wait_until(lambda: "Allow All" not in terminal.screen())
        terminal.submit("/exit")
        assert terminal.wait_for_exit() == 0
    assert bench.last_commit() == "Do the work"
    dialog = "Notification" if agent is COPILOT else "PermissionRequest"
    assert dialog not in bench.hook_events()

    escalate = Call("exec_command", {"cmd": "touch ~/x", "sandbox_permissions": "require_escalated"})
    bench.model.script = lambda request: escalate if agent is CODEX else Shell("touch ~/x")
    (bench.home / ".claude" / "settings.json").unlink()
    mode = "default" if agent is CLAUDE else "prompt"
    with pane(agent, replace(launch, prompt="go on", mode=mode, conversation=conversation, resume=True)) as terminal:
        terminal.wait_until(lambda: dialog in bench.hook_events())
    assert bench.model.requests[-1].prompts == ["--start here", "go on"]
    assert not (bench.home / "x").exists()


def test_codex_and_confine_allow_the_same_things(bench):
    probe = f"""
        git commit -q --allow-empty -m probe && echo can-commit
        {sys.executable} -c 'import socket; socket.create_connection(("127.0.0.1", {bench.model.url.split(":")[2]}))' &&
            echo can-connect
        command -v recorder >/dev/null && echo keeps-path
        touch ~/.relay/x && echo can-write-relay
        touch ~/x 2>/dev/null && echo can-write-home
        touch ../../x 2>/dev/null && echo can-write-checkout
        exit 7"""
    allowed = "can-commit\ncan-connect\nkeeps-path\ncan-write-relay\n"
    (bench.home / ".profile").write_text("PATH=/usr/bin:/bin\n")
    bench.model.script = lambda request: Say(request.last) if request.results else Shell(probe)

    assert bench.run(CODEX, "probe").output.partition("Output:\n")[2] == allowed

    argv = CODEX.confine(["sh", "-c", probe], bench.launch(CODEX, ""))
    confined = subprocess.run(argv, cwd=bench.worktree, capture_output=True, text=True)
    assert (confined.returncode, confined.stdout) == (7, allowed)


def test_codex_guard_gap_agrees_with_whether_hooks_run(bench, monkeypatch):
    (bench.home / ".codex" / "hooks.json").write_text(
        json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}})
    )
    assert "relay setup codex" in CODEX.guard_gap()

    setup.ensure(CODEX)
    assert "trust" in CODEX.guard_gap()
    assert bench.run(CODEX, "hello").ok
    assert not bench.hook_events()

    with pane(CODEX, bench.launch(CODEX, "hello")) as terminal:
        terminal.wait_for("Trust all and continue")
        terminal.keys("Down")
        terminal.wait_for("› 2. Trust all")
        terminal.keys("Enter")
        terminal.wait_until(lambda: "Stop" in bench.hook_events())
    assert CODEX.guard_gap() is None

    (bench.home / "events").unlink()
    assert bench.run(CODEX, "not a Relay session", env={}).ok
    assert not bench.hook_events()


@pytest.mark.parametrize(("agent", "mode"), [(CLAUDE, "default"), (COPILOT, "prompt")], ids=["claude", "copilot"])
def test_headless_run_that_needs_approval_is_refused_with_advice(bench, agent, mode):
    (bench.home / ".claude" / "settings.json").unlink()
    bench.model.script = lambda request: Say("refused") if request.results else Shell("touch ~/x")

    outcome = bench.run(agent, "try", mode=mode)

    assert "relay config permission-mode" in outcome.advice
    assert not (bench.home / "x").exists()


def test_claude_auto_mode_behind_a_gateway_names_the_setting(bench):
    bench.model.script = lambda request: Say("refused") if request.results else Shell("touch ~/x")

    outcome = bench.run(CLAUDE, "try", mode="auto")

    assert not outcome.ok
    assert "relay config permission-mode claude default" in outcome.error


@each_agent
def test_model_error_fails_the_run_in_a_moved_home(bench, agent, monkeypatch):
    moved = agent.home().rename(bench.home / "moved")
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "copilot": "COPILOT_HOME"}[agent.name]
    monkeypatch.setenv(variable, str(moved))
    setup.ensure(agent)
    bench.model.script = lambda request: Fail(400)

    outcome = bench.run(agent, "a megabyte " * 95_000)

    assert "scripted failure 400" in outcome.error
    assert log.load(outcome.run_id).status == "failed"
    assert agent.home() == moved
    assert agent.has_conversation(outcome.conversation)
    assert "deliver-pr" in bench.model.requests[0].text
    spilled = bench.home / ".relay" / "scratch" / "prompt.md"
    assert str(spilled) in bench.model.requests[0].last
    assert spilled.read_text() == "a megabyte " * 95_000


@pytest.mark.parametrize(
    ("agent", "victim"),
    [(CLAUDE, "relay"), (CODEX, "relay"), (COPILOT, "relay"), (CLAUDE, "agent")],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_kill_leaves_no_command_running_and_no_token_on_disk(bench, agent, victim):
    bench.model.script = lambda request: Shell("sleep 600; true")
    code = (
        "import pickle, sys; from relay_cli import agents; from relay_cli.runs import runner;"
        "runner.run(agents.get(sys.argv[1]), pickle.load(sys.stdin.buffer), name='test')"
    )
    with psutil.Popen([sys.executable, "-c", code, agent.name], stdin=subprocess.PIPE) as relay:
        relay.stdin.write(pickle.dumps(bench.launch(agent, "wait")))
        relay.stdin.close()
        wait_until(lambda: "sleep" in map(name_of, relay.children(recursive=True)))
        started, token, leaks = relay.children(recursive=True), os.environ["GH_TOKEN"].encode(), []
        for path in bench.home.glob(f".{agent.name}/**/*"):  # what the hardest kill would leave
            with suppress(FileNotFoundError, IsADirectoryError):
                leaks += [path] * (not path.is_symlink() and token in path.read_bytes())
        (relay if victim == "relay" else next(child for child in started if name_of(child) == "claude")).kill()

    wait_until(lambda: not any(map(name_of, started)))
    assert leaks == []
    (record,), _ = log.load_all()
    assert record.status == ("interrupted" if victim == "relay" else "failed")


def name_of(process):
    """None once it has ended."""
    try:
        return process.name() if process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.NoSuchProcess:
        return None


def test_timeout_ends_the_agent(bench):
    bench.model.script = lambda request: Shell("sleep 600")
    before = set(psutil.Process().children(recursive=True))

    outcome = runner.run(CODEX, bench.launch(CODEX, "wait"), name="test", timeout=1)

    assert outcome.error == "Codex CLI did not finish in 1 s"
    assert set(psutil.Process().children(recursive=True)) <= before


def test_agent_started_from_claudes_shell_is_no_part_of_that_session(bench, monkeypatch):
    bench.model.script = lambda request: Say(request.last) if request.results else Shell("env | grep ^CLAUDE")
    outer = bench.run(CLAUDE, "show")
    assert outer.conversation in outer.output
    for line in outer.output.splitlines():
        monkeypatch.setenv(*line.split("=", 1))

    for agent in (CLAUDE, CODEX):
        inner = bench.run(agent, "show")
        assert inner.ok
        assert outer.conversation not in inner.output
        assert os.environ["CLAUDE_CODE_MESSAGING_TOKEN"] not in inner.output


def test_pinned_programs_have_every_flag_and_an_old_one_does_not(bench):
    assert [agents.get(name).missing_flags() for name in agents.NAMES] == [[], [], []]

    (bench.home / "bin" / "copilot").write_text("#!/bin/sh\necho 'Options: --allow-all-tools --add-dir'\n")
    assert "--allow-all" in COPILOT.missing_flags()
    assert "--add-dir" not in COPILOT.missing_flags()


def test_a_script_that_raises_ends_the_turn_and_fails_the_test(bench):
    def script(first):
        yield Shell("true")
        raise ValueError("no brief arrived")

    bench.model.play(script)

    assert "no brief arrived" in bench.run(CODEX, "hello").output
    with pytest.raises(ValueError, match="no brief arrived"):
        bench.model.check()
