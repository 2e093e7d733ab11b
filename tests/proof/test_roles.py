"""What a file is to the proof, by its path."""

import pytest

from relay_cli.proof.roles import Roles

PATHS = {
    "tests": """tests/test_a.py a_test.go src/a.spec.ts test/app.js checks/a.py tests/run.sh test_x.sh a.bats t/basic.t
        a/src/test/java/w/TestA.java src/test/java/w/AIT.java spec/a_spec.rb tests/ATest.php W.Tests/ATests.cs a_unittest.cc""",
    "test": """conftest.py tests/data.json test/support/env.js jest.config.js tests/lib.sh checks/data.csv spec/a.py
        test/test_helper.rb .rspec phpunit.xml.dist W.UnitTests/Clock.cs src/androidTest/kotlin/Rule.kt tests/parse.c""",
    "source": """src/click/testing.py lib/latest.js src/latest/a.py main.go src/main/java/com/example/A.java demo/a.py
        shop/vendor/a.py src/demo/a.ts shop/docs/a.py shop/samples/a.py .hidden/a.py app.config.js app/spec/parser.py
        W.Contests/A.cs license.py bin/deploy.sh""",
    "inert": """README.md DESIGN.md LICENSE LICENSE-MIT docs/a.png uv.lock index.d.ts
        packages/a/CHANGELOG.md .github/workflows/ci.yml .editorconfig eslint.config.mjs web/pnpm-lock.yaml
        releasenotes/notes/a.yaml newsfragments/12.bugfix .clang-format .bumpversion.cfg""",
    "other": """docs/conf.py examples/a.js bench/a.rs example/a.c performance/a.py fuzz/src/a.rs
        shop/templates/a.html shop/templates/README.md shop/prompt.md shop/history.md rates.csv history.json
        db/1.sql settings.yaml .env package.json requirements.txt setup.py Makefile a_pb2.py a.min.js a.zig""",
}


@pytest.mark.parametrize(("path", "role"), [(path, role) for role, paths in PATHS.items() for path in paths.split()])
def test_role_of_a_file(path, role):
    roles = Roles(named=["checks/"], scripts={"tests/run.sh"})
    assert ("tests" if roles.holds_tests(path) else roles.of(path)) == role
    assert roles.is_test(path) == role.startswith("test")
