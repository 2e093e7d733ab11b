"""Careless changes with green checks are stopped, and careful ones have nothing to explain."""

import sys

import pytest

from tests.rig.world import SAMPLE

CODE = '''\
def fetch(send, attempts=3):
    """Send, and try again after a server error."""
    for _ in range(attempts):
        status = send()
        if status <= 500:
            break
    return status


def label(status):
    return "ok" if status < 400 else "error"
'''
TESTS = """\
import client


def test_retries():
    replies = iter([503, 200])
    assert client.fetch(lambda: next(replies)) == 200


def test_label():
    assert client.label(404) == "error"
"""
FIX = CODE.replace("<= 500", "< 500")
FIX_TEST = (
    "\n\ndef test_500():\n    replies = iter([500, 200])\n    assert client.fetch(lambda: next(replies)) == 200\n"
)
REGRESSION = FIX.replace('"error"', '"bad"')
NEW = "\n\ndef double(number):\n    return 2 * number\n"
SETTINGS = f'checks = ["{sys.executable} -m pytest -q -p no:cacheprovider"]\n'
BASE = {"client.py": CODE, "tests/test_client.py": TESTS, ".relay.toml": SETTINGS, ".gitignore": "lib/\n.env\n"}


@pytest.fixture
def prove(world):
    """Commit files on a branch of a repository that pytest checks, and return what `relay prove` makes of it."""

    def run(code=None, tests=None, base=(), **files):
        world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        world.land(dict.fromkeys(SAMPLE) | BASE | dict(base))
        world.git("switch", "-c", "topic")
        world.commit({"client.py": code or CODE, "tests/test_client.py": tests or TESTS, **files})
        return world.json("prove", code=None)

    return run


def kinds(proof):
    return sorted(doubt["kind"] for doubt in proof["doubts"] if doubt["open"])


@pytest.mark.parametrize(
    ("code", "tests", "expected", "named"),
    [
        (FIX, None, ["unproved", "untested"], "client.py"),
        (FIX, TESTS + FIX_TEST.replace("[500", "[502"), ["unproved", "untested"], "fetch()"),
        (REGRESSION, TESTS.replace('== "error"', '!= "ok"') + FIX_TEST, ["breaks", "untested"], "test_label"),
        (FIX.replace('"ok"', '"fine"'), TESTS + FIX_TEST, ["untested"], "label()"),
        (CODE + NEW, f"{TESTS}\n\ndef test_double():\n    client.double(2)\n", ["untested"], "double() does nothing"),
        (None, "import pytest\n" + TESTS.replace("def test_l", "@pytest.mark.skip\ndef test_l"), ["disabled"], "label"),
    ],
    ids=["no test", "test passes anyway", "loosened", "edit rides along", "empty test", "switched off"],
)
def test_careless_change_is_stopped(prove, code, tests, expected, named):
    proof = prove(code, tests)
    assert kinds(proof) == expected and named in str(proof["doubts"]) and not proof["holds"]


def test_test_that_the_settings_leave_out_still_counts(prove):
    proof = prove(REGRESSION, TESTS + FIX_TEST, **{"pytest.ini": "[pytest]\naddopts = -k 'not label'\n"})
    assert ["tests.test_client.test_label"] in [
        doubt["tests"] for doubt in proof["doubts"] if doubt["kind"] == "breaks"
    ]


def test_careful_change_has_nothing_to_explain_and_a_repeat_runs_nothing(world, prove):
    tests = TESTS.replace("test_label", "test_labels_an_error") + FIX_TEST
    proof = prove(FIX + NEW, f"{tests}\n\ndef test_double():\n    assert client.double(2) == 4\n")
    assert proof["doubts"] == [] and proof["not_tried"] == []
    assert "1 test fails on the old code: tests.test_client.test_500." in proof["proved"]
    assert proof["proved"][-1].endswith("2 of 2.")
    again = world.relay("prove")
    assert "No open doubt" in again.stdout and again.stderr == ""
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_comments_layout_and_annotations_need_no_experiment(prove):
    code = CODE.replace("(status):", "(\n    status: int,\n) -> str:  # short").replace('"ok"', "'ok'")
    proof = prove(f'__version__ = "2"\n{code}', **{"README.md": "New words"})
    assert (proof["doubts"], proof["runs"]) == ([], 0)


def test_doubt_keeps_its_id_as_lines_move_and_its_explanation_until_it_is_edited(world, prove):
    ids = [doubt["id"] for doubt in prove(FIX)["doubts"]]
    world.commit({"client.py": f"# A comment\n\n{FIX}"}, f"Comment\n\nRelay-Explain: {', '.join(ids)} Seen by hand")
    assert "Explained by a commit: Seen by hand" in world.relay("prove", "--markdown").stdout
    world.commit({"client.py": FIX.replace("< 500", "< 499")})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]


def test_new_test_that_is_skipped_is_not_said_to_pass(prove):
    skipped = FIX_TEST.replace("def test_500():", "def test_500():\n    pytest.skip('needs a server')")
    doubts = {doubt["kind"]: doubt["text"] for doubt in prove(FIX, f"import pytest\n{TESTS}{skipped}")["doubts"]}
    assert "(skipped: tests.test_client.test_500)" in doubts["unproved"]


def test_flaky_failure_is_no_doubt(world, prove):
    flaky = (
        f"\n\ndef test_flaky():\n    import os\n    assert os.path.exists(p := '{world.root}/seen') or os.mkdir(p)\n"
    )
    assert prove(FIX, TESTS + FIX_TEST + flaky)["doubts"] == []


@pytest.mark.parametrize(
    ("settings", "left_out", "runs_some"),
    [
        (f'{SETTINGS}[worktree]\ncopy = [".env"]', "could misuse .env", True),
        ('checks = [{ run = "make test", stateful = true }]', "stateful", False),
        (f"{SETTINGS}[proof]\nbudget = 0", "1 piece, as the budget", True),
    ],
    ids=["secrets", "stateful", "budget"],
)
def test_what_may_not_be_tried_is_said_and_not_called_proved(prove, settings, left_out, runs_some):
    proof = prove(FIX, TESTS + FIX_TEST, base={".relay.toml": settings, ".env": "KEY=1"})
    assert (
        left_out in proof["not_tried"][0] and bool(proof["runs"]) == runs_some and "broken" not in str(proof["proved"])
    )


def test_unknown_runner_raises_doubts_and_proves_nothing(world):
    world.git("switch", "-c", "topic")
    world.commit({"client.py": "def fetch(send):\n    return send() or 1\n"})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]
    world.commit({"test_client.py": SAMPLE["test_client.py"] + "assert fetch(lambda: 0) == 1\n"})
    proof = world.json("prove")
    assert "fails without the change" in proof["notes"][0] and "old code" not in str(proof["proved"])


def test_repository_without_tests_is_told_so(world):
    world.land({".relay.toml": None, "test_client.py": None})
    assert "nothing to prove" in world.relay("prove", code=1).stderr
    world.git("switch", "-c", "topic")
    world.commit({"client.py": FIX})
    assert "finds no tests" in world.relay("prove").stdout
    assert "is not a branch" in world.relay("prove", "--base", "mian", code=1).stderr


@pytest.mark.parametrize(("kills", "doubts"), [(1, ["untested"]), (99, [])])
def test_a_run_that_is_killed_is_repeated_and_never_taken_for_a_result(world, prove, kills, doubts):
    (tally := world.root / "kills").write_text("")
    empty = f"""
def test_double():
    import os, pathlib
    tally = pathlib.Path({str(tally)!r})
    if client.double(1) != 2 and len(tally.read_text()) < {kills}:
        tally.write_text(tally.read_text() + "x")
        os.kill(os.getpid(), 9)
"""
    proof = prove(CODE + NEW, TESTS + empty)
    assert tally.read_text() and kinds(proof) == doubts
    assert doubts or "the tests do not finish" in proof["not_tried"][0]
