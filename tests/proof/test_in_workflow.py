"""The proof as a part of a project's delivery."""

import json
import socket

import pytest

from tests.proof.sample import BASE, FIX, FIX_TEST, NEEDS_SERVER, PYTEST, TESTS
from tests.rig import author
from tests.rig.model import Say, Shell
from tests.rig.world import SAMPLE, write

QUICK = ("--workflow", "quick")
TOKEN = "ghp_" + "Zk3q9Lm2Xv8Rt5Yb1Nc7Wd4Hf6Js0Pa9Ue2G"


def start(world, *args, **base):
    world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    world.land(dict.fromkeys(SAMPLE) | BASE | base)
    return world.new("Retry on 500", *args)


def doubts(project):
    return [doubt["id"] for doubt in json.loads(project.relay("prove", "--json", code=None).stdout)["doubts"]]


@pytest.mark.slow
def test_criteria_open_the_pull_request_and_a_clean_rebase_keeps_the_proof(world):
    project = start(world).advance("implement")
    project.write("requirements.md", "## Criteria\n\n1. 500 is retried.\n2. It imports.\n3. It is quick.\n4. More.\n")
    claims = {"1": {"tests": ["test_nothing"]}, "2": {"command": "python3 client.py"}, "3": {"reason": "By hand"}}
    project.write("criteria.json", json.dumps(claims))
    project.advance("validate", {"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST})
    assert "test_nothing is not a test" in project.relay("phase", "done", "validate", code=1).stderr
    project.write("criteria.json", json.dumps(claims | {"1": {"tests": "tests/test_client.py::test_500"}}))
    body = project.publish().body
    order = ["passes, and failed before", "python3 client.py", "By hand", "unchecked", "**Proof:** proved", "<details>"]
    assert sorted(order, key=body.index) == order
    world.land({"other.txt": "x"})
    said = project.relay("pr", "rebase").stderr
    assert "-m pytest" in said and "old code" not in said and "**Proof:** proved" in world.origin.pulls[0].body


@pytest.mark.slow
def test_doubts_reach_the_review_hold_validate_and_are_explained(world):
    project = start(world, *QUICK)
    project.commit({"client.py": FIX})
    assert "Not ready for review" in project.relay("phase", "done", "implement").stdout
    first, second = doubts(project)
    assert "did you mean" in project.relay("prove", "--explain", first[:-1], "Why", code=1).stderr
    project.relay("prove", "--explain", first, "Seen by hand")
    assert "Seen by hand" in project.relay("phase", "next").stdout
    project.advance("validate")
    assert second in project.relay("phase", "done", "validate", code=1).stderr
    project.relay("prove", "--explain", second, "Too <b>slow</b> to test")
    body = project.publish().body
    assert "a person: Seen by hand" in body and "**unreviewed**: Too &lt;b>slow" in body and "client.py#L5-L5" in body


def test_work_that_is_not_committed_is_not_called_proved(world):
    project = world.new()
    (project.worktree / "client.py").write_text("BROKEN = True\n")
    assert "has no commit yet" in project.relay("prove", code=1).stderr


def test_ignored_file_that_the_change_needs_is_found(world):
    project = start(world, *QUICK)
    write(project.worktree, {"lib/retry.py": "LIMIT = 500\n"})
    code = "from lib.retry import LIMIT\n" + FIX.replace("500", "LIMIT")
    project.commit({"client.py": code, "tests/test_client.py": TESTS + FIX_TEST})
    said = project.relay("prove", code=1).stdout
    assert "needs something that is not committed" in said and "lib/retry.py" in said


def test_secret_in_an_earlier_commit_is_pushed_only_on_a_persons_word(world):
    project = world.new("Task", *QUICK)
    project.commit({"notes.txt": f"token {TOKEN}\n"})
    project.advance("validate", {"notes.txt": "gone\n"})
    project.relay("phase", "done", "validate", "--override", "In a hurry")
    project.write("pr.md", "Title\n")
    said = project.relay("pr", "open", code=1).stderr
    assert "stays in the history" in said and TOKEN not in said and list(world.origin.branches) == ["main"]
    waive = ("prove", "--explain", *doubts(project), "Revoked")
    assert "only a person" in project.relay(*waive, env={"RELAY_SESSION": project.slug}, code=1).stderr
    project.relay(*waive)
    project.relay("pr", "open")


def test_doubts_are_only_reported_where_the_settings_say_so(world):
    world.land({".relay.toml": SAMPLE[".relay.toml"] + '[proof]\nmode = "report"\n'})
    body = world.new("Task", *QUICK).publish({"client.py.orig": "x"}).body
    assert "leftover file" in body and "only reported" in body


@pytest.mark.slow
def test_headless_pays_for_no_review_while_a_doubt_is_open_and_asks_after_two_rounds(world):
    seen = []

    def work(brief):
        seen.append(author.phase_of(brief))
        if seen == ["implement"]:
            return f"{author.put('client.py', author.CODE)} && git commit -qam Retry"
        assert seen[-1] != "implement" or "Nothing proves the change" in brief
        return None if seen[-1] == "implement" else author.work(brief)

    world.model.play(author.headless(work))
    assert "2 rounds have not settled" in world.relay(author.TASK, "--headless", *QUICK, code=3).stderr
    assert seen == ["implement", "implement"]
    project = world.project(author.SLUG)
    project.relay("prove", "--explain", ",".join(doubts(project)), "I tried it")
    world.relay("resume", author.SLUG, "--headless")
    assert seen[2:] == ["review", "open-pr"]


@pytest.mark.slow
def test_verdict_is_the_same_word_everywhere(world):
    project = start(world, *QUICK)
    body = project.publish({"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST, "rates.json": "[1]"}).body
    assert project.status()["change"]["proof"]["verdict"] == "partly proved"
    assert "**Proof:** partly proved (a test notices 1 of 2 mutants" in body
    assert "Proof: partly proved" in world.relay("status", project.slug).stdout
    assert "Verdict: partly proved" in project.relay("prove").stdout


@pytest.mark.slow
def test_proof_does_not_outlive_a_new_check(world):
    project = start(world, *QUICK, **{".relay.toml": 'checks = ["true"]'})
    project.commit({"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST})
    assert [name.partition("-")[0] for name in doubts(project)] == ["untried"]
    project.relay("check", "--add", PYTEST)
    assert project.status()["change"]["proof"] is None
    assert doubts(project) == []


@pytest.mark.slow
def test_proof_by_an_older_engine_is_made_again_before_publishing(world):
    project = start(world, *QUICK).advance(files={"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST})
    change = json.loads((project.dir / "proof.json").read_text())["change"]
    old = {"change": change, "settings": "{}", "proof": {"notes": ["Old words."]}, "scanned": [], "trailers": {}}
    project.write("proof.json", json.dumps(old))
    assert project.status()["change"]["proof"]["notes"] == ["Old words."]
    body = project.publish().body
    assert "**Proof:** proved" in body and "Old words" not in body


@pytest.mark.parametrize(("answer", "verdict"), [("yes", "proved"), ("no", "explained")])
@pytest.mark.slow
def test_person_is_asked_once_about_a_suite_that_needs_a_server(world, answer, verdict):
    server = world.keep(socket.create_server(("127.0.0.1", 0)))
    change = {"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST}
    project = start(world, *QUICK, **{"conftest.py": NEEDS_SERVER.format(port=server.getsockname()[1])})
    project.commit(change)
    assert "reach servers" in project.relay("phase", "done", "implement", code=None).stdout + str(project.status())
    as_agent = world.relay("answer", project.slug, "yes", env={"RELAY_SESSION": project.slug}, code=1)
    assert "only a person" in as_agent.stderr
    world.relay("answer", project.slug, answer)
    assert f"**Proof:** {verdict}" in project.publish().body
    assert f"**Proof:** {verdict}" in world.new("Another", *QUICK).publish(change).body


CHALLENGE = """\
import client


def test_no_attempts():
    assert client.fetch(lambda: 200, 0) is None


def test_label_of_a_redirect():
    assert client.label(302) == "moved"


def test_guess():
    assert client.retry_count() == 3
"""


@pytest.mark.slow
def test_challenger_never_sees_the_change_and_its_failures_go_to_implement_then_to_the_person(world):
    project = start(world, "--workflow", "thorough").advance("plan")
    project.write("plan.md", "## Approach\nA secret plan.\n## Interface\nfetch(send, attempts)\n## Steps\nOne.\n")
    project.relay("phase", "done", "plan")
    project.advance("challenge", {"client.py": FIX, "tests/test_client.py": TESTS + FIX_TEST})
    asked = {"test_label_of_a_redirect": "A redirect: ok, or moved?"}

    def challenger(first):
        assert "fetch(send, attempts)" in first.text and "secret plan" not in first.text
        files = (
            author.put("tests/test_challenge.py", CHALLENGE),
            author.put("challenge-questions.json", json.dumps(asked)),
        )
        seen = (yield Shell(f"git log --all -p; cat client.py; {' && '.join(files)}")).last
        assert "<= 500" in seen and "< 500" not in seen
        yield Say("Done.")

    def again(code):
        project.relay("phase", "reopen", "implement")
        project.relay("phase", "done", "implement")
        return project.relay("phase", "run", "challenge", code=code).stderr

    world.model.play(challenger)
    said = project.relay("phase", "run", "challenge", code=1).stderr
    assert "test_no_attempts fails" in said and "test_guess" not in said
    project.commit({"client.py": FIX.replace("    for", "    status = None\n    for")})
    assert "A redirect: ok, or moved?" in again(3)
    world.relay("answer", project.slug, "ok")
    assert "test_no_attempts caught a fault, so add it" in again(1)
    project.commit({"tests/test_edges.py": CHALLENGE.partition("\n\ndef test_label")[0]})
    again(0)
    body = project.publish().body
    assert "1 guessed an interface wrongly" in body and "caught a fault" in body and "still fails" in body
