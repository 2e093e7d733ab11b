"""`relay ui`, a browser to look at it, and a world with some of everything to show."""

import asyncio
import http.client
import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from relay_cli.projects import watches
from relay_cli.runs import log
from relay_cli.sdk.graph import Graph
from relay_cli.teams.client import RelayClient
from tests.rig import flows
from tests.rig.lead import Lead
from tests.rig.reviewer import Reviewing, finding
from tests.rig.stacker import Stacker
from tests.rig.timeline import timeline

QUIET = ("background-networking", "component-update", "sync", "quic")
STEPS = """
"build": mark("build"),
"confirm": step.ask(questions=[{"id": "sure", "kind": "confirm", "label": "Publish?"}], depends_on=["build"]),
"publish": mark("publish", depends_on=["confirm"]),
"""


class Server:
    def __init__(self, world, *args, **options):
        self.process = world.spawn("ui", "--no-open", *args, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), self.url
        self.port, self.key = urlsplit(self.url).port, self.url.partition("?key=")[2]
        self.origin = f"http://127.0.0.1:{self.port}"

    def ask(self, path, method="GET", **headers):
        """With the key, unless `Authorization` is given. The path is sent as it is."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, headers={"Authorization": f"Bearer {self.key}"} | headers)
            answer = connection.getresponse()
            return SimpleNamespace(status=answer.status, headers=answer.headers, text=answer.read().decode())
        finally:
            connection.close()

    def json(self, path):
        return json.loads(self.ask(path).text)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


def furnish(world, tail=""):
    """`tail` ends each text that a person, an agent or a check wrote."""
    ready = world.new(f"Retry failed requests{tail}", "--name", "retries")
    ready.advance("review")
    ready.write("requirements.md", f"## Needs\n\n- Retry **twice**{tail}\n\n| Code | Retry |\n|--:|---|\n| 503 | yes |")
    ready.write("plan.md", f"1. Wrap `fetch` in a loop\n2. Test it\n\n{tail}")
    pull = ready.publish()
    pull.approve()
    pull.check("tests")
    world.relay("pr", "watch", "tick", ready.slug)
    ready.review({"summary": f"The delay never grows{tail}", "reason": tail, "path": f"client.py{tail}"})
    for path in (ready.dir / "checks").iterdir():
        path.write_text("".join(f"\x1b[32mcase {number} passed\x1b[0m\n" for number in range(80)) + tail)

    asking = world.new(f"Export orders as CSV{tail}", "--name", "export")
    asking.relay("ask", f"Should refunds be rows of their own?{tail}")
    Stacker(world, ("invoices", "payments"))

    lead = Lead(world)
    (lead.dir / "goal.md").write_text(f"Customers can **order** without an account.{tail}")
    lead("contract publish", "api", "--file", "-", stdin=f"`GET /cart` lists the items.{tail}")
    for title, after in (("Product catalogue", ""), ("Cart", "w1"), ("Search", "w1"), ("Checkout", "w2,w3")):
        lead("item add", title + tail, "--workflow", "quick", "--depends-on", after)
    lead("item add", f"Order emails{tail}", "--workflow", "quick")
    lead.begin()("contract approve", "api@v1")
    lead.dispatch("w1").publish()
    lead.dispatch("w5")
    lead("decision open", f"Take cards only, or invoices too?{tail}", "--item", "w4")

    review = Reviewing(world)
    review.pull.edit(title=f"Cache the price list{tail}")
    review.round(finding(2, f"Two is wrong{tail}"))
    flow = flows.run_id(flows.run(world, STEPS, code=3))

    with timeline(world):
        with watches.edit(ready.slug) as watch:  # as `pr watch start` does, without the process
            watch.active = True
        graph = Graph(f"triage{tail}")
        for name in ("read", f"fix{tail}", "escalate"):
            graph.step(name, lambda state: None)
        graph.conditional("read", lambda state: f"fix{tail}")
        triage = asyncio.run(graph.run()).workflow_id
        with log.span("research", "workflow", "research") as root:
            with log.span("outline", "agent", parent_run_id=root.run_id, agent="claude") as first:
                first.input_tokens, first.output_tokens = 1200, 300
            with log.span("write", "agent", parent_run_id=root.run_id, agent="codex") as second:
                second.input_tokens, second.status, second.error = 30, "failed", f"It ran out of turns{tail}"
            with log.span("search", "agent", parent_run_id=first.run_id, agent="claude") as below:
                below.input_tokens, below.output_tokens = 4, 5
        planner, coder = RelayClient("Planner", world.repo), RelayClient("Coder", world.repo)
        planner.send("Coder", f"Start with the parser.{tail}")
        coder.send("*", "The parser is done.")
    pages = ["/", "/programs/shop", "/projects/retries", "/projects/export", "/projects/payments", "/runs", "/team"]
    pages += [f"/runs/{key}" for key in (flow, triage, "research")]
    return SimpleNamespace(ready=ready, asking=asking, pull=pull, lead=lead, flow=flow, triage=triage, pages=pages)
