"""From observations to doubts and a verdict."""

import pytest

from relay_cli.proof import criteria, judge, lines, wording
from relay_cli.proof.observations import (
    Breaks,
    Broken,
    Changed,
    FileLines,
    Leftover,
    NoTests,
    NotTried,
    OldCode,
    StatementRun,
    SwitchedOff,
    Unclean,
)
from relay_cli.proof.verdict import Verdict

CODE, DATA, INERT = (Changed(what=what, fingerprint="abcdef") for what in ("code", "data", "inert"))
FAILS, UNABLE = OldCode(failed=["t"]), OldCode(unable=["t"], needs_new_code=True)


def mutant(outcome, function="f", **more):
    return Broken(path="a.py", function=function, lines=(1, 2), outcome=outcome, **more)


def not_tried(part, cause):
    return NotTried(part=part, cause=cause)


@pytest.mark.parametrize(
    ("seen", "word", "kinds"),
    [
        ([CODE, FAILS, mutant("caught")], "proved", []),
        ([CODE, UNABLE, mutant("caught")], "proved", []),
        ([CODE, UNABLE], "partly proved", []),
        ([CODE, UNABLE, mutant("not built")], "partly proved", []),
        ([CODE, FAILS, mutant("exit code")], "partly proved", []),
        ([CODE, FAILS, mutant("caught"), not_tried("pieces", "no time")], "partly proved", []),
        ([CODE, not_tried("old code", "timed out"), mutant("timed out")], "partly proved", []),
        ([CODE, FAILS, mutant("caught"), not_tried("some tests", "stateful")], "partly proved", []),
        ([CODE, UNABLE, not_tried("pieces", "no time")], "in doubt", ["untried"]),
        ([CODE, FAILS, not_tried("old tests", "no time")], "in doubt", ["untried"]),
        ([CODE, UNABLE, not_tried("files", "too large")], "in doubt", ["untried"]),
        ([CODE, UNABLE, mutant("crashed")], "in doubt", ["untried"]),
        ([CODE, FAILS, mutant("refuses edits")], "in doubt", ["untried"]),
        ([CODE, OldCode(), mutant("missed"), not_tried("some tests", "stateful")], "in doubt", ["untried"]),
        ([CODE, OldCode(), mutant("missed")], "in doubt", ["unproved", "untested"]),
        ([CODE, NoTests()], "no tests", []),
        ([DATA, OldCode(), mutant("missed", is_data=True)], "partly proved", []),
        ([DATA, not_tried("change", "could not run")], "in doubt", ["untried"]),
        ([INERT, not_tried("change", "could not run")], "nothing to prove", []),
        ([INERT, Unclean(tests=["t"])], "in doubt", ["unclean"]),
    ],
)
def test_verdict(seen, word, kinds):
    verdict = Verdict(wording.report(seen))
    assert (verdict.word, [doubt.kind for doubt in verdict.open]) == (word, kinds)


def test_only_the_first_untested_functions_block():
    raised = judge.doubts([CODE, *(mutant("missed", f"f{number}") for number in range(7))])
    assert [doubt.blocks for doubt in raised] == [True] * 5 + [False] * 2


def test_ids_that_users_have_put_in_commits_stay_as_0_2_made_them():
    seen = [Leftover(path="a.orig", kind="file"), SwitchedOff(tests=["t"]), mutant("missed", content="a -> b")]
    assert [doubt.id for doubt in judge.doubts([CODE, *seen])] == [
        "leftover-8dae7b",
        "disabled-e3b98a",
        "untested-7e144d",
    ]


def test_id_of_a_break_is_tied_to_the_change_and_that_of_a_lasting_cause_is_not():
    seen = [NotTried(part="change", cause="network", is_lasting=True), Breaks(tests=["t"], how="fails")]
    one, other = (judge.doubts([Changed(what="code", fingerprint=each), *seen]) for each in "ab")
    assert one[0].id == other[0].id and one[1].id != other[1].id


@pytest.mark.parametrize(
    "fact", [not_tried("old code", "timed out"), not_tried("change", "no time"), Unclean(tests=[])]
)
def test_criterion_is_not_ticked_without_a_result_on_the_old_code(fact):
    before = judge.on_old_code([CODE, fact])
    assert criteria.judge_tests(criteria.Claim(tests=["t"]), {"t": "passed"}, before)[0] == "unconfirmed"


def test_line_with_a_mutant_that_the_budget_did_not_reach_is_not_called_guarded():
    def state(is_waiting):
        file = FileLines(
            path="a.py", changed=[1], ran=[StatementRun(lines=[1], is_reached=True, is_waiting=is_waiting)]
        )
        return lines.account([mutant("caught"), file], [])[0].state

    assert (state(False), state(True)) == ("guarded", "untried")
