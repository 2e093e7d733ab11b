"""What the proof decides without running anything."""

import pytest

from relay_cli.errors import RelayError
from relay_cli.proof import criteria, requirements
from relay_cli.runners.protocol import cause_of


@pytest.mark.parametrize(
    "text",
    [
        "1. One\n2. Two\n",
        "1.\N{NO-BREAK SPACE}One\n\x1b[32m2. Two\x1b[0m\n",
        "## Steps\n1. No\n\n## Acceptance criteria\nEach of these is tested in the way that it says.\n\n1) One\n   1. Part\n1) Two\n",
        "- **Goal:** go\n- **Criteria:**\n  1. One\n  2. Two\n",
        "## Steps\n1. No\n\n## Acceptance criteria\nAll of these hold:\n\n1. One\n2. Two\n\n## Notes\n1. No\n",
        "1. No\n\n**Acceptance criteria**\n\nAll hold:\n\n1. One\n\n**Errors**\n\n2. Two\n\n**Out of scope**\n\n1. No\n",
        "## Acceptance criteria\n### Reading\n1. One\n### Errors\n1. Two\n### Non-goals\n1. No\n",
        "## Functional criteria\n1. One\n## Design\n1. No\n## Other criteria\n2. Two\n",
        "# Search criteria\n## How\n1. No\n## ACCEPTANCE CRITERIA\r\n1. One\r\n2. Two\r\n",
        "## How\n1. No\n## Acceptance criteria\n- One\n  - A detail\n- Two\n",
        "## Steps\n1. No\n## Acceptance criteria\nNote: all hold.\n\n1. One\n### Plan upgrades\n2. Two\n",
        "## Acceptance criteria\n1. One\n2. Two\n\n**Not covered:**\n\n1. No\n\nTo verify by hand:\n\n1. No\n",
        "## Steps\n1. No\n## Acceptance criteria\n| # | Criterion |\n|---|---|\n| 1 | One |\n| 2 | Two |\n",
        "## Steps\n1. No\n## 2. Acceptance criteria\n### 1. One\n- Given\n\n**AC2.** Two\n",
        "# Requirements\n## Today\n1. No\n## Definition of done\n- One\n- Two\n  1. A detail\n",
        "1. One\n\nAlso:\n\n2. Two\n\nLater:\n\n1. No\n",
    ],
)
def test_numbered_criteria(text):
    assert requirements.criteria(text) == {"1": "One", "2": "Two"}


def test_criteria_keep_the_numbers_that_they_are_written_with():
    assert requirements.criteria("1. One\n2. Two\n4. Four\n") == {"1": "One", "2": "Two", "4": "Four"}
    with pytest.raises(RelayError, match="two criteria have the number 2"):
        requirements.criteria("1. One\n2. Two\n2. Again\n3. Three\n")


@pytest.mark.parametrize(
    ("keys", "error"),
    [(["3"], "matches no criterion"), (["T1"], "matches no criterion"), (["1", "AC-01"], "two entries")],
)
def test_claim_that_would_be_passed_over_is_an_error(keys, error):
    with pytest.raises(RelayError, match=error):
        criteria.claims({key: {"command": "false"} for key in keys}, "criteria.json", ["1", "2", "4"])


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("AttributeError: module 'client' has no attribute 'retry'", "missing name"),
        ("AttributeError: 'Client' object has no attribute 'retry'", "missing name"),
        ("AttributeError: 'int' object has no attribute 'upper'", "ran"),
        ("AssertionError: TypeError: retry is not a function", "ran"),
    ],
)
def test_a_crash_on_a_wrong_value_is_a_failure_and_a_missing_name_is_not(failure, cause):
    assert cause_of(failure) == cause


def test_test_is_found_however_its_name_is_spelt():
    names = dict.fromkeys(
        ("tests.test_a.TestB.test_c[1]", "tests.test_a.test_cd", "test/a.js: res sends 418"), "passed"
    )
    for wanted in ("tests/test_a.py::TestB::test_c", "tests/test_a.py::test_c", "test_c"):
        assert criteria.matching(wanted, names) == ["tests.test_a.TestB.test_c[1]"]
    assert criteria.matching("res > sends 418", names) and not criteria.matching("test_b", names)
