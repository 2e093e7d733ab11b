"""Mail reaches the real agent programs, in real tmux, without getting in the user's way."""

import json
import threading
import time
from datetime import UTC, datetime

import pytest

from relay_cli.hook import activity, turns
from relay_cli.mail import mailbox
from relay_cli.sessions import presence, wake
from relay_cli.store import logs
from relay_cli.teams import roster
from tests.rig import agents
from tests.rig.agents import contract
from tests.rig.model import Call, Fail, Say, Shell

DRAFT = "half a thought"
TOLD = "it has been told, and has not looked yet"


class Session:
    """An agent that asks before it runs `touch`, reads its inbox when told to, and otherwise takes note."""

    def __init__(self, world, monkeypatch, agent):
        monkeypatch.setenv("RELAY_HOME", str(world.relay_home))
        world.configure(permission_modes={"claude": "default", "codex": "prompt", "copilot": "prompt"})
        (world.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash(echo:*)"]}}))
        self.world, self.agent = world, agent
        self.began, self.finish = threading.Event(), threading.Event()
        world.model.script = self.step

    def start(self, address, *command):
        self.address, self.pane = address, self.world.terminal("relay", *command)
        return self.pane

    def step(self, request):
        if not self.began.is_set():
            self.began.set()
            self.finish.wait()
            return Say("The first reply")
        if request.last == "please ask":
            escalate = Call("exec_command", {"cmd": "touch ~/asked", "sandbox_permissions": "require_escalated"})
            return escalate if self.agent == "codex" else Shell(f"touch {self.world.home}/asked")
        if request.last == "please fail":
            return Fail(400)
        if request.last == wake.LINE and self.agent == "codex":
            return Shell("relay inbox")
        return Say("Noted")

    def send(self, body):
        mailbox.post(self.address, "BraveOtter", body)

    def heard(self, *bodies, copies=1):
        """Wait until the model has been given each body, once, and the turn is over."""
        self.pane.wait_until(lambda: all(body in self.text() for body in bodies), what=bodies)
        self.becomes("idle")
        last = self.world.model.requests[-1]
        for body in bodies:
            assert sum(body in json.dumps(item) for item in last.body.get("input") or last.body["messages"]) == copies

    def text(self):
        return self.world.model.requests[-1].text if self.world.model.requests else ""

    def becomes(self, state):
        self.pane.wait_until(lambda: activity.state(self.address) == state, what=state)

    def is_held(self, reason):
        self.pane.wait_until(lambda: presence.wake_pending(self.address) == reason, what=reason)

    def dismiss(self, dialog):
        """A dialog that has only just opened ignores keys, and may blink."""
        pressed, before = [0.0], activity.state(self.address)

        def is_over():
            if dialog in self.pane.screen() and time.monotonic() > pressed[-1] + 1.5:
                self.pane.keys("Escape")
                pressed.append(time.monotonic())
            return activity.state(self.address) not in (before, "dialog")

        self.pane.wait_until(is_over)

    def waiters(self):
        return self.world.processes("--wait")


@contract("agent")
def test_mail_reaches_an_agent_and_leaves_the_user_alone(world, monkeypatch, agent):
    agents.trust_codex_hooks(world.home)
    session = Session(world, monkeypatch, agent)
    slug = world.new("Add retry logic", "--agent", agent).slug
    world.relay("send", slug, "sent before the launch")
    pane = session.start(slug, "resume", slug)

    pane.wait_until(session.began.is_set)
    session.send("sent while working")
    session.is_held("it is in the middle of a turn")
    session.finish.set()
    session.heard("sent before the launch", "sent while working", copies=2 if agent == "claude" else 1)  # it repeats
    assert "from BraveOtter, an agent or program and not the user" in session.text()
    assert [turn["text"] for turn in logs.read(turns.file(session.address))] == ["The first reply", "Noted"]

    pane.type(DRAFT)
    pane.wait_for(DRAFT)
    session.send("first while idle")
    if agent == "codex":
        session.is_held(TOLD)
    session.send("second while idle")
    if agent == "copilot":
        session.is_held("the input line is not empty")
        assert DRAFT in pane.screen() and wake.LINE not in pane.screen()
        pane.run("send-keys", "C-u", ";", "copy-mode")
        session.is_held("its pane is in copy mode, or takes no keys")
        pane.run("send-keys", "-X", "cancel")
    session.heard("first while idle", "second while idle")
    assert DRAFT not in session.text()
    assert session.text().count(wake.LINE) == (agent != "claude")
    if agent != "copilot":
        assert DRAFT in pane.screen()
        pane.keys("C-u")

    pane.submit("please ask")
    session.becomes("dialog")
    pane.wait_for("1. Yes")
    session.send("sent at a dialog")
    session.is_held("a dialog is open")
    assert "1. Yes" in pane.screen() and "sent at a dialog" not in session.text()
    session.dismiss("1. Yes")
    session.heard("sent at a dialog")
    assert not (world.home / "asked").exists()

    pane.submit("please fail")
    pane.wait_for("scripted failure")
    session.becomes("idle")
    assert presence.wake_pending(session.address) is None
    pane.wait_until(lambda: len(session.waiters()) == (agent == "claude"))
    world.relay("stop", session.address)
    pane.wait_until(lambda: not session.waiters())


@contract("agent")
def test_agent_that_has_had_no_prompt_is_woken(world, monkeypatch, agent):
    """Codex's hooks are not trusted here."""
    session = Session(world, monkeypatch, agent)
    session.began.set()
    pane = session.start(roster.of_folder(world.repo).address("Ada"), "wrap", "-n", "Ada", agent)
    if agent == "codex":
        pane.wait_for("Hooks need review")
        session.becomes("dialog")  # Codex may show its input line for a moment first
        session.dismiss("Hooks need review")
    session.becomes("idle")
    session.send("the first words")
    session.heard("the first words")


def claude_entries(text, calls):
    blocks = [{"type": "text", "text": text}, *[{"type": "tool_use"}] * calls]
    return [{"type": "assistant", "message": {"content": [block]}} for block in blocks]


def codex_entries(text, calls):
    items = [
        {"type": "message", "role": "assistant", "content": [{"text": text}]},
        *[{"type": "function_call"}] * calls,
    ]
    return [{"type": "response_item", "payload": item} for item in items]


def copilot_entries(text, calls):
    return [{"type": "assistant.message", "data": {"content": text, "toolRequests": [{}] * calls}}]


@pytest.mark.parametrize("entries", [claude_entries, codex_entries, copilot_entries])
def test_turn_has_the_words_before_a_tool_call_and_none_of_an_earlier_turn(tmp_path, monkeypatch, entries):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path))
    stop = {"transcript_path": str(tmp_path / "transcript")}
    turns.begin("ada")
    for turn in ("one", "two"):
        for entry in entries(f"{turn} begins", calls=1) + entries(f"{turn} ends", calls=0):
            logs.append(stop["transcript_path"], {**entry, "timestamp": datetime.now(UTC).isoformat()})
        turns.finish("ada", stop if entries is copilot_entries else {**stop, "last_assistant_message": f"{turn} ends"})
    texts = [turn["text"] for turn in logs.read(turns.file("ada"))]
    assert texts == ["one begins\n\none ends", "two begins\n\ntwo ends"]
