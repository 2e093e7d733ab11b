"""What one delivery costs an agent, on the clean path."""

import json
import subprocess
import sys
from pathlib import Path

from tests.bench import Figure
from tests.rig import author


def figures(world):
    project = world.new(author.TASK)
    commands, briefs = [["phase", "next"]], []
    while commands[-1] != ["pr", "open"]:
        briefs.append(brief := json.loads(project.relay(*commands[-1], "--json").stdout))
        if work := author.work(brief["text"]):
            subprocess.run(work, shell=True, cwd=project.worktree, env=world.env, check=True)
        if brief["phase"] == "implement":  # as its skill says to
            project.relay("prove")
        commands.append(brief["finish"].split()[1:])
    project.relay(*commands[-1])
    skills = [Path(brief["skill"]) for brief in briefs]
    skills.append(skills[0].parents[1] / "deliver-pr" / "SKILL.md")
    yield Figure("one delivery: Relay commands", len(commands) + 1, target=9, unit="")
    yield Figure("one delivery: words of skill", sum(len(path.read_text().split()) for path in skills), 4000, unit="")
    yield Figure("one delivery: words of brief", sum(len(brief["text"].split()) for brief in briefs), 1000, unit="")

    world.model.play(author.headless())
    world.relay(author.TASK, "--name", "headless", "--headless")
    runs = [event for event in world.json("log", "headless") if event["event"] == "ran"]
    yield Figure("a small fix, headless: agent runs", len(runs), target=4, unit="")
    sent = sum(len(request.text) for request in world.model.requests)
    print(f"A small fix sent the model {sent:,} characters in {len(world.model.requests)} requests", file=sys.stderr)
