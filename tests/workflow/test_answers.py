"""What the person says reaches the work, and stops it where they meant it to."""

import json

import pytest

from relay_cli.projects import questions
from tests.rig import flows
from tests.rig.lead import Lead
from tests.rig.model import Say
from tests.rig.web import STEPS

QUICK = ("--workflow", "quick")


@pytest.mark.parametrize("text", ["yes", "Y", "OK!", "Go ahead.", "LGTM", "approve", "continue", "yes, go on please"])
def test_words_of_assent(text):
    assert questions.is_assent(text)


@pytest.mark.parametrize("text", ["No", "yes, but use a queue", "ok?", "do not go ahead", "go back", "not ok"])
def test_other_words(text):
    assert not questions.is_assent(text)


def test_objection_to_a_paused_plan_goes_back_to_plan_and_pauses_again(world):
    project = world.new("Add retry logic", "--pause-after", "plan").advance("plan")
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan", code=3)
    assert "goes back to plan" in world.relay("answer", project.slug, "No. Stop, the plan is wrong").stderr
    brief = project.relay("phase", "next").stdout
    assert "Phase: plan" in brief and "the plan is wrong" in brief
    project.relay("phase", "done", "plan", code=3)
    world.relay("answer", project.slug, "--approve")
    assert "Phase: implement" in project.relay("phase", "next").stdout


def test_each_open_question_has_a_command_of_its_own(world):
    project = world.new()
    for text in ("POST too?", "How often?"):
        project.relay("ask", text)
    (command,) = [item["command"] for item in project.status()["waiting"] if item["text"] == "How often?"]
    world.relay(*command.replace('"TEXT"', "Twice").split()[1:])
    assert [question["text"] for question in project.status()["questions"]] == ["POST too?"]


@pytest.mark.slow
@pytest.mark.unproved
def test_edited_requirements_reopen_the_review(world):
    project = world.new().advance()
    project.write("requirements.md", "Retry twice.\r\n\r\n")
    assert project.status()["phase"] == "open-pr"
    project.write("requirements.md", "Retry twice, and log each try.\n")
    assert "the requirements changed" in project.relay("pr", "open", code=1).stderr
    assert "the requirements changed" in project.relay("phase", "done", "review", code=1).stderr
    assert project.publish().state == "open"


@pytest.mark.unproved
def test_unread_message_holds_the_pull_request(world):
    project = world.new("Task", *QUICK).advance()
    sent = world.json("send", project.slug, "Wait: use a queue")
    assert "use a queue" in project.relay("pr", "open", code=1).stderr and world.origin.pulls == []
    project.relay("ack", sent["id"])
    project.relay("pr", "open")


@pytest.mark.agent
@pytest.mark.unproved
def test_mail_that_a_headless_run_ignores_stays_in_sight(world):
    project = world.new("Task", *QUICK)
    project.publish()
    world.relay("send", project.slug, "Rename the flag")

    def ignore(first):
        assert "Rename the flag" in first.text
        yield Say("Done.")

    world.model.play(ignore)
    assert "has not dealt with 1 message" in world.relay().stdout
    for _ in range(2):
        assert "did not acknowledge" in world.relay("resume", project.slug, "--headless", code=1).stderr
        assert "did not acknowledge 1 message" in world.relay().stdout
    world.relay(*world.relay().stdout.split("if it is done: relay ")[1].splitlines()[0].split())
    assert "1 message" not in world.relay().stdout


@pytest.mark.unproved
def test_finding_cannot_be_written_over_or_deleted_after_the_review_passed(world):
    project = world.new("Task", *QUICK).advance("review")
    project.review({"severity": "critical"})
    project.relay("phase", "done", "review", code=1)
    project.review({"severity": "critical", "status": "fixed", "summary": "A typo"})
    assert "give a new finding a new id" in project.relay("phase", "done", "review", code=1).stderr
    fixed = {"severity": "critical", "status": "fixed"}
    project.commit({"with_task.py": "def attempts():\n    return 1 + 2\n"})
    project.review(fixed)
    project.relay("phase", "done", "review")
    project.review(fixed, {"summary": "It leaks"})
    project.relay("phase", "done", "validate", code=1)
    project.review(fixed)
    assert "It leaks" in project.relay("phase", "done", "validate", code=1).stderr


@pytest.mark.slow
def test_pull_request_and_status_say_only_what_is_so(world):
    project = world.new("Task", *QUICK).advance()
    project.write("pr.md", "Title\n\n```python\nfetch()\n")
    body = json.loads(project.relay("pr", "open", "--json").stdout)["body"]
    assert "fetch()\n```\n" in body and "Written by" not in body
    assert world.json("status")["active"][0]["phase"] is None
    project.commit({"more.txt": "x"})
    assert world.json("status")["active"][0]["phase"] == "review"


def test_guessed_command_makes_no_project(world):
    project = world.new()
    for words in ("next", "done", "ps", "edit", "cancel add", "--no-launch stauts", project.slug):
        assert "did you mean" in world.relay(*words.split(), code=2).stderr
    assert world.json("new", "next", "--no-launch")["slug"] == "next"
    (world.repo / "task.md").write_text("---\nowner: me\n---\n<!-- template -->\n# Cache the replies\n\nAll of them.\n")
    assert world.json("task.md", "--no-launch")["title"] == "Cache the replies"
    assert len(world.json("status")["active"]) == 3


def test_one_word_or_two_that_name_a_project_are_no_task(world):
    project, archived = world.new(), world.new("Old work")
    world.relay("archive", archived.slug, "--force")
    guesses = (["undo"], ["löschen"], [f"merge {project.slug}"], ["shell", "add-re"], [project.slug, "abandon"])
    for words in (*guesses, ["revive", archived.slug], ["merge", project.branch], ["merge", project.slug, "now"]):
        assert "For a task: relay new" in world.relay(*words, "--no-launch", code=2).stderr
    for task in ("Fix add", "添加重试逻辑"):
        world.relay(task, "--no-launch")
    assert len(world.json("status")["active"]) == 3


@pytest.mark.slow
def test_answer_settles_what_a_program_or_a_flow_asks(world):
    lead = Lead(world)
    lead("contract publish", "api", "--file", "-", stdin="GET /cart")
    lead("item add", "Cart")
    lead("submit")
    lead("decision open", "Cards only?")
    assert "say which with --id: plan, api@v1" in world.relay("answer", "shop", "--approve", code=1).stderr
    world.relay("answer", "shop", "--id", "plan", "Split the cart")
    assert "Split the cart" in lead.mail()[0] and lead.json("status")["status"] == "pending-approval"
    run_id = flows.run_id(flows.run(world, STEPS, code=3))
    worker = {"RELAY_SESSION": "shop-w1", "RELAY_PHASE": "implement"}
    assert "only a person" in world.relay("answer", run_id, "--approve", env=worker, code=1).stderr
    for need in world.json("status")["waiting"]:
        if need["question"]:
            world.relay(*need["command"].replace('"TEXT"', "yes").split()[1:])
    plan = lead.json("status")
    assert (plan["status"], plan["contracts"][0]["status"], plan["decisions"][0]["answer"]) == (
        "active",
        "approved",
        "yes",
    )
    assert flows.ran(world) == ["build", "publish"]


@pytest.mark.unproved
def test_list_and_detail_name_the_same_phase(world):
    project = world.new("Task", *QUICK).advance()
    project.write("task.md", "Something else")
    project.relay("ask", "Really?")
    assert world.json("status")["active"][0]["phase"] == project.status()["phase"] == "review"


def test_go_ahead_is_for_the_one_look_that_was_compared_with_the_question(world):
    project, trace = world.new("Task", "--pause-after", "clarify"), world.root / "trace"
    project.write("requirements.md", "Retry.")
    project.relay("phase", "done", "clarify", code=None)
    world.relay("answer", project.slug, "--approve", env={"GIT_TRACE": str(trace), "RELAY_SESSION": project.slug})
    assert trace.read_text().count("git status") == 1 and project.status()["questions"] == []
