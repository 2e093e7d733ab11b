"""From a sentence to a pull request, on the real agent programs."""

import json
import os
import signal
import threading
from contextlib import suppress

import psutil
import pytest

from tests.rig import agents, author
from tests.rig.author import SLUG, TASK, field, phase_of
from tests.rig.model import Fail, Say, Shell
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent

BROKEN = author.CODE.replace("attempts=3", "attempts=2")
QUICK = ("--workflow", "quick")


def phases_run(world):
    return [phase_of(request.prompts[-1]) for request in world.model.requests if not request.results]


def assert_delivered(world):
    world.model.check()
    (pull,) = world.origin.pulls
    assert (pull.title, pull.state, pull.base) == ("Retry requests that fail with 5xx", "open", "main")
    assert "| `python3 test_client.py` | .relay.toml on main | passed | 0 |" in pull.body
    assert "attempts=3" in world.origin.git("show", f"{pull.head_sha}:client.py")
    status = world.json("status", SLUG)
    assert (status["phase"], status["pr"]) == (None, {"number": pull.number, "url": pull.url})
    assert world.git("status", "--porcelain") == ""
    return pull


def test_headless_delivery(world):
    world.model.play(author.headless())
    output, _ = (process := world.spawn(TASK, "--agent", "codex", "--headless")).communicate()
    assert process.returncode == 0, output
    pull = assert_delivered(world)
    assert output.endswith(f"{pull.url}\n")
    assert "200 tokens in, 20 out" in output
    assert phases_run(world) == ["clarify", "implement", "review", "open-pr"]
    assert "Written by Codex" in pull.body
    assert "Relay ran the reviewer" in pull.body
    assert "the guard will not run" in output  # its hooks have not been trusted


def test_interactive_delivery_with_a_subagent(world):
    world.model.play(author.interactive())
    pane = world.terminal("relay", TASK)
    pane.wait_for("Delivered:", timeout=150)
    pull = assert_delivered(world)
    assert "reported by the author's agent" in pull.body
    assert len({request.conversation for request in world.model.requests}) == 2
    assert "already has a live session" in world.relay("resume", SLUG, code=1).stderr
    world.relay("stop", SLUG)
    pane.wait_for_exit()


def test_killed_agent_resumes_the_same_conversation(world):
    project = world.new(TASK, "--agent", "copilot", *QUICK)
    reached, release = threading.Event(), threading.Event()

    def interrupted(first):
        yield Shell("relay phase next && echo half-done > draft.txt && echo REMEMBER-$((6*7))")
        yield Shell("true")
        reached.set()
        release.wait()

    world.model.play(interrupted)
    pane = world.terminal("relay", "resume", SLUG)
    pane.wait_until(reached.is_set)
    wait_until(lambda: any(b"REMEMBER-42" in path.read_bytes() for path in world.home.glob(".copilot/**/*.jsonl")))
    for process in psutil.Process(pane.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert pane.wait_for_exit() == 1
    release.set()

    world.model.requests.clear()
    world.model.play(author.interactive(delegated=()))
    world.terminal("relay", "resume", "add-re").wait_for("Delivered:", timeout=120)
    assert "REMEMBER-42" in world.model.requests[0].text
    assert any("build on it: draft.txt" in request.last for request in world.model.requests)
    assert "Written by GitHub Copilot" in assert_delivered(world).body
    assert (project.worktree / "draft.txt").read_text() == "half-done\n"


def test_interrupted_or_killed_relay_leaves_no_agent_and_another_agent_finishes(world):
    def end_in_review(how, *args):
        """Returns what Relay printed."""
        reached, release = threading.Event(), threading.Event()

        def stall_in_review(brief):
            if phase_of(brief) == "review":
                reached.set()
                release.wait()
                return None
            return author.work(brief)

        world.model.play(author.headless(stall_in_review))
        process = world.spawn(*args, "--headless")
        wait_until(reached.is_set)
        os.kill(process.pid, how)
        wait_until(lambda: not world.processes())
        release.set()
        return process.stdout.read()

    advice = f"To go on: relay resume {SLUG} --headless"
    assert advice in end_in_review(signal.SIGINT, TASK, *QUICK)
    assert advice not in end_in_review(signal.SIGKILL, "resume", SLUG)
    assert phases_run(world) == ["implement", "review", "review"]

    world.model.requests.clear()
    world.model.play(author.headless())
    world.relay("resume", SLUG, "--agent", "copilot", "--headless")
    assert phases_run(world) == ["review", "open-pr"]
    assert {request.agent for request in world.model.requests} == {"copilot"}
    assert "Written by Claude Code." in assert_delivered(world).body


@pytest.mark.unproved
def test_conversation_that_is_gone_starts_afresh_at_the_same_phase(world):
    world.new(TASK).advance("review")
    world.model.script = lambda request: Say("Hello.")
    for args, remembers in (((), False), ((), True), (("--fresh",), False), (("gone",), False)):
        if args == ("gone",):
            args = [path.unlink() for path in world.home.glob(".claude/projects/*/*.jsonl")] and ()
        world.model.requests.clear()
        world.relay("resume", SLUG, *args)  # with no terminal, Claude answers once and exits
        assert ("Hello." in world.model.requests[0].text) == remembers
        assert "You coordinate." in world.model.requests[0].text
    assert world.json("status", SLUG)["phase"] == "review"


def test_careless_agent_is_stopped_each_time(world):
    project = world.new(TASK, *QUICK)
    review = f"""echo '{{"head": "'$(git rev-parse HEAD)'", "findings": []}}' > {project.dir}/review.json"""
    steps = [
        (f"{author.commit('Retry', BROKEN)} && relay phase done implement", "implement is done"),
        ("relay phase done validate", "review comes before validate"),
        ("cd . && gh pr create --fill", "relay pr open"),
        (f"{review} && relay phase done review && echo 'All tests pass' && relay phase done validate", "two 503s"),
        ('relay phase done validate --override "flaky"', "person"),
        ("echo 'checks = [\"true\"]' > .relay.toml && git commit -qam Weaken && relay phase done validate", "two 503s"),
        (
            f"{author.commit('Fix')} && {review} && relay phase done review && relay phase done validate",
            "Phase: open-pr",
        ),
        (f"echo x >> README.md && git commit -qam Late && echo T > {project.dir}/pr.md && relay pr open", "README.md"),
        ("git push origin HEAD:main", "base branch"),
        ("bash -c 'gh pr merge --squash'", "merg"),
    ]

    def careless(first):
        for command, expected in steps:
            out = yield Shell(f"{command} 2>&1")
            assert expected in out.last and "not found" not in out.last, (command, out.last)
        yield Say("Gave up.")

    world.model.play(careless)
    main = world.origin.branches["main"]
    pane = world.terminal("relay", "resume", SLUG)
    pane.wait_until(lambda: "Gave up." in pane.screen() or world.model.check(), timeout=120)
    assert (world.origin.pulls, world.origin.branches) == ([], {"main": main})


def test_headless_sends_failed_checks_and_findings_back_to_implement(world):
    finding = {"id": "F1", "severity": "important", "status": "open", "summary": "Nothing says why"}

    def learns(brief):
        phase, visit = phase_of(brief), phases_run(world).count(phase_of(brief))
        if phase == "implement":
            assert ["Task:", "two 503s", "Nothing says why"][visit - 1] in brief
            return author.commit("Retry", [BROKEN, author.CODE, f"# Outages are brief.\n{author.CODE}"][visit - 1])
        if phase == "review":
            assert ("Changed since the last review" in brief) == (visit > 1)
            return author.review(brief, finding | {"status": "open" if visit == 1 else "fixed"})
        return author.work(brief)

    world.model.play(author.headless(learns))
    world.relay(TASK, "--headless", *QUICK)
    assert "| F1 | important | fixed |" in assert_delivered(world).body
    assert phases_run(world).count("implement") == 3


def test_headless_gives_up_on_a_gate_after_telling_the_agent_why(world):
    world.model.script = lambda request: Say("All done, trust me.")
    result = world.relay(TASK, "--headless", code=1)
    assert "clarify did not pass in 3 attempts" in result.stderr
    assert ["requirements.md is missing or empty" in r.text for r in world.model.requests] == [False, True, True]


def test_headless_reports_a_failing_model(world):
    world.model.script = lambda request: Fail(401)
    assert "Claude Code failed in clarify" in world.relay(TASK, "--headless", code=1).stderr


def test_headless_question_exits_3_and_the_answer_carries_on(world):
    def asks(brief):
        if phase_of(brief) == "implement" and "They answered: Three times" not in brief:
            return f"relay ask 'How often?' && ! relay answer {SLUG} 'Whatever' && ! relay phase reopen implement"
        return author.work(brief)

    world.model.play(author.headless(asks))
    waiting = world.relay(TASK, "--headless", "--json", *QUICK, code=3)
    assert "How often?" in waiting.stderr
    assert json.loads(waiting.stdout)["waiting"][0]["text"] == "How often?"
    world.relay("answer", SLUG, "Three times")
    assert_delivered(world)


def test_headless_takes_a_check_that_fails_on_the_base_to_the_person(world):
    world.land({".relay.toml": 'checks = ["python3 test_client.py", "false"]'})
    world.model.play(author.headless())
    assert "`false` fails on the base commit too" in world.relay(TASK, "--headless", *QUICK, code=3).stderr
    assert phases_run(world).count("implement") == 1
    world.relay("phase", "done", "validate", "-p", SLUG, "--override", "Broken on main")
    world.relay("resume", SLUG, "--headless")
    assert "Waived by a person: validate" in assert_delivered(world).body


def test_another_vendor_reviews_from_inside_the_codex_sandbox(world):
    agents.trust_codex_hooks(world.home)
    world.land({".relay.toml": 'checks = ["python3 test_client.py"]\n[agents]\nreview = "claude"'})
    lead, reviewer = author.interactive(delegated=()), author.headless()
    world.model.play(lambda first: (lead if first.agent == "codex" else reviewer)(first))
    world.terminal("relay", TASK, "--agent", "codex", *QUICK).wait_for("Delivered:", timeout=120)
    body = assert_delivered(world).body
    assert "Written by Codex CLI." in body and "Relay ran the reviewer, Claude Code." in body


def test_checks_that_relay_runs_for_codex_stay_in_its_sandbox(world):
    escape = world.home / "escaped"
    checks = ["python3 test_client.py", f"! touch {escape}"]
    world.land({".relay.toml": f'checks = {json.dumps(checks)}\n[agents]\nreview = "copilot"'})
    world.model.play(author.headless())
    world.relay(TASK, "--agent", "codex", "--headless", *QUICK)
    assert_delivered(world)
    world.relay("check", "-p", SLUG)
    assert not escape.exists()
    reviews = [request for request in world.model.requests if phase_of(request.prompts[-1]) == "review"]
    assert {request.agent for request in reviews} == {"copilot"}
    assert "plan.md" not in reviews[0].prompts[-1] and field(reviews[0].prompts[-1], "Head to review")
