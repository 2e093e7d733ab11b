"""Each real runner gives every test a file, a message and an id by which it can select that test."""

import json
import shlex
import sys
from typing import NamedTuple

import pytest
from pydantic import TypeAdapter

from relay_cli.runners.protocol import Case, Selection
from tests.rig.world import write
from tests.runners.running import BIN, run

pytestmark = pytest.mark.toolchain

PYTHON = shlex.quote(sys.executable)


class Row(NamedTuple):
    command: str
    select: str  # the command for one id
    files: dict[str, str]  # the first holds a test that passes, one that fails with "boom", and a skipped one
    name: str  # of the one that fails
    broken: dict[str, str]  # a test file that cannot load, and comes before the other
    error: str  # in that one's message
    goes_past: bool = True


def node(command, option, head="", name="test/sums.test.js: sums bad", group='describe("sums", () => {'):
    suite = f"""{head}{group}
it("good", () => {{}});
it("bad", () => {{ throw new TypeError("\\x1b[31mboom é\\n" + "x".repeat(900)); }});
it.skip("later", () => {{}});
{"});" if group else ""}"""
    files = {"test/sums.test.js": suite, "package.json": '{"scripts": {"test": "x"}}'}
    broken = {"test/broken.test.js": f'{head}describe("half", () => {{ require("./gone.js"); it("a", () => {{}}); }});'}
    return Row(command, f"{command} {option}='^{{}}$'", files, name, broken, "gone.js")


PYTEST = """import pytest
class TestSums:
    def test_good(self): ...
    @pytest.mark.parametrize("n", ["a.b"])
    def test_bad(self, n): raise TypeError("\\x1b[31mboom é" + "x" * 900)
    def test_later(self): pytest.skip("not yet")
"""
UNITTEST = """import sys, unittest
class Sums(unittest.TestCase):
    def test_good(self): print("skipped 'nothing'", file=sys.stderr)
    def test_bad(self): raise TypeError("\\x1b[31mboom é" + "x" * 900)
    def test_later(self):
        "Waits."
        print("ok", file=sys.stderr)
        self.skipTest("not yet")
"""
GO = """package sums
import ("strings"; "testing")
func TestGood(t *testing.T) {}
func TestBad(t *testing.T) { t.Fatal("\\x1b[31mboom é" + strings.Repeat("x", 900)) }
func TestLater(t *testing.T) { t.Skip("not yet") }
"""
RUST = """#[cfg(test)] mod tests {
#[test] fn good() {}
#[test] fn bad() { panic!("\\x1b[31mboom é{}", "x".repeat(900)) }
#[test] #[ignore = "not yet"] fn later() {}
}
"""
ROWS = {
    "pytest": Row(
        f"{PYTHON} -m pytest",
        f"{PYTHON} -m pytest '{{}}'",
        {"tests/test_sums.py": PYTEST, "pytest.ini": "[pytest]\n"},
        "tests.test_sums.TestSums.test_bad[a.b]",
        {"tests/test_broken.py": "import tests.gone\n"},
        "ModuleNotFoundError",
    ),
    "unittest": Row(
        f"{PYTHON} -m unittest discover -s tests",
        f"cd tests && {PYTHON} -m unittest -v {{}}",
        {"tests/test_sums.py": UNITTEST},
        "test_sums.Sums.test_bad",
        {"tests/test_broken.py": "def broken(:\n"},
        "SyntaxError",
    ),
    # Node 20 matches a pattern against a test's own title only, so this row has no group.
    "node:test": node(
        "node --test",
        "--test-name-pattern",
        'const { describe, it } = require("node:test");',
        "test/sums.test.js: bad",
        "",
    ),
    "jest": node(f"{BIN}/jest -i", "--testNamePattern"),
    "vitest": node(f"{BIN}/vitest run --globals", "--testNamePattern"),
    "mocha": node(f"{BIN}/mocha", "--grep"),
    "bun": node("bun test", "--test-name-pattern", 'const { describe, it } = require("bun:test");'),
    "go": Row(
        "go test ./...",
        "go test ./... -run '^{}$'",
        {"sums/sums_test.go": GO, "go.mod": "module example.com/w\n\ngo 1.18\n"},
        "example.com/w/sums.TestBad",
        {"broken/broken_test.go": "package broken\nvar n int = gone\n"},
        "gone",
    ),
    "cargo": Row(
        "cargo test",
        "cargo test -- --exact {}",
        {
            "src/sums.rs": RUST,
            "src/lib.rs": "mod sums;\n",
            "Cargo.toml": '[package]\nname = "w"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        },
        "w: sums::tests::bad",
        {"tests/broken.rs": "use w::gone;\n"},
        "gone",
        goes_past=False,  # Cargo builds every target before it runs any
    ),
}


@pytest.mark.parametrize("runner", ROWS)
def test_runner_gives_file_message_and_an_id_that_selects_the_test(tmp_path, runner):
    row = ROWS[runner]
    write(tmp_path / "app", row.files)
    _, cases = run(tmp_path, row.command)
    bad, good, later = sorted(cases, key=lambda case: case.status)
    assert (bad.status, good.status, later.status) == ("failed", "passed", "skipped")
    assert {case.file for case in cases} == {f"app/{next(iter(row.files))}"}
    assert bad.name.removeprefix("app/").removeprefix("app: ") == row.name and bad.cause == "ran"
    assert "boom é" in bad.message and "\x1b" not in bad.message and len(bad.message) <= 500
    assert runner in ("go", "cargo") or bad.message.startswith("TypeError: ")
    assert good.message == "" and ("package.json" in row.files or "not yet" in later.message)
    assert TypeAdapter(Case).validate_json(TypeAdapter(Case).dump_json(bad)) == bad

    _, selected = run(tmp_path, row.select.format(bad.id))
    assert [case.name for case in selected if case.status != "skipped"] == [bad.name]

    write(tmp_path / "app", row.broken)
    code, cases = run(tmp_path, row.command, Selection(stops_early=True, past_load_errors=True))
    (broken,) = (case for case in cases if case.cause == "not loaded")
    assert code and broken.file == f"app/{next(iter(row.broken))}" and row.error in broken.message
    assert (good in cases) == row.goes_past


@pytest.mark.parametrize(
    ("runner", "text", "error"),
    [
        *((runner, "let = = ;", "Unexpected") for runner in ("node:test", "mocha", "bun")),
        ("node:test", 'require("node:test").test("a", () => {});\nrequire("./gone");', "Cannot find module"),
    ],
)
def test_file_that_ends_its_runner_is_not_loaded(tmp_path, runner, text, error):
    write(tmp_path / "app", {"test/a.test.js": text})
    code, (case,) = run(tmp_path, ROWS[runner].command)
    assert code and (case.cause, case.file) == ("not loaded", "app/test/a.test.js") and error in case.message


def test_go_package_that_exits_early_did_load(tmp_path):
    exits = 'package sums\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) { println("no db"); os.Exit(1) }\n'
    write(tmp_path / "app", ROWS["go"].files | {"sums/main_test.go": exits})
    _, (case,) = run(tmp_path, "go test ./...")
    assert (case.status, case.cause) == ("failed", "ran") and "no db" in case.message


@pytest.mark.parametrize("option", ["--passWithNoTests", "--pass-with-no-tests true"])
def test_vitest_that_already_passes_with_no_tests_runs_the_chosen_file(tmp_path, option):
    write(tmp_path / "app", ROWS["vitest"].files | {"test/other.test.js": 'it("other", () => {});'})
    code, cases = run(tmp_path, f"{ROWS['vitest'].command} {option}", Selection(["app/test/other.test.js"]))
    assert (code, [case.id for case in cases]) == (0, ["other"])


def test_pytest_with_a_report_of_its_own_names_the_tests_of_this_run_only(tmp_path):
    settings = f"[tool.pytest.ini_options]\naddopts = {json.dumps(['--junitxml', 'out/report.xml'])}\n"
    write(tmp_path / "app", {"tests/test_sums.py": PYTEST, "pyproject.toml": settings})
    _, cases = run(tmp_path, ROWS["pytest"].command)
    assert cases[0].id == "tests/test_sums.py::TestSums::test_good" and (tmp_path / "app/out/report.xml").exists()
    assert run(tmp_path, "true") == (0, [])
