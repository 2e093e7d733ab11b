"""JUnit files, as other runners than Relay's own write them."""

import subprocess

import pytest

from relay_cli.runners import junit


@pytest.mark.parametrize(
    ("attributes", "status"),
    [
        ('status="run" result="completed"', "passed"),
        ('status="notrun"', "skipped"),
        ('status="Disabled"', "skipped"),
        ('status="run" result="skipped"', "skipped"),
        ('status="fail"', "failed"),
    ],
)
def test_attribute_alone_says_how_a_test_ended(tmp_path, attributes, status):
    (report := tmp_path / "report.xml").write_text(f'<testsuite><testcase name="a" {attributes}/></testsuite>')
    assert [case.status for case in junit.read([report], tmp_path)] == [status]


@pytest.mark.toolchain
def test_nodes_own_report_names_every_test(tmp_path):
    (tmp_path / "a.test.js").write_text(
        'const { test, describe } = require("node:test");\n'
        'test("top", () => {}); test.skip("later", () => {});\n'
        'describe("one", () => describe("deep", () => test("same", () => { throw new Error("no") })));\n'
        'describe("two", () => { test("same", () => {}) });\n'
    )
    options = ["--test", "--test-reporter=junit", "--test-reporter-destination=report.xml"]
    subprocess.run(["node", *options], cwd=tmp_path, check=False)
    assert {case.name: case.status for case in junit.read([tmp_path / "report.xml"], tmp_path)} == {
        "test.top": "passed",
        "test.later": "skipped",
        "one.deep.same": "failed",
        "two.same": "passed",
    }
