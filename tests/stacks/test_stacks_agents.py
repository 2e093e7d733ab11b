"""A stack, shipped by real agents."""

import re

import pytest

from tests.rig import agents, author, herdr
from tests.rig.author import field, phase_of, put
from tests.rig.model import Say, Shell
from tests.rig.stacker import GOAL, NAMES, STACK, Stacker, build
from tests.rig.world import wait_until

pytestmark = pytest.mark.agent


def outline(brief, names, *flags):
    documents = [put(path, "Bills go out.\n") for path in re.findall(r"^Write: (.*)$", brief, re.MULTILINE)]
    adds = [f"relay stack add {STACK} 'Build {name}' -n {name} --workflow quick {' '.join(flags)}" for name in names]
    return " && ".join([*documents, *adds])


def layer_work(brief):
    name = field(brief, "Phase").split()[-1]
    if phase_of(brief) == "implement":
        return f"echo {name} > {name}.md && git add -A && git commit -qm {name}"
    return put(field(brief, "Write"), f"Build {name}\n\nWhy.\n") if phase_of(brief) == "open-pr" else author.work(brief)


def succeed(command):
    out = yield Shell(f"({command}) 2>&1 && echo FINE")
    assert "FINE" in out.last, out.last
    return out.last


def layer_in_tab(first):
    brief = (yield Shell("relay phase next")).last
    while "Finish: " in brief:
        brief = yield from succeed(f"{layer_work(brief) or 'true'} && {field(brief, 'Finish')}")


@pytest.mark.long
def test_codex_in_its_sandbox_takes_three_layers_to_merged(world):
    world.configure(watch_pull_requests=True, watch_pulse_seconds=0.5)
    agents.trust_codex_hooks(world.home)
    wakes, threads = [], []

    def orchestrator(first):
        assert "Ship a goal as a stack" in first.text
        brief = (yield Shell("relay phase next")).last
        yield from succeed(f"{outline(brief, NAMES, '--agent claude')} && relay phase done outline")
        while True:
            yield from succeed(f"relay stack deliver {STACK}")
            if not wakes:  # before the turn ends, since an idle Codex takes up to ten seconds over each wake
                threads.append(world.origin.pulls[0].comment_on("one.md", 1, "Say fixed."))
                wait_until(lambda: world.json("inbox", "-p", STACK))
            yield Say(f"Delivered {len(wakes)}.")
            wakes.append((yield Shell("relay inbox")).last)
            if "Every layer has merged" in wakes[-1]:
                break
        brief = yield from succeed("relay phase done ship")
        yield from succeed(f"cat one.md two.md three.md > {field(brief, 'Write')} && relay phase done verify")
        yield Say("Shipped.")

    def fixer(first):
        digest = yield from succeed("relay pr watch digest one")
        item = re.search(r"relay pr reply (\S+)", digest.replace("reply ITEM", ""))[1]
        yield from succeed("echo fixed > one.md && git commit -qam Fix && relay phase run review && relay pr push")
        yield from succeed(f"echo Fixed. | relay pr reply {item} --body-file - --resolve")

    def cast(first):
        if first.agent == "codex":
            return orchestrator(first)
        if "Phase: review" in first.last:
            return author.headless()(first)
        return (fixer if "name: pr-monitor" in first.last else layer_in_tab)(first)

    def until(condition):
        pane.wait_until(
            lambda: world.model.check() or condition(), timeout=120, progress=lambda: len(world.model.requests)
        )

    world.model.play(cast)
    pane = world.terminal("relay", "--workflow", "stack-ship", "--agent", "codex", GOAL)
    until(lambda: "Delivered 1." in pane.screen())
    first, second, third = world.origin.pulls
    assert threads[0].resolved and world.origin.git("show", f"{third.head_sha}:one.md") == "fixed"

    asked = len(world.model.requests)
    first.merge("squash", delete_branch=True, children="close")
    until(lambda: "#1 Build one (merged)" in third.body)
    assert [list(pull.files()) for pull in (second, third)] == [["two.md"], ["three.md"]]
    head = third.head_sha
    second.merge("merge")
    until(lambda: "#2 Build two (merged)" in third.body)
    assert (third.base, third.head_sha, len(world.model.requests)) == ("main", head, asked)
    third.merge("rebase")
    until(lambda: "Shipped." in pane.screen())
    assert len(wakes) == 2 and "needs attention" in wakes[0]
    assert (world.project(STACK).dir / "verification.md").read_text() == "fixed\ntwo\nthree\n"


def test_headless_copilot_waits_for_merges_and_has_a_conflict_resolved(world):
    def work(brief):
        if phase_of(brief) == "verify":
            return f"cat two.md > {field(brief, 'Write')}"
        if phase_of(brief) == "outline":
            build(world, ["one"])
            return outline(brief, ["two"], "--agent claude")
        return layer_work(brief)

    def script(first):
        prompt = first.prompts[-1]
        if "name: rebase" in prompt:
            assert "two conflicts in two.md" in prompt
            yield from succeed("echo both > two.md && git add -A && GIT_EDITOR=true git rebase --continue")
        elif command := work(prompt):
            yield from succeed(command)

    world.model.play(script)
    waiting = world.relay("--workflow", "stack-ship", "--agent", "copilot", "--headless", GOAL, code=3).stderr
    first, second = world.origin.pulls
    assert f"{first.url} is next for a person to merge" in waiting
    first.merge("squash")
    world.origin.commit("main", {"two.md": "theirs\n"})
    assert f"{second.url} is next" in world.relay("resume", STACK, "--headless", code=3).stderr
    second.merge("rebase")
    world.relay("resume", STACK, "--headless")
    assert (world.project(STACK).dir / "verification.md").read_text() == "both\n"


def test_killed_orchestrator_resumes_and_catches_up_with_a_merge_that_it_missed(world):
    agents.trust_codex_hooks(world.home)
    stack = Stacker(world, ["one"])
    for name in ("requirements.md", "plan.md"):
        stack.project.write(name, "Bills go out.\n")
    stack.project.relay("phase", "done", "outline")

    def before(first):
        assert "Ship a goal as a stack" in first.text
        yield Say("Waiting for the merge.")

    def after(first):
        assert "Waiting for the merge." in first.text and "Carry on" in first.text
        wait_until(lambda: "Every layer has merged" in world.relay("inbox", "-p", STACK).stdout)
        brief = yield from succeed("relay inbox && relay phase done ship")
        yield from succeed(f"cat one.md > {field(brief, 'Write')} && relay phase done verify")
        yield Say("Shipped.")

    world.model.play(before)
    pane = world.terminal("relay", "resume", STACK, "--agent", "codex")
    pane.wait_until(lambda: world.model.requests and stack.project.status()["session"] == "idle")
    wait_until(lambda: any(b"Waiting for the" in path.read_bytes() for path in world.home.glob(".codex/**/*.jsonl")))
    pane.close()
    wait_until(lambda: world.json("status", STACK)["session"] == "gone")
    stack.pulls[0].merge("squash")
    world.model.play(after)
    world.terminal("relay", "resume", STACK).wait_for("Shipped.")
    assert (stack.project.dir / "verification.md").read_text() == "retry\n" and stack.project.status()["phase"] is None


def test_under_herdr_a_layer_is_delivered_in_an_unfocused_tab_which_then_closes(world):
    stack, stand_in, tabs = Stacker(world, ["one"]), herdr.install(world), []
    stack.add("two")

    def script(first):
        if "Phase: review" in first.last:
            return author.headless()(first)
        tabs.append((stand_in.labels(), stand_in.focused))
        return layer_in_tab(first)

    world.model.play(script)
    world.relay("stack", "deliver", STACK, env=stand_in.env)
    assert tabs == [(["user", "two"], "user")] and stack.shown() == [["one.md"], ["two.md"]]
    wait_until(lambda: stand_in.labels() == ["user"])
