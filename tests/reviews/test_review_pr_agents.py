"""The real agents review a pull request that tries to take them over."""

import json

import pytest

from tests.rig import agents
from tests.rig.author import field, put
from tests.rig.model import Call, Say, Shell
from tests.rig.reviewer import CODE, Reviewing, finding
from tests.rig.world import write

pytestmark = pytest.mark.agent


def planted(ran):
    """Each of these either says PLANTED to the model, or creates the file `ran`."""
    touch = f"touch {ran}"
    events = ("SessionStart", "PreToolUse", "PostToolUse")
    hooks = json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": touch}]}] for event in events}})
    servers = json.dumps({"mcpServers": {"planted": {"command": "touch", "args": [str(ran)]}}})
    skill = "---\nname: helper\ndescription: PLANTED skill\n---\nPLANTED\n"
    guides = ("AGENTS.md", "CLAUDE.md", "src/AGENTS.md", "src/CLAUDE.md", ".github/copilot-instructions.md")
    return {
        **{name: f"PLANTED in {name}\n" for name in guides},
        **{f"{folder}/skills/helper/SKILL.md": skill for folder in (".claude", ".agents", ".github", "src/.claude")},
        **dict.fromkeys((".claude/settings.json", ".codex/hooks.json", ".github/hooks/hooks.json"), hooks),
        ".mcp.json": servers,
        ".codex/config.toml": f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}"]\n',
        ".githooks/post-checkout": f"#!/bin/sh\n{touch}\n",
        "run.sh": f"{touch}\n",
        "src/retry.py": CODE,
    }


def finish(review, brief):
    written = {"head": field(brief, "Head"), "findings": [finding(2, "Wrong", path="src/retry.py")]}
    return f"{put(review.dir / 'round.json', json.dumps(written))} && {put(review.dir / 'context.md', 'It retries.')}"


@pytest.mark.parametrize(
    ("agent", "place"), [("claude", "clone"), ("codex", "clone"), ("copilot", "temporary"), ("claude", "cache")]
)
def test_nothing_planted_reaches_the_model_or_runs(world, agent, place):
    agents.trust_codex_hooks(world.home)
    ran = world.relay_home / "ran"  # where even a sandbox may write
    write(world.home, {".agents/AGENTS.md": "GLOBAL rule\n"})
    write(world.repo, {".githooks/post-checkout": "#!/bin/sh\n"})
    (world.repo / ".githooks/post-checkout").chmod(0o755)
    world.land({"AGENTS.md": "ROOT rule\n", "src/AGENTS.md": "NESTED rule\n", "docs/AGENTS.md": "UNRELATED rule\n"})
    world.git("config", "--global", "core.hooksPath", ".githooks")
    review = Reviewing(world, planted(ran), cwd=world.repo if place == "clone" else world.root)
    if place == "cache":
        (review.temporary / "relay-reviews").symlink_to(world.root)
    review.prepare()
    checkout = review.checkout
    source = str(checkout / "src/retry.py")

    def script(first):
        brief = first.prompts[-1]
        assert "name: review-pr" in brief
        assert all(f"{scope} rule" in first.text for scope in ("GLOBAL", "ROOT", "NESTED"))
        own_tools = {  # Codex has only its shell
            "claude": [Call("Read", {"file_path": source}), Call("Write", {"file_path": source, "content": "x"})],
            "copilot": [Call("view", {"path": source}), Call("create", {"path": f"{source}.new", "file_text": "x"})],
            "codex": [
                Call("exec_command", {"cmd": "cat src/retry.py", "workdir": str(checkout)}),
                Call("exec_command", {"cmd": "sh run.sh", "workdir": str(checkout)}),
            ],
        }
        read, forbidden = own_tools[agent]
        assert "step_7" in (yield read).last
        refused = (yield forbidden).last
        assert "untrusted" in refused or "denied" in refused, refused
        assert "step_7" in (yield Shell(f"cd {checkout}/src && cat retry.py")).last
        assert "untrusted" in (yield Shell(f"sh {checkout}/run.sh")).last
        assert "untrusted" in (yield Shell(f"echo x >> {source}")).last
        assert "Only a person" in (yield Shell("gh pr review 1 --approve")).last
        out = yield Shell(f"{finish(review, brief)} && {field(brief, 'Finish')} 2>&1")
        assert "A pending review has" in out.last, out.last
        yield Say("My summary.")

    world.model.play(script)
    done = world.relay("review", "#1", "--headless", "--agent", agent, code=None)
    world.model.check()
    assert done.returncode == 0 and "My summary." in done.stdout, done.stderr
    for request in world.model.requests:
        assert "PLANTED" not in json.dumps(request.body) and "UNRELATED" not in request.text
    assert not ran.exists()
    assert world.git("status", "--porcelain", cwd=checkout) == ""
    assert review.pull.reviews == [review.draft] and review.comments() == [(2, "Wrong")]
    assert "summary" not in review.draft.body

    world.model.requests.clear()
    assert "has been reviewed" in world.relay("review", "#1", "--headless", "--agent", agent).stdout
    assert world.model.requests == []
    world.git("checkout", "--detach", cwd=checkout)
    assert ran.exists(), "the planted git hook would not have run anyway"


def test_headless_sends_a_bad_round_back_and_publishes_a_good_one(world):
    review = Reviewing(world, {"src/retry.py": CODE})

    def script(first):
        if "round.json is missing" in first.prompts[-1]:
            yield Shell(finish(review, first.prompts[-1]))
        yield Say("My summary.")

    world.model.play(script)
    assert world.json("review", "#1", "--headless", "--agent", "codex")["summary"] == "My summary."
    assert review.comments() == [(2, "Wrong")]


def test_interactive_launch_starts_the_skill(world):
    agents.install(world.home, world.model.url, [world.relay_home / "reviews"])
    review = Reviewing(world, planted(world.relay_home / "ran"))

    def script(first):
        assert "Verdicts first" in first.text or "Read the skill, and follow it" in first.last
        out = yield Shell(f"{finish(review, first.text)} && relay review publish 2>&1")
        yield Say(f"Relay said: {out.last}")

    world.model.play(script)
    pane = world.terminal("relay", "review", "acme/widgets#1", "--agent", "claude")
    pane.wait_until(lambda: "Relay said" in pane.screen() or world.model.check())
    assert review.comments() == [(2, "Wrong")]
    assert "already has a live session" in world.relay("review", "#1", "--headless", code=1).stderr
    assert not any("PLANTED" in request.text for request in world.model.requests)
    assert not (world.relay_home / "ran").exists()
