"""A script that delivers the sample repository's task, knowing only what the briefs and skills tell it."""

import json
import re
import shlex
from pathlib import Path

from tests.rig.model import Say, Shell, Subagent

TASK = "Add retry logic"
SLUG = "add-retry-logic"
TEST = "replies = iter([503, 503, 200])\nassert fetch(lambda: next(replies)) == 200, 'two 503s, then a 200'\n"
CODE = """\
def fetch(send, attempts=3):
    for _ in range(attempts):
        status = send()
        if status < 500:
            break
    return status
"""
DOCUMENTS = {
    "clarify": "1. A request that gets 503 twice and then 200 returns 200.\n",
    "plan": "1. Loop in fetch(), with a test in test_client.py.\n",
    "open-pr": "Retry requests that fail with 5xx\n\nA brief outage failed the job. fetch() now tries thrice.\n",
}


def field(brief, name):
    found = re.findall(rf"^{name}: (.*)$", brief, re.MULTILINE)
    assert found, f"no {name} in the brief:\n{brief}"
    return found[-1]


def phase_of(brief):
    return field(brief, "Phase").split()[0]


def put(path, text, append=False):
    return f"printf %s {shlex.quote(text)} {'>>' if append else '>'} {shlex.quote(str(path))}"


def commit(message, code=CODE):
    add_test = f"(grep -q replies test_client.py || {put('test_client.py', TEST, append=True)})"
    return f"{put('client.py', code)} && {add_test} && git add -A && git commit -qm {shlex.quote(message)}"


def review(brief, *findings):
    paired = "".join(re.findall(r"^Pairings to confirm or reject: (.*)$", brief, re.MULTILINE))
    pairings = {number: {"holds": True} for number in re.findall(r"\w+", paired)}
    written = {"head": field(brief, "Head to review"), "findings": findings, "pairings": pairings}
    return put(field(brief, "Write"), json.dumps(written))


def work(brief):
    """The shell command that does a phase; None where there is nothing to do."""
    phase = phase_of(brief)
    if plan := re.search(r"also write a plan of a few lines in (\S+)\.", brief):
        return f"{put(field(brief, 'Write'), DOCUMENTS[phase])} && {put(plan[1], DOCUMENTS['plan'])}"
    if phase in DOCUMENTS:
        return put(field(brief, "Write"), DOCUMENTS[phase])
    return {"implement": lambda: commit("Retry on 5xx"), "review": lambda: review(brief)}.get(phase, lambda: None)()


def headless(do=work):
    """For `model.play`: each conversation is one phase."""

    def script(first):
        brief = first.prompts[-1]
        assert f"name: {phase_of(brief)}\n" in brief, "the skill did not arrive"
        if command := do(brief):
            out = yield Shell(f"{command} && echo FINE")
            assert "FINE" in out.last, out.last
        yield Say("Done.")

    return script


def interactive(do=work, delegated=("implement",)):
    """For `model.play`: the session follows the briefs, and hands some phases to a subagent."""

    def script(first):
        if first.prompts[-1].startswith("Do this phase"):
            brief = first.prompts[-1]
            out = yield Shell(f"cat {field(brief, 'Skill')} && {do(brief) or 'true'} && echo FINE")
            assert f"name: {phase_of(brief)}\n" in out.last and "FINE" in out.last, out.last
            return Say("The phase is done.")
        assert "You coordinate." in first.text or "Carry on" in first.last, "the workflow's skill did not arrive"
        brief = (yield Shell("relay phase next")).last
        while "Finish: " in brief:
            assert Path(field(brief, "Skill")).exists()
            finish = field(brief, "Finish")
            if phase_of(brief) in delegated:
                yield Subagent(f"Do this phase.\n{brief}")
            elif "phase run" not in finish and (command := do(brief)):
                finish = f"{command} && {finish}"
            brief = (yield Shell(f"{finish} 2>&1")).last
        return Say(f"Delivered: {brief}")

    return script
