"""Tests are named from TAP, whichever program printed it."""

import pytest

from relay_cli.runners import tap
from tests.rig.world import write

FILES = {
    "test/a.js": 'test("adds up", () => {});',
    "test/b.js": "",
    "test/a.bats": '@test "starts" {',
    "t/a.t": "",
    "t/b.t": "",
}
TAPE = """\
TAP version 13
# adds up
ok 1 should be strictly equal
not ok 2 two
  ---
    stack: |-
      ok 9 is only a message
  ...
# inner
ok 3 should be truthy

1..3
# tests 3
# pass  2
# fail  1
"""
NODE_TAP = """\
TAP version 14
1..2
# Subtest: test/a.js
    # Subtest: adds up
        ok 1 - should be equal
        1..1
    ok 1 - adds up # time=6.603ms
    ok 2 - later # SKIP
    1..2
ok 1 - test/a.js # time=1374.558ms

# Subtest: test/b.js
    1..0 # no tests found
not ok 2 - test/b.js # time=914.695ms
"""
BATS = "1..3\nok 1 starts\nok 2 same # skip not yet\nnot ok 3 same\n# (in test file test/a.bats, line 3)\n"
PROVE = """\
t/a.t ..\x20
Dubious, test returned 1 (wstat 256, 0x100)
t/b.t .. skipped: no
t/c.t .. ok

Test Summary Report
-------------------
t/a.t (Wstat: 256 (exited 1) Tests: 2 Failed: 1)
  Failed test:  2
Files=3, Tests=3,  0 wallclock secs
Result: FAIL
"""


@pytest.mark.parametrize(
    ("output", "wanted"),
    [
        (TAPE, {"test/a.js: adds up": "failed", "inner": "passed"}),
        (NODE_TAP, {"test/a.js: adds up": "passed", "test/a.js: later": "skipped", "test/b.js": "not loaded"}),
        (BATS, {"test/a.bats: starts": "passed", "same": "skipped", "same (2)": "failed"}),
        (PROVE, {"t/a.t": "failed", "t/b.t": "skipped", "t/c.t": "passed"}),
    ],
    ids=["tape", "node-tap", "bats", "prove"],
)
def test_each_test_is_named_with_its_file(tmp_path, output, wanted):
    write(tmp_path, FILES)
    cases = tap.read(tmp_path, output, has_passed=False)
    assert {case.name: case.status if case.cause == "ran" else case.cause for case in cases} == wanted
    assert all(case.file == case.name.partition(":")[0] for case in cases if case.name.startswith(tuple(FILES)))


@pytest.mark.parametrize(
    ("output", "has_passed"),
    [
        ("ok 1 with no plan\n", True),
        ("1..2\nok 1 cut short\n", True),
        ("1..1\nok 1\nlint failed\n", False),
        (BATS, True),
    ],
)
def test_output_that_does_not_explain_the_exit_code_names_no_test(tmp_path, output, has_passed):
    assert tap.read(tmp_path, output, has_passed) is None


def test_check_that_prints_tap_names_its_failing_test(world):
    world.land(
        {".relay.toml": 'checks = ["sh test.sh"]\n', "test.sh": "echo 1..2; echo ok 1; echo not ok 2 adds; exit 1"}
    )
    project = world.new()
    project.commit({"notes.txt": "x\n"})
    done = project.relay("check", code=1)
    assert "1 passed, 1 failed" in done.stdout + done.stderr
