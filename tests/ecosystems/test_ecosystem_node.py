"""With no settings, each of Node's managers prepares a worktree and each runner's results are read."""

import json

import pytest

from tests.rig import toolchains
from tests.rig.toolchains import check, linked, start
from tests.rig.world import write

pytestmark = pytest.mark.toolchain

ADD = "module.exports = (a, b) => a + b;\n"
BROKEN = "module.exports = (a, b) => a - b;\n"
NUMBER = {"is-number": "7.0.0"}
NODE_TEST = 'const { describe, it } = require("node:test");\n'
LOCKS = {"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}


def manifest(test=None, **fields):
    return json.dumps({"name": "sums", "version": "1.0.0", "scripts": {"test": test} if test else {}} | fields)


def suite(head="", module="../add.js"):
    return f"""{head}describe("sums", () => {{
  it("adds", () => require("assert").equal(require("{module}")(1, 2), 3));
  it("holds", () => {{}});
  it.skip("waits", () => {{}});
}});
"""


def workspace(**root):
    return {
        "package.json": manifest(name="root", private=True, **root),
        "packages/sums/package.json": manifest(main="add.js"),
        "packages/sums/add.js": ADD,
        "packages/shop/package.json": manifest("node --test", name="shop", dependencies={"sums": "1.0.0"}),
        "packages/shop/test/shop.test.js": suite(NODE_TEST, "sums"),
    }


def assert_judges(project, source, failing):
    assert "passed: 2 passed, 1 skipped" in check(project, {source: f"// Sums\n{ADD}"})
    refusal = check(project, {source: BROKEN}, code=1)
    assert "1 passed, 1 failed, 1 skipped" in refusal and failing in refusal


@pytest.mark.parametrize(
    ("runner", "script"), [("jest", "jest --watchAll"), ("vitest", "vitest --globals --watch"), ("mocha", "mocha -w")]
)
def test_runner_told_to_watch_runs_once_and_names_the_failing_test(world, runner, script):
    toolchains.add(world)
    files = {"package.json": manifest(script, devDependencies=linked(runner)), "test/add.test.js": suite()}
    project = start(world, files | {"add.js": ADD})
    assert_judges(project, "add.js", "test/add.test.js: sums adds")
    assert not LOCKS & {*project.git("ls-files").split()}


@pytest.mark.parametrize(("tool", "fields"), [("yarn", {}), ("yarn-berry", {"packageManager": "yarn@4.19.0"})])
def test_yarn_installs_from_its_lock_file_and_tests_a_workspace(world, tool, fields):
    toolchains.add(world, tool)
    files = workspace(workspaces=["packages/*"], dependencies=NUMBER, **fields)
    write(world.repo, files | {".gitignore": "node_modules\n.yarn\n.pnp.*\n"})
    toolchains.run(world, "yarn install")
    project = start(world, {".gitignore": "node_modules\n.yarn\n.pnp.*\n"})
    assert_judges(project, "packages/sums/add.js", "packages/shop/test/shop.test.js: sums adds")


def test_pnpm_workspace_is_built_before_its_tests(world):
    toolchains.add(world, "pnpm")
    files = workspace(packageManager="pnpm@10.34.10") | {
        "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n",
        "packages/sums/package.json": manifest(main="dist/add.js", scripts={"build": "mkdir -p dist; cp add.js dist"}),
        "packages/shop/package.json": manifest("node --test", name="shop", dependencies={"sums": "workspace:*"}),
    }
    project = start(world, files)
    assert_judges(project, "packages/sums/add.js", "packages/shop/test/shop.test.js: sums adds")
    assert not LOCKS & {*project.git("ls-files").split()}


@pytest.mark.parametrize(("script", "command"), [(None, "bun test"), ("bun test --watch", "bun run test")])
def test_bun_repository_is_tested_with_bun(world, script, command):
    toolchains.add(world, "bun")
    tests = suite('const { describe, it } = require("bun:test");\nrequire("is-number");\n')
    write(world.repo, {"package.json": manifest(script, dependencies=NUMBER), "test/add.test.js": tests, "add.js": ADD})
    toolchains.run(world, "bun install")
    project = start(world, {".gitignore": "node_modules\n"})
    assert_judges(project, "add.js", "test/add.test.js: sums adds")
    assert f"| `{command}` |" in project.publish({"add.js": f"// Sums\n{ADD}"}).body


def test_npm_workspace_with_no_root_script_refuses_a_broken_member(world):
    toolchains.add(world)
    write(world.repo, workspace(workspaces=["packages/*"]))
    toolchains.run(world, "npm install")
    project = start(world, {".gitignore": "node_modules\n"})
    assert_judges(project, "packages/sums/add.js", "packages/shop/test/shop.test.js: sums adds")


def test_member_found_in_the_main_checkout_above_is_no_pass(world):
    toolchains.add(world)
    write(world.repo, workspace(workspaces=["packages/*"]))
    toolchains.run(world, "npm install")
    project = start(
        world, {".gitignore": "node_modules\n", ".relay.toml": '[worktree]\ndir = ".worktrees"\nsetup = []\n'}
    )
    refusal = check(project, {"packages/sums/add.js": BROKEN}, code=1)
    assert "could not run" in refusal and f"Node finds sums in {world.repo}/packages/sums" in refusal


def test_missing_package_cannot_run_but_a_missing_file_fails(world):
    toolchains.add(world)
    files = {"package.json": manifest("node --test --test-reporter=spec"), "test/add.test.js": suite(NODE_TEST)}
    project = start(world, files | {"add.js": ADD})
    assert "could not run: the package left-pad is not" in check(project, {"add.js": 'require("left-pad")'}, code=1)
    refusal = check(project, {"add.js": 'require("./gone.js")'}, code=1)
    assert "test/add.test.js: sums adds" in refusal and "could not run" not in refusal
    assert "no test was collected" in check(project, {"test/add.test.js": None}, code=1)
