"""What is read from the reports and the output of Gradle, .NET, Ruby's runners and PHPUnit."""

import time

import pytest

from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import ctest, dotnet, gradle, maven
from relay_cli.runners.protocol import CheckRun
from tests.rig.world import write
from tests.runners.running import run

TRX = """<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="1" testName="W.Sums.Adds(n: 1)" outcome="Failed">
<Output><ErrorInfo><Message>Values differ</Message></ErrorInfo></Output></UnitTestResult>
<UnitTestResult testId="2" testName="Later" outcome="NotExecuted"/></Results><TestDefinitions>
<UnitTest id="1"><TestMethod className="W.Sums" name="Adds"/></UnitTest>
<UnitTest id="2"><TestMethod className="W.Sums, W.Tests" name="Later"/></UnitTest></TestDefinitions></TestRun>"""
JUNIT = '<testsuite><testcase classname="w.SumsTest$Inner" name="adds()"/></testsuite>'


def begun(root, runner, outputs=()):
    """Return a function that reads a run of a package's own check, which has just begun."""
    (reports := root / ".reports").mkdir()
    packages = [Package(runner.ecosystem, "", "tool", ("tool test",), outputs=outputs)]
    check = runner.instrument(CheckRun("tool test", {}, root, reports, [], []), packages)
    return lambda output="": runner.read(check, packages, output)


def test_gradles_report_counts_only_if_this_run_wrote_it(tmp_path):
    source = {f"{module}/src/test/kotlin/Sums.kt": "package w\nclass SumsTest" for module in ("a", "b")}
    write(tmp_path, source | {"a/build/test-results/test/TEST-w.SumsTest.xml": JUNIT})
    time.sleep(0.02)  # the file system's clock is coarse
    read = begun(tmp_path, gradle, ("a/build", "b/build"))
    assert read().cases == []
    write(tmp_path, {"b/build/test-results/test/TEST-w.SumsTest.xml": JUNIT})
    assert [(case.name, case.file) for case in read().cases] == [
        ("b: w.SumsTest$Inner.adds", "b/src/test/kotlin/Sums.kt")
    ]


def test_mavens_report_is_found_in_a_folder_that_the_build_chose(tmp_path):
    read = begun(tmp_path, maven, ("target",))
    write(tmp_path, {"src/test/java/w/SumsTest.java": "package w;", "out/results/TEST-w.SumsTest.xml": JUNIT})
    assert [case.file for case in read().cases] == ["src/test/java/w/SumsTest.java"]


def test_trx_names_each_test_once_for_all_target_frameworks(tmp_path):
    read = begun(tmp_path, dotnet)
    write(tmp_path, {"W.Tests/Sums.cs": "namespace W;\nclass Sums {}", ".reports/dotnet/net8.trx": TRX})
    write(tmp_path, {".reports/dotnet/net9.trx": TRX.replace("Failed", "Passed")})
    assert {(case.name, case.status, case.file, case.message) for case in read().cases} == {
        ("W.Sums.Adds(n: 1)", "failed", "W.Tests/Sums.cs", "Values differ"),
        ("W.Sums.Later", "skipped", "W.Tests/Sums.cs", ""),
    }


def test_ctest_finds_the_file_that_declares_a_test(tmp_path):
    write(tmp_path, {"test/a.cc": "TEST_F(Sums, Adds) {}", "test/b.cpp": 'TEST_CASE("it halves") {}'})
    output = (
        "1/3 Test #1: Sums.Adds ....***Exception: SegFault  0.01 sec\nboom\n    Start 2: it halves\n"
        "2/3 Test #2: it halves ....   Passed    0.00 sec\n3/3 Test #3: other ........***Skipped   0.00 sec\n"
    )
    assert [(case.status, case.file, case.message) for case in begun(tmp_path, ctest)(output).cases] == [
        ("failed", "test/a.cc", "boom"),
        ("passed", "test/b.cpp", ""),
        ("skipped", "", ""),
    ]


@pytest.mark.parametrize(
    ("runner", "file", "output"),
    [
        (maven, "A.java", "[ERROR] Failed to execute goal: Compilation failure\n[ERROR] {}:[3,5] no such name"),
        (gradle, "A.java", "{}:3: error: no such name\n> Compilation failed; see the compiler output below."),
        (gradle, "A.kt", "e: file://{}:3:5 no such name\n> Compilation error. See log for more details"),
        (ctest, "a.c", "{}:3:5: error: no such name\ngmake: *** [Makefile:101: all] Error 2"),
        (dotnet, "A.cs", "{}(3,5): error CS0103: no such name [/w/W.csproj]"),
    ],
)
def test_file_that_does_not_compile_is_not_loaded(tmp_path, runner, file, output):
    write(tmp_path, {file: ""})
    (case,) = begun(tmp_path, runner)(output.format(tmp_path / file)).cases
    assert (case.cause, case.file) == ("not loaded", file) and case.message.endswith("no such name")


RUBY = {
    "rspec": 'describe("Sums") { it("bad") { expect(1).to eq 2 }; it("new") { Object.new.gone }; xit("later") {} }',
    "ruby -rminitest/autorun": 'describe("Sums") { it("bad") { flunk }; it("new") { gone }; it("later") { skip } }',
    "ruby -rtest/unit": "class A < Test::Unit::TestCase; test('bad') { flunk }; def test_new; gone(); end; def test_later; omit; end; end",
}
PHP = """<?php namespace W;
class SumsTest extends \\PHPUnit\\Framework\\TestCase {
    function test_bad() { $this->fail(); }
    function test_new() { gone(); }
    function test_later() { $this->markTestSkipped(); }
}"""


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("command", "file", "text"),
    [*((command, "a_spec.rb", text) for command, text in RUBY.items()), ("phpunit", "SumsTest.php", PHP)],
    ids=["rspec", "minitest", "test-unit", "phpunit"],
)
def test_real_runner_tells_a_failure_from_a_missing_name(tmp_path, command, file, text):
    write(tmp_path / "app", {file: text})
    code, cases = run(tmp_path, f"{command} {file}")
    assert code and {case.file for case in cases} == {f"app/{file}"}
    ended = {word: (case.status, case.cause) for case in cases for word in ("bad", "new", "later") if word in case.name}
    assert ended == {"bad": ("failed", "ran"), "new": ("failed", "missing name"), "later": ("skipped", "ran")}
