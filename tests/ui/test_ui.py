"""The web pages, in Chromium and by plain HTTP. Most tests share one world, in which every text ends in markup."""

import json
import re
import signal
import socket
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

from relay_cli.projects import catalog
from relay_cli.runs import log
from relay_cli.teams import roster
from relay_cli.teams.client import RelayClient
from tests.rig.lead import Lead, session
from tests.rig.stacker import STACK, Stacker
from tests.rig.timeline import timeline
from tests.rig.web import Server, chromium, furnish
from tests.rig.world import World, wait_until

MARKUP = "\"'><img src=/x onerror=ran=1><script>ran=1</script>"
HOSTILE = f" {MARKUP} [a](javascript:ran=1) ![b](/x) {{{{7*7}}}} {'w' * 70}"
expect.set_options(timeout=30_000)
# The group keeps them on one worker, so that the shared world is built once
pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("ui")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with World(tmp_path_factory.mktemp("w")) as world:
        made = furnish(world, HOSTILE)
        made.world, made.server = world, Server(world)
        yield made


@pytest.fixture(scope="module")
def browser(site):  # after the site, which needs an event loop of its own
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        yield context.new_page()


@contextmanager
def replaced(path, text=None, link=None):
    kept = path.rename(path.with_name(f".{path.name}.kept"))
    path.symlink_to(link) if link else path.write_text(text)
    try:
        yield
    finally:
        path.unlink()
        kept.rename(path)


def shows(page, selector, *words):
    text = " ".join(" ".join(page.locator(selector).all_text_contents()).split())
    assert [word for word in words if word not in text] == [], text


def boxes(page):
    """Each box of the graph by its first word, as its state and its place."""
    script = "all => all.map(box => [box.firstElementChild.textContent, box.lastElementChild.textContent, box.getBBox().x, box.getBBox().y])"
    return {label.split()[0]: (state[2:], x, y) for label, state, x, y in page.locator(".box").evaluate_all(script)}


def test_pages_show_the_work(site, page):
    def visit(path):
        assert page.goto(site.server.origin + path).status == 200

    page.goto(site.server.url)
    assert page.url == f"{site.server.origin}/"
    sections = page.locator("main > section").evaluate_all("all => all.map(each => each.id)")
    assert sections == ["waiting", "finished", "programs", "projects", "stacks", "reviews"]
    shows(page, ".need:first-child", "question", "Should refunds", 'relay answer export "TEXT"')
    shows(page, "#waiting", "Take cards only", "relay answer shop --id d1", f"relay answer {site.flow}")
    shows(page, ".need:has(a[href='/projects/retries'])", "hold the merge of #1: 1 open finding (F1)")
    assert "ready to merge" not in page.inner_text("main") and "gone" not in page.inner_text("#lane-dispatched")
    shows(page, "#finished", "Product catalogue", "0 open", "1 line", "up to date")
    shows(page, "header", "These pages only read.")
    shows(page, "#waiting", "stuck", "relay program resume shop")
    shows(page, "#lane-dispatched", "Order emails")
    shows(page, "#lane-in-review", "Product catalogue", "#4")
    shows(page, "#lane-blocked", "Cart", "w1 has not merged", "Checkout", "decision d1 is open")
    shows(page, "#stacks", "Build invoices", "Build payments")
    shows(page, "#reviews", "Cache the price list", "acme/widgets#5")
    assert all(re.fullmatch(r"\S \w.*", text, re.S) for text in page.locator(".badge").all_text_contents())

    visit("/programs/shop")
    shows(page, ".facts", "0 of 5 merged", "Being built1 of", "Pull requests open1 of", "Patrol", "stopped")
    shows(page, "#goal strong", "order")
    shows(page, "#contracts", "api@v1", "approved", "GET /cart")
    shows(page, "#decisions", "open", "Take cards only")
    shows(page, "#item-w5", "dispatched", "claude", "not launched", "implement")
    first, left, right, last, _ = (boxes(page)[f"w{number}"] for number in range(1, 6))
    assert (first[0], last[0]) == ("in review", "blocked") and page.locator(".arrow").count() == 4
    assert first[1] < left[1] == right[1] < last[1] and left[2] != right[2]

    with timeline(site.world):
        catalog.find("retries").log("ran", "It ran plan", phase="plan", input_tokens=1200, output_tokens=34)
    visit("/projects/retries")
    assert re.search(r"plan\s+✓ done\s+\d+ s · 1,234 tokens", page.inner_text("#phases"))
    shows(page, "#documents strong, #documents td, #documents ol", "twice", "503", "Wrap fetch in a loop")
    shows(page, "#findings", "important", "The delay never grows")
    shows(page, "#checks", "python3 test_client.py", "case 78 passed case 79 passed")
    shows(page, ".facts", "#1", "hold: 1 open finding")
    visit("/projects/payments")
    shows(page, "#stack [aria-current]", "Build payments", "this layer")
    visit("/projects/add-billing")
    shows(page, "#stack", "Build invoices", "Build payments", "on main")
    shows(page, ".facts", "#2", "#3")

    visit(f"/runs/{site.flow}")
    assert {name: box[0] for name, box in boxes(page).items()} == {
        "build": "ok",
        "confirm": "waiting",
        "publish": "to come",
    }
    assert (page.locator(".arrow").count(), page.locator(".arrow.taken").count()) == (2, 1)
    visit(f"/runs/{site.triage}")
    assert {name: box[0] for name, box in boxes(page).items()} == {"read": "ok", "fix": "ok", "escalate": "not taken"}
    assert page.locator(".arrow.taken").count() == 1
    visit("/runs")
    page.get_by_role("link", name="research").click()
    expect(page.locator(".facts")).to_contain_text(re.compile(r"Runs4\s+Tokens in1,234\s+Tokens out305"))
    visit("/team")
    shows(page, "table", "Planner", "Coder")
    shows(page, "ol", "Planner to Coder", "Start with the parser", "Coder to everyone")


def test_every_page_keeps_text_as_text_fits_a_phone_and_changes_nothing(site, page):
    def on_disk():
        found = (path for folder in (site.world.relay_home, site.world.repo) for path in folder.rglob("*"))
        return {path: path.lstat().st_mtime_ns for path in found}

    heard, asked, before, calls = [], [], on_disk(), len(site.world.github.requests)
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", lambda error: heard.append(error))
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(site.server.url)
    for path in site.pages:
        policy = page.goto(site.server.origin + path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert MARKUP in page.text_content("main") or path in ("/projects/payments", f"/runs/{site.flow}"), path
        assert page.locator("main :is(img, script, [onerror], [href^=javascript])").count() == 0, path
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 360], path
    assert heard == [] and all(url.startswith(f"{site.server.origin}/") and url[-2:] != "/x" for url in asked)
    assert on_disk() == before and len(site.world.github.requests) == calls > 0

    def background(scheme):
        page.emulate_media(color_scheme=scheme)
        return sum(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))))

    assert background("dark") < 100 and background("light") > 700


def test_keyboard_and_a_live_update_that_keeps_the_readers_place(site, page):
    page.goto(site.server.url)
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/projects/export")

    page.goto(f"{site.server.origin}/projects/retries")
    page.locator("#checks summary").press("Enter")
    page.locator("#checks pre").evaluate("log => log.scrollTop = 200")
    page.locator("#documents strong").evaluate("word => getSelection().selectAllChildren(word)")
    page.evaluate("scrollTo(0, 300)")
    place = "[scrollY, `${getSelection()}`, document.querySelector('#checks [open] pre').scrollTop, document.activeElement.tagName]"
    before = page.evaluate(place)
    assert before[:3] == [300, "twice", 200]
    needs = site.ready.dir / "requirements.md"
    needs.write_text(needs.read_text().replace("- Retry", "- Log each try\n- Retry"))
    expect(page.locator("#documents")).to_contain_text("Log each try")
    assert page.evaluate(place)[1:] == before[1:] and page.evaluate("scrollY") >= 300

    page.goto(site.server.origin)
    with session(site.world, "payments", "dialog"):
        expect(page.locator("#waiting")).to_contain_text("relay attach payments")
    expect(page.locator("#waiting")).not_to_contain_text("relay attach payments")


def test_empty_pages_fill_go_stale_and_recover(world, page):
    server = Server(world)
    page.goto(server.url)
    for path, words in (("/runs", "relay flow new"), ("/team", "relay wrap"), ("/", 'relay "Add retry logic"')):
        page.goto(server.origin + path)
        shows(page, ".empty", words)
    page.evaluate("window.same = true")
    with timeline(world):
        address = roster.of_folder(world.repo).address(RelayClient("Coder", world.repo).name)
    with session(world, address, "dialog"):
        expect(page.locator("#waiting")).to_contain_text("relay attach Coder")
    Lead(world)
    expect(page.locator("#programs")).to_contain_text("Build the shop")
    server.process.send_signal(signal.SIGINT)
    expect(page.get_by_role("status")).to_contain_text("Stale since")
    assert "Traceback" not in server.process.communicate()[0]
    Lead(world, "blog")
    assert Server(world, env={"RELAY_API_KEY": "dummy"}).url == server.url
    expect(page.locator("#programs")).to_contain_text("Build the blog")
    expect(page.locator("#stale")).to_be_hidden()
    assert page.evaluate("window.same")
    assert [server.ask("/v1/runs", Authorization=f"Bearer {key}").status for key in ("dummy", server.key)] == [200, 401]


def test_conflicts_an_adoption_and_a_stacks_odd_layers_read_as_in_the_terminal(world, page):
    stack = Stacker(world)
    stack.pulls[2].merge("squash")
    stack.sync()
    stack.layers[1].review()
    world.relay("stack", "drop", STACK, "one")
    world.new("Mine").commit({"client.py": "mine\n"})
    world.origin.commit("theirs", {"client.py": "theirs\n"})
    world.git("fetch", "origin", "theirs:theirs")
    world.relay("adopt", "theirs", "--no-launch", "--trust")
    world.relay("conflicts", code=None)
    conflict, adopted = "mine and theirs conflict in client.py", "Relay never deletes its branch"
    layers = ("merged into two", f"one was dropped. To bring it back: relay stack restore {STACK} one")
    server = Server(world)
    page.goto(server.url)
    for path, command, words in (
        ("/", ["status"], [conflict]),
        ("/", ["stack", "status", STACK], layers),
        (f"/projects/{STACK}", ["stack", "status", STACK], layers),
        ("/projects/theirs", ["status", "theirs"], [conflict, adopted]),
    ):
        page.goto(server.origin + path)
        shows(page, "main", *words)
        printed = world.relay(*command).stdout
        assert all(each in printed for each in words), printed


@pytest.mark.unproved
def test_an_archived_project_keeps_its_review_its_waiver_and_its_cost(world, page):
    project = world.new("Task", "--workflow", "quick").advance("validate")
    project.relay("phase", "done", "validate", "--override", "It needs a printer")
    with timeline(world), log.span("review", "agent", agent="opencode", project="task") as run:
        run.cost_usd = 0.002
    world.relay("archive", "task", "--force")
    server = Server(world)
    page.goto(server.url)
    page.goto(f"{server.origin}/projects/task")
    shows(page, "#findings", "Reported by the author's agent.", "The review found nothing.")
    shows(page, "#phases", "review ✓ done", "validate ! waived", "It needs a printer")
    shows(page, "#cost", "unknown tokens, $0.0020")
    page.goto(f"{server.origin}/runs/{run.run_id}")
    shows(page, ".facts", "Tokens inunknown", "$0.0020")


def test_every_route_needs_the_key_the_host_and_a_reading_method(site):
    server = site.server
    for path in (*site.pages, "/changes", "/v1/runs", "/v1/workflows/research", "/static/live.js"):
        assert [server.ask(path, Authorization=given).status for given in ("", "Bearer", "Bearer é")] == [401] * 3
        assert server.ask(f"{path}?key=wrong", Authorization="").status == 401
        assert server.ask(path, Host="example.com").status == 403
        assert {server.ask(path, method).status for method in ("POST", "PUT", "DELETE", "OPTIONS")} == {405}
        assert server.ask(path, "HEAD", Host=f"localhost:{server.port}").status == 200
    assert server.ask("/nowhere", Authorization="").status == 401
    entered = server.ask(f"//runs?key={server.key}", Authorization="").headers
    assert entered["location"] == "/runs" and "HttpOnly" in entered["set-cookie"]
    assert server.ask("/", Authorization="", Cookie=entered["set-cookie"].partition(";")[0]).status == 200
    assert (site.world.relay_home / "run" / "ui.key").stat().st_mode & 0o077 == 0
    listening = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_api_pages_the_runs_and_gives_a_tree_depth_first(site):
    ask, get = site.server.ask, site.server.json
    every, paged, offset = get("/v1/runs"), [], 0
    while offset is not None:
        part = get(f"/v1/runs?limit=4&offset={offset}")
        paged, offset = paged + part["runs"], part["next_offset"]
        assert len(part["runs"]) <= 4
    assert paged == every["runs"] and len(paged) == every["total"] == 10
    assert [run["kind"] for run in get("/v1/runs?roots=true")["runs"]] == ["workflow", "graph", "flow"]
    tree = get("/v1/workflows/research")
    assert [run["name"] for run in tree.pop("runs")] == ["research", "outline", "search", "write"]
    assert tree == {"cost": {"runCount": 4, "inputTokens": 1234, "outputTokens": 305}}
    assert (ask("/v1/runs?offset=-1").status, ask("/v1/workflows/none").status) == (400, 404)


def test_later_commands_reuse_the_server_and_open_the_browser(site):
    world, server, opened = site.world, site.server, site.world.root / "opened"
    assert world.relay("ui", "--no-open").stdout.splitlines()[0] == server.url
    assert world.relay("program", "ui", "--no-open").stdout.splitlines()[0] == server.url
    process = world.spawn("program", "ui", "shop", env={"BROWSER": f"sh -c 'echo $0 > {opened}' %s"})
    address = f"{server.origin}/programs/shop?key={server.key}"
    assert process.communicate()[0].splitlines()[0] == address
    assert wait_until(lambda: opened.exists() and opened.read_text()) == f"{address}\n"
    assert "no program named shed" in world.relay("program", "ui", "shed", code=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port, other = taken.getsockname()[1], {"RELAY_HOME": str(world.root / "other")}
        assert f"cannot listen on port {port}" in world.relay("ui", "--port", port, env=other, code=1).stderr
    assert Server(world, "--port", port, env=other).port == port


def test_no_path_or_link_leads_outside_the_records(site):
    outside = site.world.root / "outside.json"
    outside.write_text(json.dumps({"text": "private", "findings": [{"summary": "private"}]}) + "\n")
    for start in ("/static", "/projects", "/programs", "/runs", "/v1/workflows"):
        for rest in ("../routes.py", "%2e%2e", "..%2f..%2f..%2f..%2foutside.json", outside, "%00"):
            assert site.server.ask(f"{start}/{rest}").status == 404, (start, rest)
    project = [site.ready.dir / name for name in ("plan.md", "review.json", "events.jsonl")]
    project += (site.ready.dir / "checks").iterdir()
    program = [site.lead.dir / name for name in ("goal.md", "contracts/api@v1.md")]
    for address, paths in (("/projects/retries", project), ("/programs/shop", program)):
        shown = []
        for path in paths:
            with replaced(path, link=outside):
                shown.append(site.server.ask(address).text)
        assert not any("private" in text.replace(str(site.world.root), "") for text in shown)
        assert sum("so it is not shown" in text for text in shown) >= min(len(paths), 4)


def test_a_damaged_record_is_a_warning_and_the_rest_is_shown(site):
    home = site.world.relay_home
    for pattern, address, rest in (
        ("projects/active/export/manifest.json", "/", "Retry failed requests"),
        ("projects/active/export/state.json", "/projects/export", "Back to the overview"),
        ("projects/active/retries/review.json", "/projects/retries", "Wrap"),
        ("projects/active/invoices/state.json", "/projects/payments", "Phases"),
        ("projects/active/shop-w5/state.json", "/programs/shop", "Order emails"),
        ("programs/active/shop/program.json", "/", "Retry failed requests"),
        ("reviews/*/*/*/*/review.json", "/", "Retry failed requests"),
        ("run/pr-watch/retries/watch.json", "/", "Export orders"),
        (f"runs/{site.flow}/run.json", "/runs", "research"),
        ("teams/*.json", "/team", "Team"),
    ):
        (path,) = home.glob(pattern)
        with replaced(path, "{"):
            text = site.server.ask(address).text
            assert f"{path.name} is not valid JSON" in text and "warning" in text and rest in text, pattern
            assert {site.server.ask(other).status for other in site.pages} <= {200, 404}, pattern


def test_an_unfinished_terminal_escape_swallows_no_tag(site):
    with timeline(site.world):
        RelayClient("Planner", site.world.repo).send("Coder", "Cut short\x1b[")
    assert re.search(r"Cut short\[?</p>", site.server.ask("/team").text)
