"""Which checks a change needs, and how a run is judged."""

import pytest

from relay_cli.checkouts import layout
from relay_cli.checkouts.commands import Ran
from relay_cli.checks import planning, verdicts
from relay_cli.ecosystems.protocol import Files
from relay_cli.runners.protocol import Case, Obstacle, RunnerReport


def tree(files):
    return layout.of_files(Files(files, lambda path: files.get(path, "")))


def package(folder, needs=""):
    project = f'[project]\nname = "acme-{folder}"\ndependencies = [{needs}]\n[build-system]\n'
    return {f"{folder}/pyproject.toml": project, f"{folder}/test_it.py": "", f"{folder}/it.py": ""}


MONOREPO = package("api", '"acme_core"') | package("core") | package("tool") | {"README.md": ""}


def folders(planned):
    return [entry.folder for entry in planned if entry.applies]


@pytest.mark.parametrize(
    ("changed", "checked"),
    [
        (["tool/it.py"], ["tool"]),
        (["api/it.py"], ["api"]),
        (["core/it.py"], ["api", "core"]),
        (["README.md", "tool/it.py"], ["api", "core", "tool"]),
    ],
)
def test_change_runs_the_checks_of_each_package_that_it_can_affect(changed, checked):
    assert folders(planning.for_change(tree(MONOREPO), tree(MONOREPO), changed)) == checked


def test_new_package_brings_its_checks_and_a_deleted_one_takes_them_away():
    before, after = tree(package("old")), tree(package("new"))
    assert folders(planning.for_change(before, after, [*before.paths, *after.paths])) == ["new"]


def test_source_outside_every_tested_package_is_uncovered():
    files = MONOREPO | {"untested/pyproject.toml": "[project]\nname = 'u'", "untested/a.py": "", "api/b.rb": ""}
    changed = ["untested/a.py", "api/it.py", "api/b.rb", "README.md"]
    planned = planning.for_change(tree(files), tree(files), changed)
    assert planning.uncovered(planned, tree(files), changed) == ["untested/a.py", "api/b.rb"]


@pytest.mark.parametrize(
    ("patterns", "path", "expected"),
    [
        (["*.py"], "src/a.py", True),
        (["src"], "src/a/b.py", True),
        (["src/"], "src/a/b.py", True),
        (["./src/**"], "src/a/b.py", True),
        (["."], "a.py", True),
        (["**/*.py"], "a.py", True),
        (["#notes"], "#notes", True),
        (["/a.py"], "src/a.py", False),
        (["src/**", "!src/made/**"], "src/made/a.py", False),
        (["src\\"], "src/a.py", False),
    ],
)
def test_paths(patterns, path, expected):
    assert planning.matches(patterns, [path]) == expected


PASSED, FAILED, SKIPPED = (Case("a", status) for status in ("passed", "failed", "skipped"))


@pytest.mark.parametrize(
    ("code", "output", "reading", "status"),
    [
        (0, "", RunnerReport(), "passed"),
        (0, "sh: 1: optional: not found\n", RunnerReport([PASSED]), "passed"),
        (1, "error: user: not found\n", RunnerReport(), "failed"),
        (1, "sh: 1: tool: not found\n", RunnerReport([FAILED]), "failed"),
        (1, "SyntaxError", RunnerReport([]), "failed"),
        (None, "", RunnerReport(obstacle=Obstacle("", "")), "failed"),
        (127, "/bin/sh: 1: pytest: not found\n", RunnerReport(), "could not run"),
        (127, "bash: line 1: mocha: command not found\n", RunnerReport(), "could not run"),
        (127, "./test.sh: line 3: bats: command not found\n", RunnerReport(), "could not run"),
        (2, "make: tox: No such file or directory\n", RunnerReport(), "could not run"),
        (127, "/usr/bin/env: 'node': No such file or directory\n", RunnerReport(), "could not run"),
        (5, "", RunnerReport([]), "could not run"),
        (0, "", RunnerReport([]), "could not run"),
        (0, "", RunnerReport([SKIPPED]), "could not run"),
        (0, "", RunnerReport([PASSED], elsewhere="a was imported from /b"), "could not run"),
    ],
)
def test_verdict(code, output, reading, status):
    assert verdicts.judge(Ran(code, 1, 1, output), [reading]).status == status
