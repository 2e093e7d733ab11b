"""Judging a change on the page, and acting there, through to the effect on disk."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.rig import flows
from tests.rig.lead import Lead
from tests.rig.model import Shell
from tests.rig.reviewer import Reviewing, finding
from tests.rig.web import STEPS, Server, chromium
from tests.rig.world import wait_until

expect.set_options(timeout=30_000)
# The group keeps them on one worker, so that Chromium starts once
pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("acting")]
QUICK = ("--workflow", "quick")


def serve(world):
    """Start the server at a person's terminal. Returns that, and the address which it shows."""
    pane = world.terminal("env", "-u", "TMUX", "relay", "ui", "--no-open")  # so that it launches headless
    pane.wait_for("Ctrl-C")
    return pane, re.search(r"http://\S+#code=[\w-]{24}", pane.screen().replace("\n", ""))[0]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(world, browser):
    """A tab that has opened the address which a person's terminal shows."""
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        opened = context.new_page()
        opened.terminal, opened.address = serve(world)
        opened.origin = opened.address.partition("/?")[0]
        opened.goto(opened.address)
        expect(opened.locator("body")).to_have_class("can-act")
        yield opened


def send(within, button, text=None):
    if text:
        within.locator("textarea").last.fill(text)
    within.get_by_role("button", name=button, exact=True).dblclick()


def test_what_waits_is_dealt_with_and_neither_typing_nor_the_scroll_is_lost(world, page):
    asking, paused = world.new("Asking"), world.new("Paused", "--pause-after", "clarify")
    for number in range(12):
        asking.relay("ask", f"Question {number}?\nSecond line")
    paused.write("requirements.md", "Retry.")
    paused.relay("phase", "done", "clarify", code=3)
    lead = Lead(world)
    lead("contract publish", "api", "--file", "-", stdin="GET /cart")
    lead("item add", "Cart")
    lead.begin()("decision open", "Cards only?")
    flows.run(world, STEPS, code=3)

    def row(words):
        return page.locator(".need", has_text=words)

    expect(row("Publish?")).to_be_visible()
    assert page.locator(".need p").all_text_contents() == [need["text"] for need in world.json("status")["waiting"]]
    row("Question 8?").locator("textarea").fill("Half a thou")
    top = row("Question 8?").bounding_box()["y"]
    world.relay("answer", "asking", "First", "--id", "1")
    expect(row("Question 0?")).to_have_count(0)
    assert abs(row("Question 8?").bounding_box()["y"] - top) < 2
    expect(row("Question 8?").locator("textarea")).to_have_value("Half a thou")

    send(row("Question 7?"), "Answer", "Seven")
    expect(row("Question 7?")).to_have_count(0)
    answers = [question["answer"] for question in json.loads((asking.dir / "state.json").read_text())["questions"]]
    assert answers == ["First", *[None] * 6, "Seven", *[None] * 4]
    send(row("Go ahead?"), "Send back", "Too thin")
    expect(row("Go ahead?")).to_have_count(0)
    paused.relay("phase", "done", "clarify", code=3)
    send(row("Go ahead?"), "Approve", "Keep it short")
    wait_until(lambda: paused.status()["phase"] == "plan" and not paused.status()["questions"])
    assert "answered: Keep it short" in world.relay("log", "paused").stdout
    send(row("Cards only?"), "Answer", "Yes")
    expect(row("Cards only?")).to_have_count(0)
    send(row("api@v1"), "Approve")
    expect(row("api@v1")).to_have_count(0)
    plan = json.loads((lead.dir / "program.json").read_text())
    assert (plan["decisions"][0]["answer"], plan["contracts"][0]["status"]) == ("Yes", "approved")
    row("Publish?").locator("select").select_option("yes")
    send(row("Publish?"), "Answer")
    wait_until(lambda: flows.ran(world) == ["build", "publish"])
    wait_until(lambda: world.json("flow", "runs")[0]["status"] == "ok")
    page.goto(f"{page.origin}/runs/{world.json('flow', 'runs')[0]['run_id']}")
    assert "waiting" not in page.inner_text("main") and page.title().startswith("(")


def test_approval_is_of_what_was_shown_and_send_back_never_approves(world, page):
    project = world.new("Task", "--pause-after", "plan").advance("plan")
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan", code=3)
    page.goto(f"{page.origin}/projects/task")
    send(page.locator("#needs"), "Send back", "Go on")
    expect(page.locator("#said")).to_contain_text("Sent back to plan")
    expect(page.locator("#needs form")).to_have_count(0)
    project.relay("phase", "done", "plan", code=3)
    expect(page.get_by_role("link", name="Read plan.md")).to_have_attribute("href", "/projects/task#document-plan.md")
    project.write("plan.md", "Drop the table.")
    expect(page.locator("#documents")).to_contain_text("Drop the table.")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#said")).to_contain_text("nothing was approved")
    assert project.status()["questions"]
    page.get_by_role("button", name="Approve").click()
    wait_until(lambda: not project.status()["questions"])

    lead = Lead(world)
    lead("item add", "Cart", "--body", "It keeps the items")
    lead("submit")
    page.goto(page.origin)
    expect(page.locator(".need", has_text="Read the plan")).to_contain_text("It keeps the items")
    shown = page.locator("input[name=shown]")
    first = shown.input_value()
    lead("item add", "Drop the table")
    expect(shown).not_to_have_value(first)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#said")).to_contain_text("nothing was approved")


@pytest.mark.agent
def test_change_is_read_waived_commented_on_stopped_and_resumed(world, page):
    project = world.new("Task", *QUICK)
    project.commit(
        {"client.py": "def fetch(send):\n    return send() or 1\n", "big.txt": "line\n" * 20_000}, "Never nothing"
    )
    project.advance("review").review({"line": 2, "summary": "Why one?"})
    page.goto(f"{page.origin}/projects/task")
    code = page.locator("[data-path='client.py']")
    assert code.locator(".added.untested .k").text_content() == "return" and "Why one?" in code.text_content()
    assert "Every test still passes" in page.inner_text("#proof") and "Never nothing" in page.inner_text("#commits")
    page.locator("[data-path='big.txt'] > summary").click()
    expect(page.locator("[data-path='big.txt'] .added")).to_have_count(20_000)
    page.locator("[data-path='big.txt'] > summary").click()

    send(page.locator("#phases"), "Waive review", "I read it")
    expect(page.locator("#phases li", has_text="review")).to_contain_text("waived")
    assert [waiver["reason"] for waiver in project.status()["change"]["waivers"]] == ["I read it"]

    code.locator(".added button").click()
    page.keyboard.type("Return None here")
    page.reload()
    head = project.commit({"more.txt": "x"})
    expect(page.locator("#change")).to_have_attribute("data-head", head)
    shown = [each.split() for each in page.locator("#phases li").all_inner_texts()]
    assert {words[0]: words[2] for words in shown} == {
        name: p["status"] for name, p in project.status()["phases"].items()
    }
    page.locator("#tray button").click()
    expect(page.locator("#said")).to_contain_text("new commits since you looked")
    world.model.script = lambda request: Shell("sleep 600")
    send(page.locator("#tray"), "Send", "And say why")
    expect(page.locator("#now")).to_contain_text("sleep 600")
    assert [each["text"] for each in project.status()["change"]["amendments"]] == [
        "And say why\n\nAt client.py:2: Return None here"
    ]
    page.get_by_role("button", name="Stop").click()
    wait_until(lambda: project.status()["session"] == "gone")
    page.get_by_role("button", name="Resume").click()
    wait_until(lambda: project.status()["session"] == "working")
    world.relay("stop", "task")
    project.relay("ask", "Which?")
    send(page.locator("#needs"), "Answer", "This")  # the agent that this starts does not finish
    expect(page.locator("#needs form")).to_have_count(0, timeout=15_000)


def test_only_the_tab_with_the_secret_can_act(world, page):
    project = world.new("Task")
    project.relay("ask", "Why?")
    secret, key = page.evaluate("sessionStorage.secret"), (world.relay_home / "run/ui.key").read_text()
    form = {"slug": "task", "id": "1", "text": "So", "once": "a"}

    def post(path="/act/answer", data=form, **headers):
        return page.request.post(page.origin + path, data=data, headers={"origin": page.origin} | headers).status

    assert post(authorization=f"Bearer {key}") == post(**{"x-relay-secret": key}) == 403
    assert post(**{"x-relay-secret": secret, "origin": "http://127.0.0.1:1"}) == 403
    assert post("/unlock", {"code": page.address.partition("#code=")[2]}) == 403 and "code" not in page.url
    assert not any(
        secret.encode() in path.read_bytes()
        for path in world.home.rglob("*")
        if path.is_file() and not path.is_symlink()
    )
    assert project.status()["questions"] and secret not in str(page.context.cookies())
    allowed = {"x-relay-secret": secret}
    assert [post(**allowed), post(**allowed)] == [200, 200]
    late = page.request.post(
        f"{page.origin}/act/answer", data=form | {"once": "b"}, headers=allowed | {"origin": page.origin}
    )
    assert (late.status, late.text()) == (409, "task has no open question 1")
    page.goto(f"{page.origin}/nowhere")
    page.get_by_role("link", name="Back to the overview").click()

    for env in ({"RELAY_SESSION": "task"}, {"CLAUDECODE": "1"}):
        pane = world.terminal("relay", "ui", "--no-open", env=env | {"RELAY_HOME": str(world.root / next(iter(env)))})
        pane.wait_for("to read only")
    assert "#code" not in Server(world, env={"RELAY_HOME": str(world.root / "piped")}).url


ROUNDS = """
"again": step.loop(max_iterations=3, until={"from": "ask", "when": {"size": "stop"}}, body={"ask": step.ask(questions=[
    {"id": "size", "kind": "select", "options": ["small", "stop"], "default": "small"},
    {"id": "tags", "kind": "multiselect", "options": ["a, b", "c"], "default": ["a, b"]},
    {"id": "count", "kind": "number", "default": 4},
    {"id": "note", "kind": "text"},
])}),
"both": step.parallel(branches=["left", "right"], depends_on="again"),
"left": step.ask(questions=[{"id": "ok", "kind": "confirm", "label": "Approve?"}], on_no="stop"),
"right": step.ask(questions=[{"id": "ok", "kind": "confirm", "label": "Approve?"}], on_no="stop"),
"""


def test_a_form_goes_with_its_question_and_a_secret_with_its_server(world, page):
    result = flows.run(world, ROUNDS, code=3)
    page.get_by_label("note").fill("First round")
    page.get_by_label("count").fill("")
    first = page.locator(".need form").get_attribute("id")
    send(page, "Answer")
    expect(page.locator(f".need form:not(#{first})")).to_be_visible()
    assert flows.handoff(world, result, "ask") == {"size": "small", "tags": ["a, b"], "count": 4, "note": "First round"}
    expect(page.get_by_label("note")).to_have_value("")
    expect(page.locator("#said")).to_contain_text("The flow goes on")
    page.get_by_label("note").fill("Too late")
    world.relay("answer", flows.run_id(result), "--answer", "size=stop", "--answer", "note=x", code=3)
    expect(page.locator(".need p")).to_have_text(["left: Approve?", "right: Approve?"])
    expect(page.locator("#said")).to_contain_text("this was not sent:\nToo late")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#said")).to_be_hidden()
    page.locator(".need select").first.select_option("no")
    send(page.locator(".need").first, "Answer")
    wait_until(lambda: world.json("flow", "runs")[0]["status"] == "declined")

    review = Reviewing(world)
    review.round(finding(2, "Two is wrong"))
    expect(page.locator("#waiting")).to_contain_text("was not submitted")
    review.pull.submit(review.draft)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#reviews")).to_contain_text("You submitted its draft")

    page.terminal.keys("C-c")
    expect(page.locator("#stale")).to_be_visible()
    address = serve(world)[1]
    expect(page.locator("#cannot-act")).to_contain_text("This tab only reads")
    expect(page.locator("#cannot-act")).to_be_visible()
    page.context.new_page().goto(address)
    expect(page.locator("#cannot-act")).to_be_hidden()


def test_page_leads_to_the_lines_to_read_and_keeps_the_readers_place(world, page):
    world.land({"old.md": "A line that stays.\n" * 5})
    project = world.new("Task", *QUICK)
    project.git("mv", "old.md", "new.md")
    long = "".join(f"line {number}\n" for number in range(1500))
    project.commit({"client.py": "def fetch(send):\n    return send() or 1\n", "long.md": f"{'w' * 3000}end\n{long}"})
    project.advance("review")
    page.goto(f"{page.origin}/projects/task")
    expect(page.locator("#to-read a")).to_have_text(["client.py:2"])
    expect(page.locator("[data-path='new.md'] > summary")).to_contain_text("old.md → new.md +0 −0")
    page.keyboard.press("n")
    line = page.locator(".visited")
    expect(line).to_be_in_viewport()
    line.locator("summary").click()
    expect(line.get_by_text("Every test passed").first).to_be_visible()

    page.locator("#phases textarea").fill("I read it")
    project.review({"line": None, "severity": "suggestion"})
    project.relay("phase", "done", "review")
    expect(page.locator("#phases button")).to_have_text("Waive validate")
    expect(page.locator("#phases textarea")).to_have_value("")
    expect(page.locator("#said")).to_contain_text("I read it")
    expect(line).to_have_count(1)
    assert "None" not in page.inner_text("#change")

    page.locator("[data-path='long.md'] > summary").click()
    expect(page.locator("[data-path='long.md'] [data-line='1']")).to_contain_text("wend")
    place = page.locator("[data-path='long.md'] [data-line='100']")
    place.evaluate("line => line.scrollIntoView()")
    project.commit({"above.md": "new\n" * 30, "long.md": f"short\n{long}last\n"})
    expect(page.locator("[data-path='long.md'] .added")).to_have_count(1502)
    assert abs(place.bounding_box()["y"]) < 2
