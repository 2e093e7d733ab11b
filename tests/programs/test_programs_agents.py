"""A program from its goal to its end, with the real agents in a real tmux."""

import re

import pytest

from tests.rig import agents, author
from tests.rig.model import Say, Shell
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent

PLAN = """\
echo 'Each part is one file.' | relay program contract publish shop parts --file - &&
relay program item add shop Base --workflow quick --agent claude --contract parts@v1 &&
relay program item add shop Left --workflow quick --agent codex --depends-on w1 &&
relay program item add shop Right --workflow quick --agent copilot --depends-on w1 &&
relay program item add shop Top --workflow quick --agent claude --depends-on w2,w3 &&
relay program submit shop"""
CHANGE = "Say please"


def acknowledgements(text):
    return re.findall(r"relay ack .*", text)


def lead(first):
    """Plans, and from then on does what the status says, but only when it is woken."""
    assert "# Lead a program" in first.text, "the skill did not arrive"
    assert "is pending-approval" in (out := (yield Shell(PLAN)).last), out
    assert "Go ahead" in (yield Say("Here is the plan.")).last
    commands = ["relay program contract approve shop parts@v1", "relay program approve shop"]
    while True:
        out = (yield Shell("; ".join([*commands, "relay inbox", "relay program status shop"]))).last
        commands = re.findall(r"^  (relay (?:answer|program (?:dispatch|tick|finish|worker cleanup)) .*)", out, re.M)
        commands = [command.replace("TEXT", "Blue") for command in commands] + acknowledgements(out)
        if f"> {CHANGE}" in out:
            commands.append(f"relay program worker request-change shop w2 --body '{CHANGE}'")
        if not commands:
            yield Say("All is done." if "it is completed" in out else "Waiting.")


def worker(slug, said):
    words = "built"
    if slug == "shop-w1":
        assert "Sent to shop" in (yield Shell("relay ask 'Which colour?'")).last
        assert "has been answered" in (yield Say("Asked.")).text
        assert "Blue" in (yield Shell("relay phase next")).last
    if slug == "shop-w3" and "interrupted" not in said:
        said.add("interrupted")
        assert "Carry on" in (yield Say("Interrupted.")).last
    while True:
        mail = (yield Shell("relay inbox")).last
        commands = acknowledgements(mail)
        if CHANGE in mail:
            words, commands = "please", [*commands, "relay phase reopen implement"]
        brief = (yield Shell("; ".join([*commands, "relay phase next"]))).last
        while "Finish: " in brief:
            finish = author.field(brief, "Finish").replace("phase run", "phase done")  # it is its own reviewer
            if author.phase_of(brief) == "implement":
                finish = f"echo {words} > {slug}.md && git add -A && git commit -qm Build && {finish}"
            elif command := author.work(brief):
                finish = f"{command} && {finish}"
            brief = (yield Shell(f"{finish} 2>&1")).last
        assert "https://" in brief, brief
        said.add(words)
        yield Say("Delivered.")


@pytest.mark.long
def test_codex_lead_takes_a_diamond_through_a_question_a_change_and_a_kill_of_everything(world):
    agents.trust_codex_hooks(world.home)
    world.configure(watch_pull_requests=True, watch_pulse_seconds=2)
    said = set()

    def script(first):
        slug = re.search(r"working on Relay project (shop-w\d)", first.text)
        return worker(slug[1], said) if slug else lead(first)

    def until(condition):
        return pane.wait_until(lambda: world.model.check() or condition(), timeout=120)

    def pull_of(item):
        return until(lambda: next((p for p in world.origin.pulls if p.head.endswith(f"shop-{item}")), None))

    def tabs():
        return set(pane.run("list-windows", "-F", "#{window_name}#{?window_active,*,}").split()[1:]) - {"relay-watch"}

    def is_idle():
        view = world.json("program", "status", "shop")
        return {one["session"] for one in (view["lead"], *view["active"])} == {"idle"}

    world.model.play(script)
    pane = world.terminal("relay", "program", "new", "Build a shop", "--name", "shop", "--agent", "codex")
    until(lambda: "Here is the plan." in pane.screen())
    pane.submit("Go ahead")
    pull_of("w1").merge("squash")
    left = pull_of("w2")
    until(lambda: "interrupted" in said and tabs() == {"shop-w2", "shop-w3"})
    world.relay("send", "shop", CHANGE)
    until(lambda: "please" in said)
    until(is_idle)

    wait_until(lambda: not world.kill_everything())
    pane = world.terminal("relay", "program", "resume", "shop")
    pull_of("w3").merge("rebase")
    assert tabs() >= {"shop-w2"}
    left.merge()
    pull_of("w4").merge("squash")
    until(lambda: "All is done." in pane.screen())

    view = world.json("program", "status", "shop")
    assert view["status"] == "completed" and not view["patrol"]["active"] and not tabs()
    assert [(item["status"], item["cleaned"]) for item in view["items"]] == [("merged", True)] * 4
    assert len(world.origin.pulls) == 4 and world.origin.git("show", "main:shop-w2.md").strip() == "please"
    assert {request.agent for request in world.model.requests} == {"claude", "codex", "copilot"}
    assert "active, relayed by the lead" in world.relay("program", "history", "shop").stdout
