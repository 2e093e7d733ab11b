"""Careless changes with green checks are stopped, and careful ones have nothing to explain."""

from pathlib import Path

import pytest

from tests.proof.sample import CODE, FIX, FIX_TEST, NEW, REGRESSION, SETTINGS, TESTS, facts, kinds, outcomes
from tests.rig.world import SAMPLE


@pytest.mark.parametrize(
    ("code", "tests", "expected", "named"),
    [
        (FIX, TESTS + FIX_TEST.replace("[500", "[502"), ["unproved", "untested"], "fetch()"),
        (REGRESSION, TESTS.replace('== "error"', '!= "ok"') + FIX_TEST, ["breaks", "untested"], "test_label"),
        (FIX.replace('"ok"', '"fine"'), TESTS + FIX_TEST, ["untested"], "label()"),
        (None, "import pytest\n" + TESTS.replace("def test_l", "@pytest.mark.skip\ndef test_l"), ["disabled"], "label"),
    ],
    ids=["test passes anyway", "loosened", "edit rides along", "switched off"],
)
@pytest.mark.slow
def test_careless_change_is_stopped(prove, code, tests, expected, named):
    proof = prove(code, tests)
    assert kinds(proof) == expected and named in str(proof["doubts"]) and not proof["holds"]


@pytest.mark.slow
def test_test_that_the_settings_leave_out_still_counts(prove):
    proof = prove(REGRESSION, TESTS + FIX_TEST, **{"pytest.ini": "[pytest]\naddopts = -k 'not label'\n"})
    assert ["tests.test_client.test_label"] in [
        doubt["tests"] for doubt in proof["doubts"] if doubt["kind"] == "breaks"
    ]


@pytest.mark.slow
def test_careful_change_has_nothing_to_explain_and_a_repeat_runs_nothing(world, prove):
    tests = TESTS.replace("test_label", "test_labels_an_error") + FIX_TEST
    proof = prove(FIX + NEW, f"{tests}\n\ndef test_double():\n    assert client.double(2) == 4\n")
    assert proof["doubts"] == [] and proof["not_tried"] == []
    assert facts(proof, "old code")[0]["failed"] == ["tests.test_client.test_500"]
    assert outcomes(proof) == ["caught", "caught"] and proof["verdict"] == "proved"
    logs = [fact["log"] for fact in proof["observations"] if fact.get("log")]
    assert len(set(logs)) == 2 and all("failed" in Path(log).read_text() for log in logs)
    again = world.relay("prove")
    assert again.stdout.endswith("Verdict: proved.\n") and again.stderr == ""
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_comments_layout_and_annotations_need_only_the_tests_to_pass(prove):
    code = CODE.replace("(status):", "(\n    status: int,\n) -> str:  # short").replace('"ok"', "'ok'")
    proof = prove(f'__version__ = "2"\n{code}', **{"README.md": "New words"})
    assert (proof["doubts"], proof["runs"], proof["verdict"]) == ([], 1, "nothing to prove")


@pytest.mark.slow
def test_fix_with_no_test_is_stopped_and_its_doubts_keep_their_ids_and_explanation_until_it_is_edited(world, prove):
    proof = prove(FIX)
    assert kinds(proof) == ["unproved", "untested"] and "client.py" in str(proof["doubts"]) and not proof["holds"]
    ids = [doubt["id"] for doubt in proof["doubts"]]
    world.commit({"client.py": f"# A comment\n\n{FIX}"}, f"Comment\n\nRelay-Explain: {', '.join(ids)} Seen by hand")
    assert "Explained by a commit: Seen by hand" in world.relay("prove", "--markdown").stdout
    world.commit({"client.py": FIX.replace("< 500", "< 499")})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]


@pytest.mark.slow
def test_new_test_that_is_skipped_is_not_said_to_pass(prove):
    skipped = FIX_TEST.replace("def test_500():", "def test_500():\n    pytest.skip('needs a server')")
    doubts = {doubt["kind"]: doubt["text"] for doubt in prove(FIX, f"import pytest\n{TESTS}{skipped}")["doubts"]}
    assert "(skipped: tests.test_client.test_500)" in doubts["unproved"]


@pytest.mark.slow
def test_flaky_failure_is_no_doubt(world, prove):
    (shared := world.root / "shared").mkdir()
    flaky = f"\n\ndef test_flaky():\n    import os\n    assert os.path.exists(p := '{shared}/seen') or os.mkdir(p)\n"
    settings = f'{SETTINGS}[proof]\nwritable = ["{shared}"]'
    assert prove(FIX, TESTS + FIX_TEST + flaky, base={".relay.toml": settings})["verdict"] == "proved"


def test_unknown_runner_raises_doubts_and_proves_nothing(world):
    world.git("switch", "-c", "topic")
    world.commit({"client.py": "def fetch(send):\n    return send() or 1\n"})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]
    world.commit({"test_client.py": SAMPLE["test_client.py"] + "assert fetch(lambda: 0) == 1\n"})
    proof = world.json("prove")
    assert facts(proof, "old code")[0]["failed_commands"] == ["python3 test_client.py"]
    assert outcomes(proof) == ["exit code"] and proof["verdict"] == "partly proved"


def test_repository_without_tests_is_told_so(world):
    world.land({".relay.toml": None, "test_client.py": None})
    assert "nothing to prove" in world.relay("prove", code=1).stderr
    world.git("switch", "-c", "topic")
    world.commit({"client.py": FIX})
    assert world.json("prove")["verdict"] == "no tests"
    assert "is not a branch" in world.relay("prove", "--base", "mian", code=1).stderr


@pytest.mark.parametrize(("kills", "doubts"), [(2, ["untested"]), (99, ["untried"])])
@pytest.mark.slow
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
    proof = prove(CODE + NEW, TESTS + empty, base={".relay.toml": f'{SETTINGS}[proof]\nwritable = ["{tally}"]'})
    assert tally.read_text() and kinds(proof) == doubts
    assert outcomes(proof) == ["missed" if kills == 2 else "killed"]
