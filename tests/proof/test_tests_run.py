"""A check counts as running a test only if Relay has seen it do so."""

import pytest

from tests.proof.sample import BASE, FIX, FIX_TEST, PYTEST, TESTS
from tests.rig.world import SAMPLE

pytestmark = pytest.mark.slow

SKIPPED = "\n\n@__import__('pytest').mark.skip(reason='needs the crypto extra')\ndef test_signed():\n    assert 1\n"


def untried(proof):
    return [doubt["text"] for doubt in proof["doubts"] if doubt["kind"] == "untried"]


@pytest.mark.parametrize(
    ("options", "base", "files", "said"),
    [
        ("", "", {"tests/test_client.py": SKIPPED}, "is skipped: tests.test_client.test_signed; needs the crypto extra"),
        ("", SKIPPED, {"tests/test_client.py": SKIPPED.replace("assert 1", "assert 2")}, "it is skipped"),
        ("", SKIPPED, {"tests/test_client.py": SKIPPED}, None),
        ("tests", "", {"more/test_more.py": "def test_more(): ...\n"}, "no check runs it: more/test_more.py"),
        ("-k 'not later'", "", {"tests/test_client.py": "\n\ndef test_later(): ...\n"}, "tests/test_client.py::test_later"),
    ],
)  # fmt: skip
def test_changed_test_that_did_not_run_is_untried(world, branch, options, base, files, said):
    settings = {".relay.toml": f'checks = ["{PYTEST} {options}"]\n', "tests/test_client.py": TESTS + base}
    tests = TESTS + files.get("tests/test_client.py", "") + FIX_TEST
    branch(BASE | settings, files | {"client.py": FIX, "tests/test_client.py": tests})
    found = untried(world.json("prove", code=1 if said else 0))
    assert len(found) == 1 and said in found[0] if said else not found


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
