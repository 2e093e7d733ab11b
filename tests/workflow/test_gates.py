"""The gates, driven by hand as an agent would."""

import json
import subprocess

import pytest

from tests.rig.world import wait_until, write

QUICK = ("--workflow", "quick")


@pytest.fixture
def project(world):
    return world.new("Add retry logic", *QUICK)


def refused(project, *args, code=1):
    before = json.loads((project.dir / "state.json").read_text())["phases"]
    message = project.relay(*args, code=code).stderr
    assert json.loads((project.dir / "state.json").read_text())["phases"] == before
    return message


@pytest.mark.slow
def test_documents_must_be_written_and_questions_answered(world):
    project = world.new()
    assert "requirements.md is missing or empty" in refused(project, "phase", "done", "clarify")
    project.write("requirements.md", "Retry.")
    project.relay("ask", "POST too?")
    assert "POST too?" in refused(project, "phase", "done", "clarify")
    assert "POST too?" in world.relay().stdout
    world.relay("answer", project.slug, "No")
    brief = project.relay("phase", "done", "clarify").stdout
    assert "Phase: plan" in brief and "They answered: No" in brief
    project.write("plan.md", " \n")
    assert "plan.md is missing or empty" in refused(project, "phase", "done", "plan")
    assert "no open question" in world.relay("answer", project.slug, "No", code=1).stderr


def test_pause_waits_for_the_go_ahead_once(world):
    project = world.new("Add retry logic", "--pause-after", "plan").advance("plan")
    project.write("plan.md", "Loop.")
    assert "Go ahead?" in project.relay("phase", "done", "plan", code=3).stderr
    project.commit({"a": "a"})
    refused(project, "phase", "done", "implement", code=3)
    world.relay("answer", project.slug, "Go")
    assert "Phase: implement" in project.relay("phase", "done", "plan").stdout


def test_implement_needs_a_committed_change_on_its_branch(project):
    project.commit({}, "Empty")
    assert "does not differ from main" in refused(project, "phase", "done", "implement")
    project.commit({"a": "a"})
    project.git("config", "status.showUntrackedFiles", "no")
    write(project.worktree, {"stray.txt": "x"})
    assert "stray.txt" in refused(project, "phase", "done", "implement")
    write(project.worktree, {"stray.txt": None})
    project.git("switch", "-c", "elsewhere")
    assert f"git switch {project.branch}" in refused(project, "phase", "done", "implement")


@pytest.mark.slow
def test_findings_cannot_be_made_to_disappear(project):
    project.advance("review")
    critical = {"severity": "critical"}
    project.review(critical, {})
    assert "F1 (critical, client.py:1): It breaks" in refused(project, "phase", "done", "review")
    for findings, message in (
        ((), "F1 (critical: It breaks) was open and has vanished"),
        (({"severity": "suggestion"}, {"status": "fixed"}), "cannot be lowered"),
        ((critical | {"status": "dismissed", "reason": "Meh"}, {"status": "fixed"}), "only a person"),
        ((critical | {"status": "fixed"}, {"status": "dismissed"}), "findings[1]: reason"),
        (({"severity": "blocker"},), "findings[0].severity"),
        (({"id": "A"}, {"id": "A"}), "used twice"),
    ):
        project.review(*findings)
        assert message in refused(project, "phase", "done", "review")
    project.write("review.json", '{"head": "HEAD", "findings": []}')
    assert "review.json: head: must be the hash" in refused(project, "phase", "done", "review")
    project.review(critical | {"status": "fixed"}, {"status": "dismissed", "reason": "Cannot happen"})
    assert "no code has changed" in refused(project, "phase", "done", "review")
    project.relay("phase", "done", "review", "--override", "It was no fault")
    body = project.publish().body
    assert "marked fixed, with no change to the code" in body and "dismissed: Cannot happen" in body


@pytest.mark.slow
def test_third_failed_review_waits_for_the_person(world, project):
    project.advance("review")
    for number, code in enumerate((1, 1, 3)):
        project.commit({"a": str(number)})
        project.review({})
        refused(project, "phase", "done", "review", code=code)
        refused(project, "phase", "done", "review", code=code)  # asking again is not a round
    project.relay("phase", "next", code=3)
    agent = {"RELAY_SESSION": project.slug}
    assert "only a person" in project.relay("phase", "done", "review", "--override", "x", env=agent, code=1).stderr
    project.relay("phase", "done", "review", "--override", "Accepted <!-- /relay:evidence --> @someone")
    body = project.publish().body
    assert "**Waived by a person: review**" in body and "| F1 | important | open |" in body
    assert body.count("<!-- /relay:evidence -->") == 1 and "@someone" not in body


@pytest.mark.slow
def test_rewording_keeps_both_and_a_clean_rebase_keeps_the_review(world):
    lines = [f"line {number}\n" for number in range(6)]
    world.land({"list.txt": "".join(lines)})
    project = world.new("Edit the list", *QUICK).advance(files={"list.txt": "".join(["mine\n", *lines[1:]])})
    project.git("commit", "--amend", "-m", "Better words")
    assert project.status()["phase"] == "open-pr"
    world.land({"list.txt": "".join([*lines[:2], "theirs\n", *lines[3:]])})  # within the diff's context
    project.git("rebase", "origin/main")
    assert "validate no longer holds: list.txt changed" in refused(project, "pr", "open")
    assert project.status()["phases"]["review"]["status"] == "done"
    project.relay("phase", "done", "validate")
    project.relay("pr", "open")


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["a\nb\n  c\n", "a\nc\nb\n"], ids=["indented", "moved"])
def test_any_edit_after_validate_reopens_review_and_validate(world, project, edit):
    project.advance(files={"x.txt": "a\nb\nc\n"})
    project.commit({"x.txt": edit})
    assert "x.txt changed after the review" in refused(project, "pr", "open")
    brief = project.relay("phase", "next").stdout
    assert "Phase: review" in brief and "x.txt |" in brief
    assert "x.txt changed since" in refused(project, "phase", "done", "review")
    assert project.status()["phases"]["validate"]["status"] == "pending"
    assert world.origin.pulls == []


@pytest.mark.slow
def test_waiver_does_not_outlast_an_edit(project):
    project.advance("validate", {"test_client.py": "assert False"})
    project.relay("phase", "done", "validate", "--override", "Known")
    project.commit({"more": "x"})
    project.advance("validate")
    refused(project, "phase", "done", "validate")


def test_finding_added_while_validating_sends_the_work_back(project):
    project.advance("validate").review({"summary": "The flag does nothing"})
    assert "The flag does nothing" in refused(project, "phase", "done", "validate")


def test_assigned_reviewer_cannot_be_replaced_by_the_author(world):
    world.land({".relay.toml": '[agents]\nreview = "codex"'})
    project = world.new("Task", *QUICK).advance("review")
    project.review()
    assert "relay phase run review" in refused(project, "phase", "done", "review")


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [("echo more >> guide.md", "guide.md"), ("echo more >> guide.md && git commit -qam More", "changed while")],
    ids=["edited", "committed"],
)
def test_worktree_that_changes_while_validate_runs_is_not_validated(world, meanwhile, said):
    project = world.new("Task", *QUICK).advance("validate", files={"guide.md": "Retry\n"})
    began, go_on = world.root / "began", world.root / "go-on"
    check = f"touch {began}; until [ -e {go_on} ]; do sleep 0.05; done"
    world.land({".relay.toml": f'checks = ["{check}"]\n'})
    validating = world.spawn("phase", "done", "validate", cwd=project.worktree)
    wait_until(began.exists)
    subprocess.run(meanwhile, shell=True, cwd=project.worktree, env=world.env, check=True)
    go_on.touch()
    output = validating.communicate()[0]
    assert validating.returncode == 1 and said in output, output
    assert project.status()["phases"]["validate"]["status"] != "done"


def test_a_session_is_given_no_phase_with_nothing_to_do_unless_it_reopens_one(world):
    project = world.new("Task").advance("clarify")
    project.write("requirements.md", "Retry twice.\n")
    project.write("plan.md", "Loop.\n")
    assert "Phase: implement" in project.relay("phase", "done", "clarify").stdout
    project.commit({"notes.md": "Retries\n"})
    assert "Phase: review" in project.relay("phase", "done", "implement").stdout
    assert "Phase: simplify" in project.relay("phase", "reopen", "simplify").stdout
