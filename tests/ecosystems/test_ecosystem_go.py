"""With no settings, Go modules are tested in their own worktree."""

import pytest

from tests.rig import toolchains
from tests.rig.toolchains import check, start
from tests.rig.world import write

pytestmark = pytest.mark.toolchain

ADD = "package sums\n\nfunc Add(a, b int) int { return a + b }\n"
BROKEN = ADD.replace("a + b", "a - b")
MODULE = {
    "go.mod": "module example.com/sums\n\ngo 1.18\n",
    "add.go": ADD,
    "add_test.go": """package sums

import "testing"

func TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fatal("the sum is wrong") } }
func TestLater(t *testing.T) { t.Skip() }
""",
}


@pytest.fixture(autouse=True)
def go(world, tmp_path_factory):
    toolchains.add(world, "go")
    world.env["GOCACHE"] = str(tmp_path_factory.getbasetemp() / "go-cache")  # newer Go compiles its library once


def importing(path):
    return {"more.go": f'package sums\n\nimport _ "{path}"\n'}


def test_module_below_the_users_own_go_work_is_judged_test_by_test(world):
    write(world.repo, {"go.work": "go 1.18\n\nuse .\n"})
    project = start(world, MODULE | {".gitignore": "go.work\n"})
    assert "passed: 1 passed, 1 skipped" in check(project, {"add.go": f"// Sums\n{ADD}"})
    refusal = check(project, {"add.go": BROKEN}, code=1)
    assert "example.com/sums.TestAdd" in refusal and "the sum is wrong" in refusal and '"Action"' not in refusal


def test_broken_build_fails_but_a_missing_module_cannot_run(world):
    world.env["GOFLAGS"] = "-mod=mod"
    project = start(world, MODULE)
    for change in ({"more.go": "package sums\n\nvar n int = missing\n"}, importing("example.com/sums/gone")):
        assert "could not run" not in check(project, change, code=1)
    assert "could not run: no module in go.mod provides example.com/x" in check(project, importing("example.com/x"), 1)


def test_workspace_module_is_tested_when_one_that_it_uses_changes(world):
    files = {
        "go.work": "go 1.18\n\nuse (\n\t./sums\n\t./shop\n)\n",
        "sums/go.mod": MODULE["go.mod"],
        "sums/add.go": ADD,
        "shop/go.mod": "module example.com/shop\n\ngo 1.18\n",
        "shop/shop_test.go": MODULE["add_test.go"].replace('"testing"', '("testing"; . "example.com/sums")'),
    }
    assert "example.com/shop.TestAdd" in check(start(world, files), {"sums/add.go": BROKEN}, code=1)


def test_makefile_gets_counts_and_a_recipe_that_reads_gos_output_still_can(world):
    project = start(world, MODULE | {"Makefile": "test:\n\tgo test ./... | grep ^ok\n\tgo test ./...\n"})
    assert "passed: 1 passed, 1 skipped" in check(project, {"add.go": f"// Sums\n{ADD}"})
