"""Nothing is put in a person's name, and nothing that a project was held to leaves unseen."""

import pytest

from relay_cli import agents
from relay_cli.store import caller
from tests.rig.lead import Lead
from tests.rig.world import SAMPLE, write

pytestmark = pytest.mark.unproved

QUICK = ("--workflow", "quick")
AGENT = {"CLAUDECODE": "1"}
SIGN_OFF = """checks = ["python3 test_client.py"]
workflow = "signed"
[workflows]
signed = ["plan", "sign", "implement", "review", "validate", "open-pr"]
[phases.sign]
gate = { approval = true }
"""


@pytest.mark.parametrize("name", agents.NAMES)
def test_each_agents_shell_is_known(name):
    assert set(agents.get(name).session_variables) & set(caller.AGENT_MARKS)


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["CLAUDECODE", "CODEX_THREAD_ID", "OPENCODE"])
def test_agent_that_the_user_started_is_refused_what_only_a_person_may_do(world, mark):
    world.land({".relay.toml": SIGN_OFF})
    project = world.new()
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan")
    project.relay("phase", "done", "sign", code=3)
    for words in (
        ("phase", "done", "sign", "--override", "Fine"),
        ("answer", project.slug, "--approve"),
        ("answer", project.slug, "lgtm"),
        ("config", "permission-mode", "claude", "bypass"),
        ("resume", project.slug, "--budget", "9M"),
        ("prove", "--allow-network"),
    ):
        said = project.relay(*words, env={mark: "1"}, code=1).stderr
        assert "only a person" in said and mark in said
    assert len(project.status()["questions"]) == 1


def test_agents_yes_allows_no_set_up_command(world):
    world.land({".relay.toml": '[worktree]\nsetup = ["touch ready"]\n'})
    assert not (world.new("Task", "--yes", env=AGENT).worktree / "ready").exists()
    assert (world.new("Other", "--yes").worktree / "ready").exists()


@pytest.mark.slow
def test_what_an_agent_relays_is_shown_as_relayed(world):
    project = world.new("Task", "--pause-after", "plan")
    for question, env in (("POST too?", AGENT), ("How often?", None)):
        project.relay("ask", question)
        project.relay("answer", project.slug, "Private words", env=env)
    project.advance("plan").write("plan.md", "Loop.")
    project.relay("phase", "done", "plan", code=3)
    project.relay("answer", project.slug, "--approve", env=AGENT)
    project.relay("tell", project.slug, "Log it", "--no-launch", env=AGENT)
    sent = world.json("send", project.slug, "Hurry", env=AGENT)
    brief = project.relay("phase", "next").stdout
    assert "POST too?\nAn agent relayed" in brief and "How often?\nThey answered" in brief
    assert "as an agent of theirs relayed it" in brief and "T1: Log it (relayed by an agent)" in brief
    project.relay("ack", sent["id"])
    body = project.publish().body
    assert "the go-ahead after plan, 1 answer, the new requirement T1" in body and "Private words" not in body
    assert [each["is_relayed"] for each in project.status()["change"]["answers"]] == [True, False, True]
    for command in ("status", "log"):
        assert world.relay(command, project.slug).stdout.count("(relayed by an agent)") == 3


def test_programs_history_says_what_an_agent_relayed(world):
    lead = Lead(world)
    lead("item add", "Cart")
    lead("submit")
    lead("approve", env=AGENT)
    lead("decision open", "Cards only?")
    lead("decision resolve", "d1", "Yes", env=AGENT)
    assert (lead.dir / "history.md").read_text().count("relayed by an agent") == 2
    assert "(relayed by an agent): Yes" in (lead.dir / "decisions.md").read_text()


def test_go_ahead_is_not_relayed_for_a_plan_that_was_rewritten_but_a_person_may_edit_and_approve(world):
    project = world.new("Task", "--pause-after", "plan").advance("plan")
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan", code=3)
    project.write("plan.md", "Drop the table.")
    assert "plan.md changed after" in project.relay("answer", project.slug, "go on", env=AGENT, code=1).stderr
    project.write("plan.md", "Loop twice.")
    project.relay("answer", project.slug, "--approve")
    project.write("plan.md", "Drop the table.")
    assert "Changed afterwards: plan.md" in world.relay("status", project.slug).stdout


def test_person_is_told_once_of_a_plan_that_their_own_agent_may_have_rewritten(world):
    project = world.new("Task", "--pause-after", "plan").advance("plan")
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan", env=AGENT, code=3)
    project.write("plan.md", "Drop the table.")
    assert "Look again" in project.relay("answer", project.slug, "--approve", code=1).stderr
    project.relay("answer", project.slug, "--approve")


@pytest.mark.slow
def test_critical_finding_is_fixed_by_taking_out_a_comment_or_a_commit(world):
    project = world.new("Task", *QUICK)
    project.commit({"customers.csv": "Ann\n"})
    project.commit({"customers.csv": None, "client.py": f"{SAMPLE['client.py']}# The password is swordfish\n"})
    project.advance("review")
    findings = [{"severity": "critical"}, {"severity": "critical", "path": "customers.csv", "summary": "In history"}]
    project.review(*findings)
    project.relay("phase", "done", "review", code=1)
    project.git("reset", "--soft", "origin/main")
    project.commit({"client.py": SAMPLE["client.py"]})
    project.review(*(finding | {"status": "fixed"} for finding in findings))
    project.relay("phase", "done", "review")


def test_approval_gate_asks_again_for_a_plan_rewritten_after_the_approval(world):
    world.land({".relay.toml": SIGN_OFF})
    project = world.new()
    project.write("plan.md", "Loop.")
    project.relay("phase", "done", "plan")
    project.relay("phase", "done", "sign", code=3)
    project.relay("answer", project.slug, "--approve")
    project.write("plan.md", "Drop the table.")
    project.relay("phase", "done", "sign", code=3)


@pytest.mark.slow
def test_finding_is_not_fixed_by_saying_so(world):
    project = world.new("Task", *QUICK).advance("review")
    project.review({"severity": "critical"}, {"summary": "It leaks"})
    project.relay("phase", "done", "review", code=1)

    def still_open():
        project.review({"severity": "critical", "status": "fixed"}, {"summary": "It leaks", "status": "fixed"})
        return project.relay("phase", "done", "review", code=None).stderr.count("marked fixed, but no code")

    world.land({"other.py": "x = 1\n"})
    project.git("rebase", "origin/main")
    assert still_open() == 2
    project.commit({"scratch.txt": "Fixed\n", "client.py": "def fetch(send):\n    return send()  # fixed\n"})
    assert still_open() == 1
    project.relay("answer", project.slug, "Really fix it")  # that was the third round
    project.commit({"client.py": "def fetch(send):\n    return send() or 1\n"})
    assert still_open() == 0 and project.status()["phase"] == "validate"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edited", "has_run"),
    [('"true"', True), ('"true"', False), ('"true", { run = "false", paths = ["client.py"] }', True)],
)
def test_check_that_leaves_the_uncommitted_settings_is_shown(world, edited, has_run):
    world.land({".relay.toml": None})
    write(world.repo, {".relay.toml": 'checks = ["true", "false"]'})
    project = world.new("Task", *QUICK)
    project.commit({"README.md": "More\n"})
    if has_run:
        project.relay("check", code=1)
    write(world.repo, {".relay.toml": f"checks = [{edited}]"})
    body = project.publish({"CHANGELOG.md": "More\n"}).body
    outcome = "which last failed with exit code 1" if has_run else "which never ran"
    assert f"**No longer checked:** `false`, {outcome}" in body.partition("<details>")[0]
    assert "in .relay.toml in the main checkout: `checks`" in body and "edits no file" not in body
    assert f"false: {outcome}" in world.relay("status", project.slug).stdout
