"""What the proof decides without running anything."""

import pytest

from relay_cli.proof import breaking, criteria, pieces, secrets
from relay_cli.proof.roles import Roles
from relay_cli.runners.protocol import cause_of


@pytest.mark.parametrize(
    ("path", "old", "new", "is_changed"),
    [
        (
            "a.py",
            "def f(a, b=1):\n  return (a,b)",
            'def f(a: int, b: int = 1) -> T:\n    """Doc."""\n    return a, b',
            False,
        ),
        ("a.py", "x = y", "from typing import cast\nx: int = cast(int, y)  # why", False),
        ("a.py", "__version__ = '1'\nimport b, a\na.f(b)", "__version__ = '2'\nimport a\nimport b\na.f(b)", False),
        ("a.py", "def f(a):\n    version = a[0]", "def f(a):\n    version = a[1]", True),
        ("a.py", "x = os.sep", "import os\nx = os.sep", True),
        ("a.py", "from math import floor as r\nr(1)", "from math import ceil as r\nr(1)", True),
        ("a.js", "import {a} from 'x';\na(b)", "import {a, b} from 'x';\na(b)", True),
        ("a.js", "import c, {b, a} from 'x';\na(b)", 'import { a, b } from "x";\na(b)', False),
        ("a.py", "x = a[1:]", "x = a[:1]", True),
        ("a.py", "x = (a + b) * c", "x = a + b * c", True),
        ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()", True),
        ("a.py", "'a'.join(b)", "'c'.join(b)", True),
        ("a.py", "x = 'a b'", "x = 'a  b'", True),
        (
            "a.ts",
            "function f(a) { return 'x' }",
            'type T = 1;\nfunction f(a?: T): string {\n  return "x" as S;\n}',
            False,
        ),
        ("a.js", "const a = `x${b}`", "const a = `y${b}`", True),
        ("a.go", 'package a\nconst Version = "1"', '// Doc\npackage a\nconst Version = "2"', False),
        ("a.rs", "fn f() {}", "#[inline]\nfn f() {}\n#[cfg(test)]\nmod t { fn g() {} }", False),
        ("a.c", "int f() { return 1; }", "/* Doc */\nint f()\n{\n  return 1;\n}", False),
        ("a.c", "#define A 1\n", "#define A 2\n", True),
    ],
)
def test_what_counts_as_a_change_of_behaviour(path, old, new, is_changed):
    assert pieces.changes_behaviour({path: (old.encode(), new.encode())}) == is_changed


def test_extracting_a_helper_is_one_piece_of_its_caller():
    body, rest = b"    b = a + 1\n\n    c = b * 2\n\n    return c\n", b"\n\ndef h():\n    return 1\n"
    new = b"def f(a):\n    return g(a) > 0\n\n\ndef g(a):\n" + body.replace(b"2", b"3") + rest
    found = pieces.of({"a.py": (b"def f(a):\n" + body + rest, new)}, b"")
    assert sorted((piece.function, piece.lines) for piece in found) == [("f", (2, 2)), ("g", (5, 10))]


def test_moved_function_is_no_piece_and_only_five_functions_block():
    moved, new = (
        b"def f(a):\n    return a + 1\n",
        b"".join(b"def g%d():\n    return %d1\n" % (n, n + 1) for n in range(7)),
    )
    found = pieces.of({"a.py": (moved, b""), "b.py": (b"", moved + new)}, b"")
    assert [doubt.blocks for doubt in breaking.doubts(found)] == [True] * 5 + [False] * 2


@pytest.mark.parametrize(
    ("path", "role"),
    [
        *((path, "tests") for path in ("tests/test_a.py", "a_test.go", "src/a.spec.ts", "test/app.js", "checks/a.py")),
        *((path, "support") for path in ("conftest.py", "tests/data.json", "test/support/env.js", "jest.config.js")),
        *((path, "source") for path in ("src/click/testing.py", "lib/latest.js", "main.go")),
        *((path, None) for path in ("README.md", "docs/conf.py", "uv.lock", "index.d.ts", "examples/a.js")),
    ],
)
def test_role_of_a_file(path, role):
    roles = Roles(named=["checks/"])
    tests = {"tests": roles.holds_tests, "support": roles.is_test, "source": roles.is_source}
    assert next((name for name, test in tests.items() if test(path)), None) == role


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
