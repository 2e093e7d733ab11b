"""Which checks run, and what counts as their evidence."""

import json
import signal

import pytest

from tests.rig.world import wait_until, write


def at_validate(world, checks, files=None):
    world.land({".relay.toml": checks and f"checks = [{checks}]"})
    return world.new("Task", "--workflow", "quick").advance("validate", files)


def evidence(project):
    return json.loads((project.dir / "state.json").read_text())["evidence"]["checks"]


def test_failure_streams_and_shows_the_end_of_its_log(world):
    project = at_validate(world, r"""'seq 100; printf "\033[2Jport $RELAY_PORT"; exit 4'""")
    result = project.relay("check", code=1)
    assert "\n1\n2\n" in result.stdout and f"port {project.view['port']}" in result.stdout
    assert "failed with exit code 4" in result.stderr and "\n99\n" in result.stderr and "\n2\n" not in result.stderr
    assert "\x1b" not in result.stdout + result.stderr
    assert "\n1\n2\n" in next((project.dir / "checks").glob("*.log")).read_text()


def test_done_runs_only_what_has_not_passed_on_this_tree(world):
    count, gate = world.root / "count", world.root / "gate"
    project = at_validate(world, f'"echo >> {count}", "test -e {gate}"')
    project.relay("phase", "done", "validate", code=1)
    gate.touch()
    body = project.publish().body
    assert count.read_text() == "\n"
    assert "flaky: passed on attempt 2 | 1 |" in body


def test_retry_is_flaky_and_paths_limit_a_check(world):
    mark = world.root / "mark"
    flaky = f'{{ run = "test -e {mark} || ! touch {mark}", retries = 2, paths = ["src/**"] }}'
    body = at_validate(world, flaky + ', { run = "false", paths = "docs/**" }', {"src/a/b.py": ""}).publish().body
    assert "flaky: passed on attempt 2" in body and "| `false` | .relay.toml on main | skipped" in body


ESCAPERS = "timeout 600 sleep 600 & (setsid sleep 600 >/dev/null 2>&1 &); env -i HOME=$HOME setsid sleep 600 & bash -c 'set -m; sleep 600 & wait' &"


@pytest.mark.slow
def test_time_limit_ends_all_that_the_check_started(world):
    project = at_validate(world, f"""{{ run = "trap '' TERM; {ESCAPERS} sleep 600", timeout = 0.3 }}""")
    assert "timed out after 0.3 s" in project.relay("check", code=1).stderr
    wait_until(lambda: not world.processes())


@pytest.mark.slow
def test_flood_keeps_its_head_and_tail_and_an_agent_sees_little_of_it(world):
    project = at_validate(world, '{ run = "seq 3000000; exit 1", retries = 1 }')
    for env, most in (({}, 100_000), ({"RELAY_AGENT": "claude"}, 4000)):
        result = project.relay("check", code=1, env=env)
        (log,) = (project.dir / "checks").glob("*.log")
        assert len(result.stdout) < most and "\n3000000\n" in result.stdout and str(log) in result.stdout
        text = log.read_text()
        assert len(text) <= 10_000_000 and "\n1\n2\n" in text and text.endswith("\n3000000\n")
        assert text.count("Relay left out") == 1


def test_server_left_by_a_check_does_not_hold_it_up(world):
    at_validate(world, '"sleep 600 & setsid sleep 600 & sleep 0.1"').relay("check")
    wait_until(lambda: not world.processes())


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_check_leaves_no_evidence_and_no_process(world, how):
    project = at_validate(world, f'"true", "{ESCAPERS} sleep 0.2; touch {world.root}/began; sleep 600"')
    process = world.spawn("check", cwd=project.worktree)
    wait_until((world.root / "began").exists)
    process.send_signal(how)
    assert process.wait(60) != 0
    wait_until(lambda: not world.processes())
    assert [result["run"] for result in evidence(project)] == ["true"]


def test_tree_that_changes_during_a_check_leaves_no_evidence(world):
    project = at_validate(world, '"echo x >> README.md"')
    assert "README.md changed while" in project.relay("check", code=1).stderr
    assert evidence(project) == []


@pytest.mark.slow
def test_uncommitted_work_that_passed_counts_once_committed(world):
    project = at_validate(world, f'"echo >> {world.root}/count"')
    write(project.worktree, {"new.md": "x"})
    project.relay("check")
    assert project.git("status", "--porcelain") == "?? new.md"
    project.commit({})
    project.publish()
    assert (world.root / "count").read_text() == "\n"


@pytest.mark.slow
def test_base_tells_an_inherited_failure_from_a_new_one(world):
    project = at_validate(world, '"python3 test_client.py", "test -e never"', {"test_client.py": "assert False"})
    project.relay("check", code=1)
    result = project.relay("check", "--base", code=3)
    assert "python3 test_client.py: passed" in result.stdout and "`test -e never` fails on the base" in result.stderr
    assert len(world.git("worktree", "list").splitlines()) == 2
    world.relay("answer", project.slug, "Fix it here")
    assert "phase reopen implement" in project.relay("phase", "done", "validate", code=1).stderr


@pytest.mark.slow
def test_detected_checks_come_from_the_trunk_and_edits_to_them_show(world):
    world.land({"Makefile": "test:\n\tfalse\n"})
    project = at_validate(world, None, {"Makefile": "test:\n\ttrue\n", ".relay.toml": "checks = []"})
    body = project.publish().body
    assert "| `make test` | detected | passed" in body
    assert "**This change edits files that define checks:** `.relay.toml`, `Makefile`" in body


@pytest.mark.slow
def test_uncommitted_settings_in_the_main_checkout_count(world):
    project = at_validate(world, None)
    write(world.repo, {".relay.toml": 'checks = ["true"]'})
    assert "| `true` | .relay.toml in the main checkout | passed" in project.publish().body


def test_settings_of_an_unmerged_base_do_not_count(world):
    world.git("switch", "-c", "feature")
    world.commit({".relay.toml": 'checks = ["true"]'})
    project = world.new("Task", "--base", "feature")
    assert [check["run"] for check in world.json("check", "-p", project.slug)["checks"]] == ["python3 test_client.py"]


@pytest.mark.slow
def test_without_checks_validate_needs_a_named_one_or_a_reason(world):
    world.land({"test_client.py": None})
    project = at_validate(world, None)
    assert "relay check --add" in project.relay("phase", "done", "validate", code=1).stderr
    project.relay("check", "--add", "flase", code=1)
    assert "has checks" in project.relay("check", "--none", "Prose", code=1).stderr
    project.relay("check", "--remove", "flase", "--none", "Only prose changes")
    pull = project.publish()
    assert "The stated reason: Only prose changes" in pull.body and pull.body.count("`flase`") == 1
    assert "**No longer checked:** `flase`, which last" in pull.body
    project.relay("check", "--add", "true")
    project.relay("pr", "open")
    assert "| `true` | named by the agent | passed" in pull.body
