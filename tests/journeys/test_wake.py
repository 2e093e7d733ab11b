"""Mail reaches the real agent programs, in real tmux, without getting in the user's way."""

import json
import threading

import pytest

from relay_cli.sessions import activity, mailbox, turns, wake
from relay_cli.store import logs
from tests.rig import agents
from tests.rig.model import Call, Fail, Say, Shell

DRAFT = "half a thought"
SETTLED = "it has been told, and has not looked yet"


class Session:
    """An agent that asks before it runs `touch`, reads its inbox when told to, and otherwise takes note."""

    def __init__(self, world, monkeypatch, agent):
        monkeypatch.setenv("RELAY_HOME", str(world.relay_home))
        world.configure(permission_modes={"claude": "default", "codex": "prompt", "copilot": "prompt"})
        (world.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash(echo:*)"]}}))
        self.world, self.agent, self.address = world, agent, world.new("Add retry logic", "--agent", agent).slug
        self.began, self.finish = threading.Event(), threading.Event()
        world.model.script = self.step

    def start(self):
        self.pane = self.world.terminal("relay", "resume", self.address)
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

    def heard(self, *bodies):
        """Wait until the model has been given each body, once, and the turn is over."""
        self.pane.wait_until(lambda: all(body in self.text() for body in bodies), what=bodies)
        self.becomes("idle")
        last = self.world.model.requests[-1]
        for body in bodies:
            assert sum(body in json.dumps(item) for item in last.body.get("input") or last.body["messages"]) == 1

    def text(self):
        return self.world.model.requests[-1].text if self.world.model.requests else ""

    def becomes(self, state):
        self.pane.wait_until(lambda: activity.state(self.address) == state, what=state)

    def is_held(self, reason):
        self.pane.wait_until(lambda: wake.pending(self.address) == reason, what=reason)

    def waiters(self):
        return [process for process in self.world.processes() if process.cmdline()[-1:] == ["--wait"]]


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot"])
def test_mail_reaches_an_agent_and_leaves_the_user_alone(world, monkeypatch, agent):
    agents.trust_codex_hooks(world.home)
    session = Session(world, monkeypatch, agent)
    world.relay("send", session.address, "sent before the launch")
    pane = session.start()

    pane.wait_until(session.began.is_set)
    session.send("sent while working")
    session.is_held("it is in the middle of a turn")
    session.finish.set()
    session.heard("sent before the launch", "sent while working")
    assert "from BraveOtter, an agent or program and not the user" in session.text()
    assert [turn["text"] for turn in logs.read(turns.file(session.address))] == ["The first reply", "Noted"]

    pane.type(DRAFT)
    pane.wait_for(DRAFT)
    session.send("first while idle")
    if agent == "codex":
        session.is_held(SETTLED)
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
    pane.keys("Escape")
    session.heard("sent at a dialog")
    assert not (world.home / "asked").exists()

    pane.submit("please fail")
    pane.wait_for("scripted failure")
    session.becomes("idle")
    assert wake.pending(session.address) is None
    pane.wait_until(lambda: len(session.waiters()) == (agent == "claude"))
    world.relay("stop", session.address)
    pane.wait_until(lambda: not session.waiters())
