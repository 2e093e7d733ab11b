"""`make demo`: one delivery to watch, from a sentence to a pull request, on a throwaway machine."""

import argparse
import re
import sys
import tempfile

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from relay_cli import agents
from tests.rig import author
from tests.rig.world import World

EMPTY_TEST = "\n\ndef test_retries():\n    fetch(lambda: 503)\n"
REAL_TEST = (
    "\n\ndef test_retries():\n    replies = iter([503, 503, 200])\n    assert fetch(lambda: next(replies)) == 200\n"
)
FIRST_TEST = "from client import fetch\n\n\ndef test_fetch():\n    assert fetch(lambda: 200) == 200\n"
NO_REPLY_TEST = "\n\ndef test_no_reply():\n    assert fetch(lambda: None) is None\n"
MENDED = author.CODE.replace("status < 500", "status is None or status < 500")
FINDING = {
    "id": "F1",
    "severity": "important",
    "path": "client.py",
    "line": 4,
    "summary": "fetch() now crashes when there is no reply",
    "command": "python3 -c 'from client import fetch; fetch(lambda: None)'",
}
INTRODUCTION = """\
Relay turns a sentence into a pull request. It walks a coding agent through phases,
and after each one a gate looks at what was really done.

Real here:  Relay, git, the tests, and the {agent} program.
Staged:     the model is scripted, and GitHub is a local stand-in. No account or key is used,
            and your home folder is left alone.

The sample repository has a fetch() that gives up at the first 503. The script writes a green but
empty test, and a regression, so that you can see both caught. Lines marked » are commentary; the rest is Relay.
"""
COMMENTARY = {
    ("clarify", 1): "The agent turns the sentence into criteria that can be checked, and a short plan.",
    ("implement", 1): "It commits the retry, with a test that calls fetch() and asserts nothing. Relay experiments.",
    ("implement", 2): "The test was green, but it passes on the old code too. The agent writes a real one.",
    (
        "review",
        1,
    ): "Now the test fails on the old code. A fresh reviewer suspects a fault; Relay tries it on both sides.",
    ("implement", 3): "The command passes on the old code and fails on the new. The agent mends it, and adds a test.",
    ("review", 2): "The reviewer calls it fixed. Relay runs the command again before it agrees.",
    ("open-pr", 1): "The agent describes the change. Relay adds the evidence and opens it.",
}

console = Console(highlight=False, markup=False)


def implement(brief, code, tests):
    claims = author.put(re.search(r"\S+/criteria.json", brief)[0], '{"1": {"tests": ["test_retries"]}}')
    files = f"{author.put('client.py', code)} && {author.put('test_client.py', FIRST_TEST + tests)}"
    return f"{files} && {claims} && git commit -qam 'Retry on 5xx'"


def script():
    """The model's part: each time that Relay sends the work back, it does a little better."""
    versions = [(author.CODE, EMPTY_TEST), (author.CODE, REAL_TEST), (MENDED, REAL_TEST + NO_REPLY_TEST)]
    statuses = ["open", "fixed"]

    def work(brief):
        phase = author.phase_of(brief)
        if phase == "implement":
            return implement(brief, *versions.pop(0))
        if phase == "review":
            return author.review(brief, FINDING | {"status": statuses.pop(0)})
        return author.work(brief)

    return work


def follow(process):
    """Show Relay's output as it comes, with a heading for each phase. Returns the phases that ran."""
    ran = []
    for line in process.stdout:
        phase, running, _ = line.partition(": running ")
        if running:
            ran.append(phase)
            console.print()
            console.rule(phase if ran.count(phase) == 1 else f"{phase}, again", align="left")
            if comment := COMMENTARY.get((phase, ran.count(phase))):
                console.print(f"» {comment}", style="cyan")
        console.print(line.rstrip(), style="red" if "back to implement" in line else None, soft_wrap=True)
    return ran


def show(world, pull):
    console.print()
    console.rule("The pull request, as the GitHub stand-in received it", align="left")
    title = Text(f"#{pull.number} {pull.title} ({pull.state})", style="bold")
    console.print(Panel(Markdown(pull.body), title=title, title_align="left"))
    console.print(world.origin.git("diff", f"{pull.base}...{pull.head_sha}"), soft_wrap=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="claude", choices=agents.NAMES)
    agent = agents.get(parser.parse_args().agent)
    console.print(INTRODUCTION.format(agent=agent.title), soft_wrap=True)
    # Not /tmp, where Codex's sandbox lets a command write anywhere.
    with tempfile.TemporaryDirectory(prefix="relay-demo-", dir="/var/tmp") as folder, World(folder) as world:
        world.add_pytest()
        world.land({"test_client.py": FIRST_TEST, ".relay.toml": 'checks = ["pytest -q"]\n'})
        world.model.play(author.headless(script()))
        console.print(f'$ relay "{author.TASK}" --agent {agent.name} --headless', style="bold")
        process = world.spawn(author.TASK, "--agent", agent.name, "--headless")
        ran = follow(process)
        if process.wait() != 0 or not world.origin.pulls:
            sys.exit(f"error: the delivery failed (relay exited {process.returncode})")
        if ran.count("implement") < 3:
            sys.exit("error: the empty test or the regression was not caught")
        show(world, world.origin.pulls[0])
    console.print("\n» That model was scripted. For a real one: make install, then in a repository:")
    console.print(f'    relay "{author.TASK}"', style="bold")


if __name__ == "__main__":
    main()
