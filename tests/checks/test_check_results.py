"""A check has passed, failed or could not run, and Relay says which."""

import json
import shlex
import signal
import tomllib
from pathlib import Path

import pytest

from tests.rig import author
from tests.rig.world import wait_until, write

SUITE = '<testsuite><testcase classname="a" name="b"/><testcase classname="a" name="c">{}</testcase></testsuite>'


def at_validate(world, settings, files=None, *args):
    world.land({".relay.toml": settings})
    return world.new("Task", "--workflow", "quick", *args).advance("validate", files)


def install(world, name):
    (world.home / "bin" / name).symlink_to("/bin/true")


@pytest.mark.slow
def test_missing_program_is_neither_flaky_nor_the_fault_of_the_base(world):
    project = at_validate(world, 'checks = [{ run = "linty .", retries = 2 }]')
    refusal = project.relay("phase", "done", "validate", code=1).stderr
    assert (
        "could not run: linty was not found. Install it" in refusal and refusal.count("$ linty .") == 2
    )  # and in its log
    assert "reopen implement" not in refusal
    assert "on the base commit, `linty .` could not run" in project.relay("check", "--base", code=1).stderr
    assert project.status()["questions"] == []
    install(world, "linty")
    assert "| `linty .` | .relay.toml on main | passed | 0 |" in project.publish().body


@pytest.mark.slow
def test_detected_check_is_replaced_only_when_it_cannot_run_and_the_pull_request_says_so(world):
    world.land({"Makefile": "lint:\n\tfalse\ntest:\n\tmissing-runner\n", "test_client.py": None})
    project = at_validate(world, None)
    assert (
        "only after Relay has seen" in project.relay("check", "--remove", "make test", "--add", "true", code=1).stderr
    )
    assert "relay check --remove 'make test' --add" in project.relay("check", code=1).stderr
    assert (
        "only after Relay has seen" in project.relay("check", "--remove", "make lint", "--add", "true", code=1).stderr
    )
    assert "another check in its place" in project.relay("check", "--remove", "make test", code=1).stderr
    project.commit({"Makefile": "lint:\n\ttrue\ntest:\n\tmissing-runner\n"})
    project.relay("check", "--remove", "make test", "--add", "python3 client.py")
    assert "**Replaced by the agent:** `make test`, which could not run: missing-runner" in project.publish().body


def test_configured_check_cannot_be_replaced(world):
    project = at_validate(world, 'checks = ["linty"]')
    project.relay("check", code=1)
    assert "changed only there" in project.relay("check", "--remove", "linty", "--add", "true", code=1).stderr


def test_junit_report_gives_counts_and_names_and_an_old_one_gives_nothing(world):
    world.land(
        {".gitignore": "out.xml\n", "run.sh": f"echo {shlex.quote(SUITE.format('<failure/>'))} > out.xml; exit 1"}
    )
    project = at_validate(world, 'checks = [{ run = "sh run.sh", junit = "*.xml" }]')
    assert "exit code 1: 1 passed, 1 failed. Failing: a.c." in project.relay("check", code=1).stderr
    project.commit({"run.sh": "true"})
    assert json.loads(project.relay("check", "--json").stdout)["checks"][0]["counts"] is None
    project.commit({"run.sh": "echo '<testsuite/>' > out.xml"})
    assert "could not run: no test was collected" in project.relay("check", code=1).stderr


def test_new_failing_test_is_not_blamed_on_a_base_that_fails_another(world):
    script = "echo {} > out.xml; exit 1".format
    world.land({".gitignore": "out.xml\n", "run.sh": script(shlex.quote(SUITE.format("<failure/>")))})
    worse = script(shlex.quote(SUITE.format("<failure/>").replace('"b"/>', '"b"><error/></testcase>')))
    project = at_validate(world, 'checks = [{ run = "sh run.sh", junit = "out.xml" }]', {"run.sh": worse})
    project.relay("check", code=1)
    project.relay("check", "--base", code=1)
    assert project.status()["questions"] == []


@pytest.mark.slow
def test_paths_match_as_in_gitignore_and_a_pattern_that_matches_nothing_is_reported(world):
    checks = 'checks = [{ run = "true", paths = ["*.py"] }, { run = "false", paths = ["scr/**"] }]'
    project = at_validate(world, checks, {"src/a.py": "", "lib.rb": ""})
    assert "the path scr/** of `false` matches no tracked file" in project.relay("check").stdout
    body = project.publish().body
    assert "| `true` | .relay.toml on main | passed" in body and "Paths of `false` that match no file" in body
    assert "**No configured or detected check covers:** `lib.rb`\n" in body and "could not confirm" in body


@pytest.mark.slow
def test_status_shows_a_running_check_and_a_second_run_says_that_it_waits(world):
    gate = world.root / "gate"
    project = at_validate(world, f'checks = ["until test -e {gate}; do sleep 0.1; done"]')
    first = world.spawn("check", cwd=project.worktree)
    wait_until(lambda: "until" in str(project.status()["checking"]))
    assert "running for" in world.relay().stdout and "running for" in world.relay("status", project.slug).stdout
    second = world.spawn("check", cwd=project.worktree)
    assert "Waiting for another run of the checks to finish (until" in second.stdout.readline()
    gate.touch()
    assert (first.wait(60), second.wait(60), project.status()["checking"]) == (0, 0, None)


def test_scratch_checkout_is_outside_the_repository_and_one_left_by_a_kill_is_removed(world):
    mark = world.root / "where"
    project = at_validate(world, f'checks = ["test -e {mark} || (pwd > {mark}.new; mv {mark}.new {mark}; sleep 600)"]')
    process = world.spawn("check", "--base", cwd=project.worktree)
    wait_until(mark.exists)
    process.send_signal(signal.SIGKILL)
    wait_until(lambda: not world.processes())
    scratch = Path(mark.read_text().strip())
    assert scratch.exists() and not scratch.is_relative_to(world.repo) and "/." not in str(scratch)
    assert project.status()["checking"] is None
    project.relay("check", "--base")
    assert not scratch.parent.exists() and len(world.git("worktree", "list").splitlines()) == 2


def test_failed_set_up_keeps_the_project_reaches_the_brief_and_can_be_retried(world):
    world.land({".relay.toml": '[worktree]\nsetup = ["installer"]'})
    project = world.new("Task", "--workflow", "quick", "--yes")
    brief = project.relay("phase", "next").stdout
    assert "The worktree is not ready" in brief and "`installer` failed with exit code 127" in brief
    install(world, "installer")
    project.relay("check", "--prepare", code=None)
    assert "not ready" not in project.relay("phase", "next").stdout


@pytest.mark.agent
def test_headless_run_that_needs_the_set_up_spends_no_agent_and_its_advice_mends_it(world):
    world.land({".relay.toml": 'checks = ["./.env"]\n[worktree]\nsetup = ["ln -s /bin/true .env"]'})
    project = world.new("Task", "--workflow", "quick").advance("review")
    assert "`./.env` could not run" in world.relay("resume", project.slug, "--headless", code=1).stderr
    (need,) = project.status()["waiting"]
    assert world.model.requests == [] and "ln -s /bin/true .env" in need["text"]
    world.model.play(author.headless())
    assert "/pull/1" in world.relay(*need["command"].split()[1:]).stdout


def test_skip_setup_runs_nothing_and_an_agent_cannot_allow_it(world):
    world.land({".relay.toml": '[worktree]\nsetup = ["touch .env"]'})
    project = world.new("Task", "--yes", "--skip-setup")
    assert "only a person" in project.relay("check", "--yes", env={"RELAY_SESSION": project.slug}, code=1).stderr
    assert not (project.worktree / ".env").exists()
    project.relay("check", "--yes", code=None)
    assert (project.worktree / ".env").exists()


def test_init_tries_the_checks_and_writes_settings_that_change_nothing(world):
    makefile = "lint:\n\tmissing-linter\ncheck:\n\tfalse\ntest:\n\tpython3 test_client.py\n"
    world.land({".relay.toml": None, "Makefile": makefile})
    result = world.json("init", code=1)
    assert [check["status"] for check in result["checks"]] == ["not checked", "failed", "passed"]
    text = (world.repo / ".relay.toml").read_text()
    assert tomllib.loads(text) == {"worktree": {}, "agents": {}} and '#   "make test",' in text
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_init_overwrites_settings_only_when_told_to(world):
    write(world.repo, {".relay.toml": (mine := "# mine\n")})
    said = world.relay("init").stdout
    assert "python3 test_client.py: passed" in said and "Kept your settings" in said
    pane = world.terminal("relay", "init")
    pane.wait_for("Replace the settings")
    pane.keys("n", "Enter")
    assert pane.wait_for_exit() == 0 and (world.repo / ".relay.toml").read_text() == mine
    world.relay("init", "--force")
    assert "Every key is optional" in (world.repo / ".relay.toml").read_text()


def test_task_that_starts_with_init_is_pointed_to_relay_new(world):
    assert "relay new init the database" in world.relay("init", "the", "database", code=2).stderr
