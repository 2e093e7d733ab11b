"""Tabs and teams, with the real agents in a real tmux."""

import re

import psutil
import pytest

from tests.rig import agents
from tests.rig.model import Say, Shell
from tests.rig.world import wait_until, write


def members(world):
    return {member["name"]: member for member in world.json("team", "status")["members"]}


def name_in(request):
    return re.search(r"You are (\w+), a member", request.text)[1]


def windows(pane):
    return pane.run("list-windows", "-F", "#{window_name}#{?window_active,*,}").split()


@pytest.mark.agent
def test_claude_lead_spawns_codex_and_copilot_gets_their_answers_and_releases_them(world):
    agents.trust_codex_hooks(world.home)
    write(
        world.repo, {".claude/agents/lead.md": "---\nname: x\n---\nLead well.", ".openagents/Writer.md": "Write well."}
    )
    write(world.repo, {".claude/agents/coder.md": "Code well."})

    def script(request):
        name = name_in(request)
        assert f"{name.removesuffix('r')} well." in request.text, "the role did not arrive"
        if name == "Coder" and not request.results:
            assert "from Lead" in request.last and "> Add up" in request.last
            # From inside Codex's sandbox, so by way of its launcher.
            return Shell('relay team spawn Writer copilot "Describe it" --worktree')
        if name == "Coder":
            assert "Spawned Writer" in request.last
            return Say("->relay:lead The sum is 42")
        if name == "Writer" and not request.results:
            assert "Lead (claude), Coder (codex)" in request.text
            return Shell("echo words > draft.txt")
        if name == "Writer":
            return Say("->relay:Lead <<<\nAll written.\n\n```\ncode\n```\n>>>")
        if "> The sum is 42" in request.text and "> All written." in request.text:
            return Say("->relay:release Coder\n->relay:release writer\nFinished.")
        if "spawn Ghost" not in request.text:
            return Say('->relay:spawn Coder codex "Add up"\n```\n->relay:spawn Ghost codex "No"\n```')
        return Say("Waiting.")

    world.model.script = script
    pane = world.terminal("relay", "wrap", "-n", "Lead", "claude", "--", "Begin")
    pane.wait_until(lambda: "Finished." in pane.screen() or world.model.check(), timeout=120)
    wait_until(lambda: list(members(world)) == ["Lead"] and len(windows(pane)) == 1)
    talk = {(message["from"], message["to"].lower()): message["body"] for message in world.json("team", "log")}
    assert talk == {
        ("Lead", "coder"): "Add up",
        ("Coder", "writer"): "Describe it",
        ("Coder", "lead"): "The sum is 42",
        ("Writer", "lead"): "All written.\n\n```\ncode\n```",
    }
    assert (world.repo / ".worktrees/relay_writer/draft.txt").read_text() == "words\n"
    assert "has been released" in world.relay("send", "Coder", "Hello", code=1).stderr


@pytest.mark.agent
def test_dead_member_comes_back_with_its_conversation_and_mail_and_repeats_nothing(world):
    world.configure(team_max_depth=0)
    mistakes = "->relay:user Hello\n->relay:Nobody Hi\n[[RELAY]]{oops}[[/RELAY]]\n"
    mistakes += '->relay:spawn Kid claude "x"\n->relay:user <<<'
    world.model.script = lambda request: Say("Noted." if "{oops}" in request.text else mistakes)
    pane = world.terminal("relay", "wrap", "-n", "Ann", "claude", "--", "Begin")
    wait_until(lambda: members(world).get("Ann", {}).get("unread") == 4)
    problems = " ".join(message["body"] for message in world.json("inbox", "-n", "ann"))
    assert all(words in problems for words in ("nobody is named Nobody", "JSON", "team_max_depth", ">>>"))
    wait_until(lambda: "team_max_depth" in world.model.requests[-1].text and members(world)["Ann"]["session"] == "idle")

    psutil.Process(pane.pid).kill()
    wait_until(lambda: members(world)["Ann"]["session"] == "gone" and not world.processes()[1:])
    world.relay("send", "Ann", "While you were away")
    world.model.requests.clear()
    world.terminal("relay", "wrap", "-n", "ANN", "claude")
    request = wait_until(lambda: world.model.requests)[0]
    assert "> While you were away" in request.last and "Begin" in request.prompts
    wait_until(lambda: members(world)["Ann"]["session"] == "idle")
    assert len(world.json("inbox")) == 1 and members(world)["Ann"]["unread"] == 5


@pytest.mark.agent
def test_detached_project_keeps_the_focus_tells_of_a_question_and_is_woken_by_the_answer(world):
    def asks(first):
        out = yield Shell("echo $CALLERS_OWN && relay ask 'Which one?'")
        assert "handed-over" in out.last
        out = yield Say("Asked.")
        assert "has been answered" in out.text
        yield Say("Going on.")

    world.model.play(asks)
    write(world.home, {"bin/notify-send": f'#!/bin/sh\necho "$@" >> {world.root}/desktop\n'})
    (world.home / "bin/notify-send").chmod(0o755)
    pane = world.terminal("bash", "--norc")
    inside = {"TMUX": f"{pane.socket},0,0", "TMUX_PANE": "%0", "CALLERS_OWN": "handed-over"}
    assert "relay attach add-retries" in world.relay("--detach", "Add retries", env=inside).stdout
    assert windows(pane)[0].endswith("*") and windows(pane)[1] == "add-retries"
    assert "already has a live session" in world.relay("resume", "add", "--detach", env=inside, code=1).stderr
    wait_until(lambda: (world.root / "desktop").exists() and "Which one?" in (world.root / "desktop").read_text())
    wait_until(lambda: world.json("status", "add")["session"] == "idle")
    world.relay("answer", "add", "That one")
    world.relay("attach", "add", env=inside)
    assert windows(pane)[1] == "add-retries*"
    pane.wait_for("Going on.")
    world.relay("stop", "add")
    wait_until(lambda: len(windows(pane)) == 1)
    assert "relay resume add-retries" in world.relay("attach", "add", code=1).stderr


@pytest.mark.agent
def test_agent_can_be_suspended_and_brought_back(world):
    world.model.script = lambda request: Say(f"Heard {request.last}.")
    pane = world.terminal("bash", "--norc")
    pane.submit("relay wrap claude -- one")
    pane.wait_for("Heard one.")
    pane.keys("C-z")
    pane.wait_for("Stopped")
    pane.submit("clear; fg")
    pane.wait_for("Heard one.")
    world.relay("send", "*", "two")
    wait_until(lambda: "> two" in world.model.requests[-1].text)
    assert "Stopped" not in pane.screen()


@pytest.mark.agent
def test_role_limits_the_tools_and_chooses_the_model_or_is_refused(world):
    role = "---\r\ndescription: Reads: and no more\r\ntools: Read, Grep\r\nmodel: haiku\r\n---\r\nRead well.\r\n"
    write(world.repo, {".claude/agents/reader.md": role})
    assert "cannot honour" in world.relay("wrap", "-n", "Reader", "codex", code=1).stderr
    world.model.script = lambda request: Say("Read it.")
    world.terminal("relay", "wrap", "-n", "Reader", "claude", "Go").wait_for("Read it.")
    body = world.model.requests[0].body
    assert {tool["name"] for tool in body["tools"]} - {"DeferredToolPlaceholder"} == {
        "Grep",
        "Read",
    } and "haiku" in body["model"]
