"""How Python packages, Makefiles and justfiles are recognised."""

import pytest

from relay_cli.checkouts import layout
from relay_cli.checks import planning
from relay_cli.ecosystems import entry_points, python
from relay_cli.ecosystems.protocol import Files
from relay_cli.runners import python_obstacles
from relay_cli.runners.protocol import CheckRun

PLAIN = "def test_it(): ...\n"
CASE = "import unittest\nclass It(unittest.TestCase): ...\n"
BUILT = '[build-system]\n[project]\nname = "it"\n'
PIP = ".venv/bin/python -m pip install --quiet "


def tree(files):
    return Files(files.keys(), lambda path: files.get(path, ""))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"main.py": ""}, []),
        ({"test_it.py": PLAIN}, ["pytest"]),
        ({"test_it.py": CASE}, ["python3 -m unittest discover"]),
        ({"tests/test_it.py": CASE}, ["python3 -m unittest discover -s tests"]),
        ({"tests/test_it.py": CASE, "tests/__init__.py": ""}, ["python3 -m unittest discover"]),
        ({"tests/test_it.py": CASE + PLAIN}, ["pytest"]),
        ({"tests/it_test.py": CASE}, ["pytest"]),
        ({"manage.py": "", "app/tests.py": CASE}, ["python3 manage.py test"]),
        ({"uv.lock": "", "test_it.py": PLAIN}, ["uv run pytest"]),
        ({"poetry.lock": "", "test_it.py": PLAIN}, ["poetry run pytest"]),
        ({"pyproject.toml": "not [toml", "test_it.py": PLAIN}, ["pytest"]),
        ({"pyproject.toml": "project = 1\ntool = []", "test_it.py": PLAIN}, ["pytest"]),
        ({"api/pyproject.toml": BUILT, "api/test_it.py": PLAIN}, ["cd api && pytest"]),
        ({"examples/a/pyproject.toml": BUILT, "examples/a/test_it.py": PLAIN}, []),
        (
            {
                "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
                "libs/a/pyproject.toml": BUILT,
                "libs/a/test_it.py": PLAIN,
            },
            ["cd libs/a && uv run pytest"],
        ),
        ({"Makefile": "test:\n\tpytest\n", "test_it.py": PLAIN}, ["make test"]),
        ({"Makefile": "lint:\n\truff check\n", "test_it.py": PLAIN}, ["make lint", "pytest"]),
    ],
)
def test_checks_of_a_tree(files, expected):
    assert [entry.run for entry in planning.detected(layout.of_files(tree(files)))] == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, []),
        ({"requirements.txt": "", "requirements-docs.txt": ""}, ["-r requirements.txt", "pytest"]),
        ({"requirements/dev.txt": "", "requirements/test.txt": ""}, ["-r requirements/test.txt", "pytest"]),
        ({"pyproject.toml": BUILT + "optional-dependencies = {tests = [], dev = []}"}, ["-e '.[tests]' pytest"]),
        ({"setup.py": "setup(extras_require={'dev': []})"}, ["-e '.[dev]' pytest"]),
        ({"pyproject.toml": '[project]\ndependencies = ["six>=1"]'}, ["'six>=1' pytest"]),
        (
            {
                "pyproject.toml": '[dependency-groups]\ntest = [{include-group = "a"}]\na = ["six", {include-group = "test"}]'
            },
            ["six pytest"],
        ),
        ({"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  six\n  py27: mock\n"}, ["-e . six pytest"]),
    ],
)
def test_what_pip_installs(files, expected):
    (package,) = python.packages(tree(files | {"test_it.py": PLAIN}))
    assert [command.removeprefix(PIP) for command in package.prepare[1:]] == expected


@pytest.mark.parametrize(
    ("env", "is_provided"),
    [
        ({}, False),
        ({"IN_NIX_SHELL": "pure"}, True),
        ({"CONDA_PREFIX": "/c", "CONDA_DEFAULT_ENV": "work"}, True),
        ({"CONDA_PREFIX": "/c", "CONDA_DEFAULT_ENV": "base"}, False),
        ({"CONDA_PREFIX": "/c", "CONDA_DEFAULT_ENV": "work", "VIRTUAL_ENV": "/v"}, False),
    ],
)
def test_whose_environment_is_used(tmp_path, env, is_provided):
    (package,) = python.packages(tree({"setup.py": ""}))
    assert python.is_provided(package, tmp_path, env) == is_provided


@pytest.mark.parametrize(
    ("name", "text", "checks", "runs_pytest"),
    [
        ("Makefile", ".PHONY: test\nbuild:\n\tpytest\n", (), False),
        ("Makefile", "test := 1\nlint = a:b\n", (), False),
        ("Makefile", "test lint: deps\n\tpytest\n", ("make lint", "make test"), True),
        ("Makefile", "RUN = pytest\ntest: unit\nunit:\n\n\t$(RUN)\n", ("make test",), True),
        ("Makefile", "test:\n\tgo test\nother:\n\tpytest\n", ("make test",), False),
        ("justfile", "@test *args:\n    pytest {{args}}\n", ("just test",), True),
        ("justfile", "test name:\n    pytest {{name}}\n", (), False),
    ],
)
def test_entry_points(name, text, checks, runs_pytest):
    found = entry_points.find(tree({name: text}), "")
    assert tuple(check for entry in found for check in entry.checks) == checks
    assert any(entry.mentions("pytest") for entry in found) == runs_pytest


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("E   ModuleNotFoundError: No module named 'yaml'", "the module yaml is not installed"),
        ("E   ModuleNotFoundError: No module named 'it._version'", "the module it._version is not installed"),
        ("E   ModuleNotFoundError: No module named 'it.mistyped'", None),
        ("E   ModuleNotFoundError: No module named 'deleted'", None),
        ("pytest: error: unrecognized arguments: --cov", "pytest does not know --cov"),
        (
            "pluggy._manager.PluginValidationError: Plugin 'flake8' for hook 'pytest_collect_file'",
            "the plugin flake8 does not work with this version of pytest",
        ),
        ("pluggy._manager.PluginValidationError: Plugin 'it.plugin' for hook 'pytest_collect_file'", None),
    ],
)
def test_only_a_fault_outside_the_repositorys_code_keeps_a_check_from_running(tmp_path, output, reason):
    (tmp_path / "it").mkdir()
    run = CheckRun("pytest", {}, tmp_path, tmp_path / "reports", ["deleted.py"], [])
    obstacle = python_obstacles.find(run, python.packages(tree({"setup.py": ""})), output, failures=0)
    assert (obstacle and obstacle.reason) == reason
