"""Write a flow's file, and run it."""

import json
import re

from tests.rig.world import write

HEAD = '''
from pydantic import BaseModel
from relay_cli.flows import define_flow, step

class Draft(BaseModel):
    text: str

class Topic(BaseModel):
    topic: str = "cats"
    tags: list[str] = []
    count: int = 1

def mark(name, code=0, **options):
    """A step that leaves its name in the file `ran`."""
    return step.script(run=f"echo {name} >> ran; exit {code}", **options)
'''


def define(world, steps, files=None):
    write(
        world.repo, {"flow.py": f'{HEAD}\nflow = define_flow(name="test", input=Topic, steps={{{steps}}})', "ran": ""}
    )
    write(world.repo, files or {})


def run(world, steps, *args, files=None, **options):
    define(world, steps, files)
    return world.relay("flow", "run", "flow.py", *args, **options)


def ran(world):
    return (world.repo / "ran").read_text().split()


def run_id(result):
    return re.search(r"Run (\S+) of", result.stderr)[1]


def folder(world, result):
    return world.repo / ".relay" / "runs" / run_id(result)


def handoff(world, result, name):
    return json.loads((folder(world, result) / "handoffs" / f"{name}.json").read_text())
