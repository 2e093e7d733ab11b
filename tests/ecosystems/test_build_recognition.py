"""Which checks a Maven, Gradle, CMake, Ruby, PHP or .NET repository gets, by its files."""

import pytest

from relay_cli.checkouts import layout
from relay_cli.checks import planning
from relay_cli.ecosystems.protocol import Files


def tree(names, **texts):
    return dict.fromkeys(names.split(), "") | texts


def cmake(options="", start=""):
    build = "cmake-build-relay"
    return f"cmake -S . -B {build}{options} && cmake --build {build} && ctest --test-dir {build}{start} --output-on-failure"


JAVA = "src/test/java/ATest.java"
CTEST = {"CMakeLists.txt": "project(w)\ninclude(CTest)\n"}
SOLUTION = {"W.sln": 'Project("{F}") = "T", "test\\T\\T.csproj", "{A}"', "test/T/T.csproj": '<A Include="xunit" />'}
ROWS = {
    "Maven's wrapper": (tree(f"pom.xml mvnw {JAVA}"), "./mvnw --batch-mode test"),
    "wrapper above": (tree(f"mvnw api/pom.xml api/{JAVA}"), "cd api && ../mvnw --batch-mode test"),
    "modules": (tree(f"a/pom.xml a/{JAVA}") | {"pom.xml": "<module>a</module>"}, "mvn --batch-mode test"),
    "a module that is commented out": (
        tree(f"a/pom.xml a/{JAVA}") | {"pom.xml": "<!-- <module>a</module> -->"},
        ["mvn --batch-mode test", "cd a && mvn --batch-mode test"],
    ),
    "Maven with no tests": (tree("pom.xml src/main/java/A.java"), []),
    "Gradle's subprojects": (tree(f"settings.gradle gradlew a/build.gradle a/{JAVA}"), "./gradlew --no-daemon test"),
    "both, Gradle wrapped": (tree(f"pom.xml build.gradle.kts gradlew {JAVA}"), "./gradlew --no-daemon test"),
    "both, neither wrapped": (tree(f"pom.xml build.gradle {JAVA}"), "mvn --batch-mode test"),
    "Kotlin Multiplatform": (tree("build.gradle.kts src/commonTest/kotlin/A.kt"), "gradle --no-daemon allTests"),
    "CMake with no tests": ({"CMakeLists.txt": "project(w)\n# enable_testing()"}, []),
    "CMake's switch for tests": (
        {
            "CMakeLists.txt": 'project(w)\noption(W_BUILD_TESTS "" OFF)\noption(W_GPU_TESTS "")\noption(NO_TESTS "")\nenable_testing()'
        },
        cmake(" -DW_BUILD_TESTS=ON"),
    ),
    "CTest enabled below": (
        {"CMakeLists.txt": "project(w)", "test/CMakeLists.txt": "enable_testing()"},
        cmake("", "/test"),
    ),
    "Makefile beside CMake": (CTEST | {"Makefile": "test:\n\t./demo\n"}, ["make test", cmake()]),
    "Makefile that runs CTest": (CTEST | {"Makefile": "test:\n\tcd build && ctest\n"}, "make test"),
    "RSpec": (tree("Gemfile .rspec spec/a_spec.rb"), "bundle exec rspec"),
    "Rails": (tree("Gemfile bin/rails test/models/a_test.rb"), "bundle exec bin/rails test"),
    "Minitest's specs": (tree("spec/a_spec.rb", Rakefile="Rake::TestTask.new(:test)"), "rake test"),
    "a Rake task of another name": (
        tree("test/test_a.rb", Rakefile="Rake::TestTask.new(:unit)"),
        """ruby -Ilib -Itest -e 'Dir["test/**/{*_test,test_*}.rb"].sort.each { |file| require "./#{file}" }'""",
    ),
    "a Gemfile for a web site": (tree("Gemfile index.md test/test_helper.rb"), []),
    "PHPUnit": (tree("phpunit.xml.dist") | {"composer.json": "[malformed"}, "phpunit"),
    "PHPUnit with no settings": (tree("composer.json tests/ATest.php"), "phpunit tests"),
    "Pest": (tree("phpunit.xml") | {"composer.json": '{"require-dev": {"pestphp/pest": "3"}}'}, "pest"),
    "the solution that has the tests": (SOLUTION | {"Samples.sln": ""}, "dotnet test W.sln"),
    "Microsoft.Testing.Platform": (
        SOLUTION | {"global.json": '{"test": {"runner": "Microsoft.Testing.Platform"}}'},
        "dotnet test --solution W.sln",
    ),
    "no solution": (tree("src/W/W.csproj tests/W.Tests/W.Tests.csproj"), "dotnet test tests/W.Tests/W.Tests.csproj"),
}


@pytest.mark.parametrize("name", ROWS)
def test_checks_of_a_repository(name):
    files, wanted = ROWS[name]
    found = planning.detected(layout.of_files(Files(files.keys(), lambda path: files.get(path, ""))))
    assert [entry.run for entry in found] == ([wanted] if isinstance(wanted, str) else wanted)
