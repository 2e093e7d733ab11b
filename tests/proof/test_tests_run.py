"""A check counts as running a test only if Relay has seen it do so."""

import pytest

from tests.proof.sample import BASE, FIX, FIX_TEST, PYTEST, TESTS
from tests.rig.world import SAMPLE

pytestmark = pytest.mark.slow

SKIPPED = "\n\n@__import__('pytest').mark.skip(reason='needs the crypto extra')\ndef test_signed():\n    assert 1\n"


def untried(proof):
    return [doubt["text"] for doubt in proof["doubts"] if doubt["kind"] == "untried"]


def test_changed_tests_that_are_skipped_or_that_no_check_runs_are_untried(world, branch):
    edited = SKIPPED.replace("signed", "edited")
    base = {".relay.toml": f"""checks = ["{PYTEST} tests -k 'not later'"]\n""", "tests/test_client.py": TESTS + edited}
    tests = TESTS + SKIPPED + edited.replace("assert 1", "assert 2") + "\n\ndef test_later(): ...\n" + FIX_TEST
    branch(
        BASE | base, {"client.py": FIX, "tests/test_client.py": tests, "more/test_more.py": "def test_more(): ...\n"}
    )
    not_run, skipped = untried(world.json("prove", code=1))
    assert "no check runs it: more/test_more.py" in not_run and "tests/test_client.py::test_later" in not_run
    assert (
        "it is skipped: tests.test_client.test_edited, tests.test_client.test_signed; needs the crypto extra" in skipped
    )


def test_skipped_test_that_the_change_leaves_alone_raises_no_doubt(prove):
    proof = prove(FIX, TESTS + SKIPPED + FIX_TEST, {"tests/test_client.py": TESTS + SKIPPED})
    assert proof["holds"] and not untried(proof)


def test_make_target_that_runs_a_demo_is_not_said_to_pass_the_tests(world, branch):
    base = {"Makefile": "test:\n\tsh demo.sh\n", "demo.sh": "echo 1\n", "tests/test_sum.sh": "test $(sh demo.sh) = 1\n"}
    branch(base, {"demo.sh": "echo 2\n"})
    proof = world.json("prove", code=1)
    assert "the checks pass even with every test file spoilt" in untried(proof)[0] and not proof["proved"]


def test_check_that_the_agent_found_is_confirmed_and_kept_only_by_a_person(world):
    world.land({".relay.toml": None, "test_client.py": None, "spec/run": "", "tests/client_test.sh": "true\n"})
    project = world.new("Task", "--workflow", "quick")
    test = "python3 -c 'import client; assert client.tries() == 3'\n"
    project.commit({"client.py": SAMPLE["client.py"] + "def tries():\n    return 3\n", "tests/client_test.sh": test})
    project.relay("check", "--add", "python3 client.py")
    assert "nothing was kept" in project.relay("check", "--keep", code=1).stderr
    project.relay("check", "--remove", "python3 client.py", "--add", "sh tests/client_test.sh")
    project.relay("prove")
    assert f"relay check {project.slug} --keep" in project.relay("status", project.slug).stdout
    assert "only a person" in project.relay("check", "--keep", code=1, env={"CLAUDECODE": "1"}).stderr
    project.relay("check", "--keep")
    later = world.new("Later")
    assert "sh tests/client_test.sh: passed" in later.relay("check").stdout
    later.relay("check", "--remove", "sh tests/client_test.sh")
    assert "No check applies" in later.relay("check").stdout
