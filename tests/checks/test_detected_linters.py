"""Linters that Relay finds: installed for the worktree, never editing it, and holding a change only to what it adds."""

import json

import pytest

from relay_cli.checks import complaints, planning
from tests.rig import toolchains
from tests.rig.registry import TOOLS
from tests.rig.toolchains import check, run
from tests.rig.world import write

PINS = dict(line.split("==") for line in (TOOLS / "wheels.txt").read_text().split())
HOOKS = f"""\
repos:
- repo: https://github.com/astral-sh/ruff-pre-commit
  rev: v{PINS["ruff"]}
  hooks: [{{id: ruff, args: [--fix, --select=F]}}]
- repo: https://github.com/pre-commit/pre-commit-hooks
  rev: v{PINS["pre-commit-hooks"]}
  hooks: [{{id: trailing-whitespace}}]
"""
CI = "on: pull_request\njobs:\n  a:\n    steps:\n    - run: pylint shop.py\n    - run: twine upload dist/*\n"
UNTIDY = "import os\n\n\ndef price(): \n    return 1\n"
SHOP = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "shop.py": UNTIDY,
    "test_shop.py": "from shop import price\n\n\ndef test_price():\n    assert price() == 1\n",
    ".pre-commit-config.yaml": HOOKS,
    ".github/workflows/ci.yml": CI,
}


@pytest.mark.toolchain
def test_change_is_held_to_the_complaints_that_it_adds_and_told_how_to_mend_them(world):
    toolchains.add(world, "uv")
    write(world.repo, SHOP)
    run(world, "uv lock")
    project = toolchains.start(world, SHOP | {".relay.toml": 'proof.mode = "off"\n'})
    moved = {"shop.py": None, "prices.py": f'"""Prices."""\n{UNTIDY}'}
    said = check(project, moved | {"test_shop.py": SHOP["test_shop.py"].replace("shop", "prices")})
    assert said.count("fails on the base too, and the change adds no complaint") == 2
    assert "pylint shop.py: not checked: pylint was not found" in said

    said = check(project, {"tax.py": "import sys\nRATE = 2 \n"}, code=1)
    assert "adds 1 complaint to the base's. Failing: F401 [*] `sys`" in said and "would rewrite tax.py" in said
    for line in said.splitlines():
        if line.startswith("To mend what the tool can: "):
            run(world, f"{line.partition(': ')[2]} || true", cwd=project.worktree)
    assert (project.worktree / "tax.py").read_text() == "RATE = 2\n"

    body = project.publish().body
    assert "not checked: pylint was not found" in body and "`twine upload`" in body


@pytest.mark.toolchain
def test_test_script_that_formats_runs_in_a_copy_and_fails_if_it_would_rewrite(world):
    toolchains.add(world)
    manifest = {"scripts": {"test": "PATH=bin:$PATH prettier --write a.js && node --test"}}
    write(world.repo, {"bin/prettier": "#!/bin/sh\nsed -i 's/;;/;/' \"$2\"\n"})
    (world.repo / "bin/prettier").chmod(0o755)
    files = {"package.json": json.dumps(manifest), "a.js": "1;\n", "a.test.js": "require('node:test')('a', () => {})\n"}
    project = toolchains.start(world, files)
    assert "npm test: rewrites a.js" in check(project, {"a.js": "2;;\n"}, code=1)
    assert "npm test: passed: 1 passed" in check(project, {"a.js": "2;\n"})


def with_lint_script(script):
    scripts = {"test": "node --test"} | ({"lint": script} if script else {})
    return {"package.json": json.dumps({"scripts": scripts}), "a.test.js": "require('node:test')('a', () => {})\n"}


@pytest.mark.toolchain
def test_linter_that_the_change_takes_away_holds_it_up_until_it_is_replaced(world):
    toolchains.add(world)
    write(world.repo, {"lint": "#!/bin/sh\necho a.test.js:1: old; exit 1\n"})
    (world.repo / "lint").chmod(0o755)
    project = toolchains.start(world, with_lint_script("./lint"))
    assert "could not run: ./lint was not found" in check(project, {"lint": None}, code=1)
    assert "no script or target named lint" in check(project, with_lint_script(None), code=1)
    project.relay("check", "--remove", "npm run lint", "--add", "node --check a.test.js")
    assert "npm run lint" not in project.relay("check").stdout


@pytest.mark.toolchain
def test_unknown_lint_script_never_edits_the_worktree(world):
    toolchains.add(world)
    project = toolchains.start(world, with_lint_script("perl -pi -e 's/;;/;/' a.js") | {"a.js": "1;\n"})
    assert "would rewrite a.js" in check(project, {"a.js": "2;;\n"}, code=1)


@pytest.mark.toolchain
def test_linters_after_one_that_fails_on_the_base_are_not_said_to_pass(world):
    toolchains.add(world)
    scripts = {"first": "echo a.test.js:1: old; exit 1\n", "second": "exit 1\n"}
    project = toolchains.start(world, with_lint_script("sh first && sh second") | scripts)
    assert "npm run lint: not checked past its first command that fails" in check(project, {"a.js": "1;\n"})


@pytest.mark.toolchain
def test_init_lists_what_ci_does_besides(world):
    toolchains.add(world)
    files = {"test_it.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...\n"}
    world.land(
        {".relay.toml": None, "test_client.py": None, ".github/workflows/ci.yml": CI.replace("pylint", "echo"), **files}
    )
    assert "Relay does not:\n  .github/workflows/ci.yml: twine upload" in world.relay("init", "--yes").stdout


def test_linters_settings_are_among_the_files_that_decide_what_a_check_does():
    settings = [".flake8", "web/eslint.config.mjs", ".prettierignore", ".golangci.yml"]
    assert planning.defining([*settings, "src/eslint.js"], ()) == settings


ESLINT = "\n> lint\n> eslint a.js\n\n/top/a.js\n  {}:1  error  'x' is not defined  no-undef\n{}\n✖ {} problems"


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("a.js:1:1: E501 too long (91 > 88)\nFound 2 errors", "./a.js:7:1: E501 too long (95 > 88)\nFound 1 error", 0),
        ("a.js:1:1: E501 too long\nFound 2 errors", "a.js:7:1: E501 too long\nFound 1 error", 0),
        ("a.js:1:1: E501 too long", "a.js:1:1: E501 too long\na.js:2:1: E501 too long", 1),
        ("a.js:1:1: E501 too long", "b.js:1:1: E501 too long", 1),
        (ESLINT.format(1, "", 1), ESLINT.format(9, "", 1), 0),
        (ESLINT.format(1, "", 1), ESLINT.format(1, "  2:1  error  Unexpected var  no-var\n", 2), 1),
        ("error: unused\n --> a.js:1:1\n1 | old b.js\n", "error: unused\n --> a.js:2:1\n2 | new a.js\n", 0),
        ("error: unused\n --> a.js:1:1\n", "error: moved\n --> a.js:1:1\n", 1),
    ],
)
def test_complaint_is_the_same_wherever_it_moves_in_its_file(old, new, added):
    before, after = (complaints.read(output, {"a.js", "b.js"}, "/top", "") for output in (old, new))
    assert before and len(complaints.added(before, after, {})) == added


@pytest.mark.toolchain
def test_node_that_lacks_an_option_is_named_for_tests_and_linters_alike(world):
    toolchains.add(world)
    scripts = {"test": "node --from-the-future --test", "lint": "node --from-the-future lint.js"}
    project = toolchains.start(world, with_lint_script(None) | {"package.json": json.dumps({"scripts": scripts})})
    said = check(project, {"a.js": "1;\n"}, code=1)
    assert "npm test: could not run: this version of Node does not have --from-the-future" in said
    assert "npm run lint: not checked: this version of Node does not have" in said
