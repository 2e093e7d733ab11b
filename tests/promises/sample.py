"""One of everything that Relay stores, made by its commands, and the JSON that they print on the way."""

import json
from urllib.request import Request, urlopen

from tests.rig import flows
from tests.rig.world import write

QUICK = ("--workflow", "quick")
FLOW = """
    "first": step.script(run="echo first >> ran; cat draft.json", output={"handoff": "draft", "schema": Draft}),
    "form": step.ask(questions=[{"id": "go", "kind": "confirm"}], depends_on="first"),
    "last": step.script(run="echo $T >> ran", env={"T": {"from": "handoff.draft.text"}}, depends_on="form"),
"""
# These only read, so a later Relay must print at least the same from the same files.
READINGS = (
    "status",
    "config",
    "log published",
    "inbox -p asking",
    "pr watch digest published",
    "stack status stack",
    "program status program",
    "program queue program",
    "program history program",
    "review status",
    "runs",
)


def furnish(world):
    """Returns each command's JSON, by the command."""
    printed = {}

    def record(command, *args, **options):
        printed[command] = world.json(*command.split(), *args, **options)
        return printed[command]

    record("new", "Sample", "-n", "asking", "--no-launch")
    record("phase next", "-p", "asking")
    record("ask", "Which one?", "-p", "asking")
    record("send", "asking", "Hello", "--id", "m1")
    world.new("Ready", "-n", "ready", *QUICK).advance()
    record("check", "-p", "ready")
    record("prove", "-p", "ready")
    published = world.new("Published", "-n", "published", *QUICK).advance()
    record("pr open", "-p", "published")
    world.origin.pulls[0].check("tests", "FAILURE", log="It broke")
    world.origin.pulls[0].comment("Why?")
    record("pr watch tick", published.slug)
    write(world.new("Shelved", "-n", "shelved").worktree, {"draft.txt": "unsaved"})
    record("archive", "shelved", "--force")

    world.new("A goal", "-n", "stack", "--workflow", "stack-ship")
    record("stack add", "stack", "A layer", "-n", "layer")
    record("stack sync", "stack")
    record("program new", "A goal", "-n", "program", "--no-launch")
    record("program contract publish", "program", "api", "--file", "-", stdin="The interface")
    record("program item add", "program", "One")
    world.relay("program", "item", "add", "program", "Two", "--depends-on", "w1", "--contract", "api@v1")
    record("program decision open", "program", "Which?", "--item", "w2")
    for verb in ("submit", "approve"):
        world.relay("program", verb, "program")
    record("program dispatch", "program", "w1", "--no-launch")
    record("program tick", "program")

    head = world.origin.commit("theirs", {"theirs.py": "x = 1\n"})
    number = world.origin.open_pull("theirs", title="Theirs", by="contributor").number
    brief = record("review", f"#{number}", "--no-launch")
    finding = {"severity": "important", "path": "theirs.py", "line": 1, "body": "It breaks"}
    write(brief["dir"], {"round.json": json.dumps({"head": head, "findings": [finding]})})
    record("review publish", f"#{number}")

    world.relay("wrap", "-n", "Bot", "relay", "--", "send", "user", "Hello")
    record("team status")
    record("team log")
    run_id = flows.run_id(flows.run(world, FLOW, files={"draft.json": '{"text": "kept"}'}, code=3))
    printed["runs ID"] = world.json("runs", run_id)
    record("flow check", "flow.py")
    record("gc", "--dry-run")
    record("doctor")
    for command in READINGS:
        record(command)

    server = world.spawn("ui", "--no-open", env={"RELAY_API_KEY": "dummy"})
    address = server.stdout.readline().partition("/?")[0]
    for route in ("/v1/runs", "/v1/workflows/ID"):
        request = Request(address + route.replace("ID", run_id), headers={"Authorization": "Bearer dummy"})
        with urlopen(request, timeout=60) as response:
            printed[f"GET {route}"] = json.load(response)
    return printed
