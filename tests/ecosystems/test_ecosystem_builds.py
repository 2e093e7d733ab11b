"""With no settings, Maven, CMake, Ruby and PHP packages are checked test by test, and proved, with the real tools."""

import json
from typing import NamedTuple

import pytest

from tests.rig import toolchains
from tests.rig.toolchains import check, start

pytestmark = pytest.mark.toolchain


class Sample(NamedTuple):
    programs: str
    files: dict[
        str, str
    ]  # the first is the code, which returns n + 1, and the second its test, which expects at least 2
    name: str  # of that test


SAMPLES = {
    "maven": Sample(
        "mvn",
        {
            "core/src/main/java/w/Sums.java": "package w;\nclass Sums {\n  static int inc(int n) { return n + 1; }\n}\n",
            "core/src/test/java/w/SumsTest.java": """package w;
import org.junit.*;
public class SumsTest {
  @Test public void adds() { Assert.assertTrue(Sums.inc(1) >= 2); }
  @Ignore @Test public void later() {}
}
""",
            "pom.xml": toolchains.pom("top", "<packaging>pom</packaging><modules><module>core</module></modules>"),
            "core/pom.xml": toolchains.pom("core"),
        },
        "core: w.SumsTest.adds",
    ),
    "cmake": Sample(
        "cmake ctest cc",
        {
            "sums.c": "int inc(int n) {\n  return n + 1;\n}\n",
            "tests/adds.c": "int inc(int);\nint main(void) { return !(inc(1) >= 2); }\n",
            "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(w C)
option(W_BUILD_TESTS "" OFF)
if(W_BUILD_TESTS)
  enable_testing()
  add_executable(adds tests/adds.c sums.c)
  add_test(NAME adds COMMAND adds)
  add_test(NAME later COMMAND adds)
  set_tests_properties(later PROPERTIES DISABLED ON)
endif()
""",
        },
        "adds",
    ),
    "ruby": Sample(
        "ruby bundle rake",
        {
            "lib/sums.rb": "def inc(n)\n  n + 1\nend\n",
            "test/sums_test.rb": """require "minitest/autorun"
require "sums"
class SumsTest < Minitest::Test
  def test_adds; assert(inc(1) >= 2); end
  def test_later; skip; end
end
""",
            "Gemfile": 'gem "minitest"\ngem "rake"\n',
            "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |task| task.pattern = "test/*_test.rb" }\n',
        },
        "test/sums_test.rb: SumsTest#test_adds",
    ),
    "php": Sample(
        "php composer phpunit",
        {
            "src/sums.php": "<?php\nfunction inc($n) {\n    return $n + 1;\n}\n",
            "tests/SumsTest.php": """<?php
class SumsTest extends PHPUnit\\Framework\\TestCase {
    function testAdds() { $this->assertTrue(inc(1) >= 2); }
    function testLater() { $this->markTestSkipped(); }
}
""",
            "composer.json": json.dumps(
                {"autoload": {"files": ["src/sums.php"]}, "repositories": {"packagist.org": False}}
            ),
            "phpunit.xml": """<phpunit bootstrap="vendor/autoload.php">
<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>""",
        },
        "SumsTest.testAdds",
    ),
}


@pytest.mark.parametrize("tool", SAMPLES)
def test_change_is_checked_and_its_test_fails_on_the_old_code(world, tool):
    sample = SAMPLES[tool]
    toolchains.add(world, *sample.programs.split())
    (code_path, code), (test_path, test), *_ = sample.files.items()
    project = start(world, sample.files)

    change = {code_path: code.replace("n + 1", "n + 2"), test_path: test.replace(">= 2", "== 3")}
    assert "passed: 1 passed, 1 skipped" in check(project, change)

    proof = world.json("prove", cwd=project.worktree, code=None)
    assert f"1 test fails on the old code: {sample.name}." in proof["proved"], proof


def test_maven_with_its_last_test_gone_does_not_pass_on_what_an_earlier_build_left(world):
    toolchains.add(world, "mvn")
    project = start(world, SAMPLES["maven"].files)
    toolchains.run(world, "mvn --batch-mode test", project.worktree)
    assert "could not run: no test was collected" in check(project, {"core/src/test/java/w/SumsTest.java": None}, 1)


def test_cmake_suite_runs_beside_a_makefiles_demo_and_never_from_an_earlier_build(world):
    files = SAMPLES["cmake"].files | {"Makefile": "test:\n\t@echo a demo\n"}
    toolchains.add(world, "cmake", "ctest", "cc")
    project = start(world, files)
    assert "passed: 1 passed" in check(project, {"README.md": "Sums\n"})
    without = files["CMakeLists.txt"].replace("if(W_BUILD_TESTS)", "if(OFF)")
    assert "could not run: no test was collected" in check(project, {"CMakeLists.txt": without}, code=1)
