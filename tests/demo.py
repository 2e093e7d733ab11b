"""`make demo`: one delivery to watch, from a sentence to a pull request, on a throwaway machine."""

import argparse
import sys
import tempfile

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from relay_cli import agents
from tests.rig import author
from tests.rig.world import World

BROKEN = author.CODE.replace("attempts=3", "attempts=2")
INTRODUCTION = """\
Relay turns a sentence into a pull request. It walks a coding agent through phases,
and after each one a gate looks at what was really done.

Real here:  Relay, git, the tests, and the {agent} program.
Staged:     the model is scripted, and GitHub is a local stand-in. No account or key is used,
            and your home folder is left alone.

The sample repository has a fetch() that gives up at the first 503. The script makes a mistake
on purpose, so that you can see a gate catch it. Lines marked » are commentary; the rest is Relay.
"""
COMMENTARY = {
    ("clarify", 1): "The agent turns the sentence into criteria that can be checked.",
    ("plan", 1): "It plans. Each phase is a fresh run, which starts from what is on disk.",
    ("implement", 1): "It commits a test that needs three attempts, and code that makes only two.",
    ("simplify", 1): "It looks for anything to remove.",
    ("review", 1): "A reviewer reads the change, and misses the bug.",
    ("validate", 1): "The agent says it is done. The gate runs the tests to see for itself.",
    ("implement", 2): "The gate refused. Handed the failure, the agent changes attempts=2 to 3.",
    ("review", 2): "The code has changed, so the earlier review no longer counts.",
    ("validate", 2): "The gate runs the tests again, on the fixed code.",
    ("open-pr", 1): "The agent describes the change. Relay adds the evidence and opens it.",
}

console = Console(highlight=False, markup=False)


def work(brief):
    """Broken code, until a brief brings the failing test back."""
    if author.phase_of(brief) != "implement":
        return author.work(brief)
    if "AssertionError" in brief:
        return author.commit("Make three attempts")
    return author.commit("Retry on 5xx", BROKEN)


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
        world.model.play(author.headless(work))
        console.print(f'$ relay "{author.TASK}" --agent {agent.name} --headless', style="bold")
        process = world.spawn(author.TASK, "--agent", agent.name, "--headless")
        ran = follow(process)
        if process.wait() != 0 or not world.origin.pulls:
            sys.exit(f"error: the delivery failed (relay exited {process.returncode})")
        if ran.count("implement") < 2:
            sys.exit("error: no gate refused the failing test")
        show(world, world.origin.pulls[0])
    console.print("\n» That model was scripted. For a real one: make install, then in a repository:")
    console.print(f'    relay "{author.TASK}"', style="bold")


if __name__ == "__main__":
    main()
