"""With Relay's reporting and without it, a command exits with the same code and writes the same files."""

import re
import shlex
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.rig.registry import TOOLS
from tests.rig.world import write
from tests.runners.running import STREAMS, environment, run

pytestmark = pytest.mark.toolchain

PYTHON = shlex.quote(sys.executable)
COVERAGE_PY = shlex.quote(str(TOOLS / ".venv/bin/coverage"))
CACHES = re.compile(r"(^|/)(node_modules|\.pytest_cache|target)/")


class Row(NamedTuple):
    command: str
    files: dict[str, str]
    statuses: str = "passed"  # of the tests that Relay names
    code: int = 0


def pytest_row(options, settings="", before="", **expected):
    files = {
        "pyproject.toml": f"[tool.pytest.ini_options]\n{settings}\n",
        "test_a.py": "def test_a(record_property):\n    record_property('size', 1)\n",
    }
    return Row(f"{before} {PYTHON} -m pytest {options}", files, **expected)


def unittest_row(options, body, statuses, code=0):
    test = f"import sys, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        {body}\n"
    return Row(
        f"{PYTHON} {options}", {"test_a.py": f"{test}if __name__ == '__main__': unittest.main()\n"}, statuses, code
    )


def node_row(command, files=None, head="", body="", **expected):
    test = {"test/a.test.js": f'{head}it("a", () => {{ {body} }});\n', "package.json": "{}"}
    return Row(command, test | (files or {}), **expected)


def vitest_row(options, settings="", **more):
    config = {"vitest.config.mjs": f"export default {{ test: {{ globals: true, {settings} }} }};\n"}
    return node_row(f"vitest {options}", config, **more)


def go_row(command):
    test = 'package w\nimport "testing"\nfunc TestA(t *testing.T) { A() }\n'
    return Row(command, {"go.mod": "module w\n\ngo 1.18\n", "a.go": "package w\nfunc A() {}\n", "a_test.go": test})


STRICT = 'filterwarnings = ["error"]'
NODE_TEST, BUN = (f'const {{ it }} = require("{module}:test");' for module in ("node", "bun"))
COVERAGE = "node --test --experimental-test-coverage"
CRATE = {
    "Cargo.toml": '[package]\nname = "w"\nversion = "1.0.0"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test] fn a() {}\n",
}
SPEC = {"spec/a_spec.rb": 'describe("A") { it("a") {} }\n'}
PHP = {
    "tests/ATest.php": "<?php class ATest extends PHPUnit\\Framework\\TestCase { function testA() { $this->assertTrue(true); } }"
}
PHPUNIT, LOGGING = '<phpunit cacheResult="false">\n{}\n</phpunit>', '<logging><junit outputFile="o.xml"/></logging>'
ROWS = {
    "pytest, warnings are errors": pytest_row("", STRICT),
    "pytest -W error": pytest_row("-W error"),
    "pytest, warnings are errors, own path": pytest_row("", STRICT, before="PYTHONPATH=."),
    "pytest, own report warns": pytest_row("--junitxml=out.xml --tb=line", STRICT, statuses="failed", code=1),
    "pytest, report in settings": pytest_row("", 'addopts = [\n"-q",\n"--junitxml=out.xml",\n]'),
    "pytest, report in settings, own path": pytest_row("", 'addopts = [\n"--junitxml=o.xml"]', before="PYTHONPATH=."),
    "pytest, report in command": pytest_row("--junit-xml out.xml --junit-prefix=ci"),
    "pytest, in several processes": pytest_row("-p xdist -n 1", STRICT),
    "pytest, reports off": pytest_row("-p no:junitxml --co", statuses=""),
    "unittest, prints and skips": unittest_row("-m unittest", "print('ok', end=''); self.skipTest('no')", "skipped"),
    "unittest, prints a skip": unittest_row("-m unittest -q", "print(\"skipped 'x'\")", "passed"),
    "unittest, as a script": unittest_row("test_a.py -b", "with self.subTest(n=1): self.fail()", "failed", 1),
    "unittest, runs another": unittest_row(
        "-W error -m unittest", "unittest.TextTestRunner().run(unittest.FunctionTestCase(self.fail))", "passed"
    ),
    "unittest, coverage": Row(
        f"{COVERAGE_PY} run -m unittest && {COVERAGE_PY} report --fail-under=100 > report && rm .coverage",
        {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"},
    ),
    "vitest --passWithNoTests": vitest_row("run --passWithNoTests"),
    "vitest --mode dev": vitest_row("run --mode dev", body='expect(process.env.MODE).toBe("dev")'),
    "vitest, titles like commands": vitest_row("run --mode watch --exclude list"),
    "vitest, outputFile": vitest_row("run", 'reporters: ["junit"], outputFile: "out.xml"'),
    "vitest, reporter's own file": vitest_row("--watch false", 'reporters: [["json", { outputFile: "out.json" }]]'),
    "vitest, report in command": vitest_row("run --reporter=junit --outputFile=out.xml"),
    "jest --watchAll false": node_row("jest -i --watchAll false"),
    "jest, own report": node_row("jest -i --json --outputFile out.json"),
    "jest, coverage to a file": node_row("jest -i --coverage --coverageReporters=text-lcov > lcov.info"),
    "jest --bail": node_row("jest -i --bail", body="throw new Error()", statuses="failed", code=1),
    "mocha, own report": node_row("mocha --reporter xunit --reporter-option output=out.xml"),
    "mocha --parallel": node_row("mocha --parallel --jobs 2 --watch false"),
    "mocha --check-leaks": node_row("mocha --check-leaks --forbid-only --reporter dot"),
    "node:test, coverage": node_row(f"{COVERAGE} --test-reporter=lcov | grep -c ^SF > counted", head=NODE_TEST),
    "node:test, own report": node_row(
        "node --test --test-reporter=junit --test-reporter-destination=out.xml", head=NODE_TEST
    ),
    "bun, report in command": node_row("bun test --reporter=junit --reporter-outfile out.xml", head=BUN),
    "bun, report in settings": node_row("bun test", {"bunfig.toml": '[test.reporter]\njunit = "out.xml"\n'}, BUN),
    "bun, coverage": node_row("bun test --coverage --coverage-reporter=lcov", head=BUN),
    "go, coverage": go_row("go test -count=1 -coverprofile=cover.out ./..."),
    "go, own events": go_row("go test -json -v ./... -args -test.short"),
    "rspec, own report": Row("rspec --format progress --format json --out out.json --warnings", SPEC),
    "rspec --dry-run": Row("rspec --dry-run --order rand:1 --fail-fast", SPEC),
    "minitest, with warnings": Row("ruby -w -rminitest/autorun spec/a_spec.rb --seed 1 2> warnings", SPEC),
    "phpunit, no report": Row("phpunit --do-not-cache-result --testdox tests", PHP),
    "phpunit, report in command": Row(
        f"php -d memory_limit=-1 {shutil.which('phpunit')} --do-not-cache-result --log-junit o.xml tests", PHP
    ),
    "phpunit, report in settings": Row("phpunit -c ci/own.xml tests", PHP | {"ci/own.xml": PHPUNIT.format(LOGGING)}),
    "phpunit, report commented out": Row(
        "phpunit tests", PHP | {"phpunit.xml": PHPUNIT.format(f"<!--\n{LOGGING}\n-->")}
    ),
    "cargo, options of the tests": Row("cargo test -- --test-threads=1", CRATE),
}


def written(folder):
    """Each file's text, less what differs from one run to the next: the folder, times and addresses."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not CACHES.search(str(path.relative_to(folder))))
    texts = {str(path.relative_to(folder)): path.read_text(errors="replace") for path in paths}
    times = r'(?i)(time\w*|duration\w*|start\w*|end|At|slow)"?[=: ]+("[^"]*"|[\d.e-]+)|0x\w+'
    return {name: re.sub(times, "", text.replace(str(folder), "")) for name, text in texts.items()}


@pytest.mark.parametrize("name", ROWS)
def test_reporting_changes_no_result(tmp_path, name):
    row, alone, reported = ROWS[name], tmp_path / "alone/app", tmp_path / "reported/app"
    write(alone, row.files)
    write(reported, row.files)
    done = subprocess.run(row.command, shell=True, cwd=alone, env=environment(), **STREAMS)
    assert done.returncode == row.code, done.stdout.decode()

    code, cases = run(reported.parent, row.command)
    assert code == row.code
    assert written(reported) == written(alone)
    assert [case.status for case in cases] == row.statuses.split()
    assert all(case.name and case.file for case in cases)


def test_bun_tells_equal_titles_in_two_files_apart(tmp_path):
    write(tmp_path / "app", {f"{name}.test.js": f'{BUN}it("same", () => {{}});' for name in "ab"})
    assert {case.name for case in run(tmp_path, "bun test")[1]} == {"app/a.test.js: same", "app/b.test.js: same"}
