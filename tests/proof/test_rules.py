"""What the proof decides without running anything."""

import pytest

from relay_cli.proof import criteria, secrets
from relay_cli.runners.protocol import cause_of


@pytest.mark.parametrize(
    ("line", "is_secret"),
    [
        ("key = AKIA" + "Q3ZR7T2LM9XK4WVB", True),
        ("sk-ant-" + "api03-Zk3q9Lm2Xv8Rt5Yb1Nc7Wd4Hf6Js0Pa9Ue2GxT7bQ1", True),
        ('API_TOKEN = "' + 'q8Zt3LmX9vR2bN7cW4dH6jS1"', True),
        ("-----BEGIN RSA PRIVATE" + " KEY----- MIIEowIBAAKCAQEAq8Zt3LmX9vR2bN7cW4dH6jS1Pa9Ue2GxT7bQ1", True),
        ("key = AKIAIOSFODNN7EXAMPLE", False),
        ('token_hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"', False),
        ('"integrity": "sha512-q8Zt3LmX9vR2bN7cW4dH6jS1Pa9Ue2GxT7bQ1q8Zt3LmX9vR2bN7c=="', False),
        ("token = self.tokenizer_for_Python3_source()", False),
        ("It starts with -----BEGIN RSA PRIVATE" + " KEY-----.", False),
    ],
)
def test_secret(line, is_secret):
    assert bool(secrets.in_line(line)) == is_secret


@pytest.mark.parametrize(
    "text",
    [
        "1. One\n2. Two\n",
        "1.\N{NO-BREAK SPACE}One\n\x1b[32m2. Two\x1b[0m\n",
        "## Steps\n1. No\n\n## Acceptance criteria\nEach of these is tested in the way that it says.\n\n1) One\n   1. Part\n1) Two\n",
        "- **Goal:** go\n- **Criteria:**\n  1. One\n  2. Two\n",
    ],
)
def test_numbered_criteria(text):
    assert criteria.numbered(text) == {"1": "One", "2": "Two"}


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
