"""Python repositories with no settings, on the real package managers and test runners."""

import json

import pytest

from tests.rig import author, toolchains
from tests.rig.agents import contract
from tests.rig.model import Say, Shell
from tests.rig.toolchains import run
from tests.rig.world import write

pytestmark = pytest.mark.toolchain

PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "widgets"
version = "1.0"
requires-python = ">=3.11"
"""
GROUPS = '[dependency-groups]\ndev = ["pytest"]\n'
CODE = "def double(number):\n    return number * 2\n"
GOOD, BAD = CODE.replace("* 2", "+ number"), CODE.replace("* 2", "* 3")
SOURCE = "src/widgets/__init__.py"
TESTS = """\
from widgets import double

def test_two():
    assert double(2) == 4

def test_zero():
    assert double(0) == 0
"""
UNITTESTS = """\
import unittest
from widgets import double

class Double(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_zero(self):
        self.assertEqual(double(0), 0)
"""
LIBRARY = {"pyproject.toml": PROJECT + GROUPS, SOURCE: CODE, "tests/test_double.py": TESTS}
FAILING = "tests.test_double.test_two"


def start(world, files, *tools):
    """Replace the sample repository with these files, locked if uv is among the tools."""
    registry = toolchains.add(world, *tools)
    write(world.repo, {".relay.toml": None, "client.py": None, "test_client.py": None, **files})
    if "uv" in tools:
        run(world, "uv lock")
    world.land({".gitignore": ".venv\n__pycache__\n"})
    return registry


def activate_main(world):
    """Install the main checkout in its own .venv, editable, and activate that as a user's shell would."""
    run(world, "uv sync --frozen")
    venv = world.repo / ".venv"
    world.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{world.env['PATH']}"}
    return venv


def installed(venv):
    (site,) = venv.glob("lib/*/site-packages")
    paths = (path for path in site.iterdir() if path.name != "__pycache__")
    return {path.name: path.read_text() if path.suffix == ".pth" else None for path in paths}


def check(project, code=0, **options):
    (result,) = json.loads(project.relay("check", "--json", code=code, **options).stdout)["checks"]
    return result


def assert_tells_good_from_bad(project, command, source=SOURCE, failing=FAILING):
    project.commit({source: BAD})
    bad = check(project, code=1)
    assert (bad["run"], bad["failing"], bad["remedy"]) == (command, [failing], None)
    project.commit({source: GOOD})
    good = check(project)
    assert (good["counts"], good["is_local"], good["attempts"]) == ({"passed": 2, "failed": 0, "skipped": 0}, True, 1)
    assert project.git("status", "--porcelain") == ""


def test_pip_installs_extras_groups_and_requirement_files_in_the_worktree_alone(world):
    needs = '[project.optional-dependencies]\ntest = ["six"]\n[dependency-groups]\ntest = ["pytest", "colorama"]\n'
    files = {"pyproject.toml": PROJECT + needs, "requirements-test.txt": "tomlkit\n"}
    start(world, LIBRARY | files | {"tests/test_double.py": f"import colorama, six, tomlkit\n{TESTS}"})
    outer = world.root / "outer"
    run(world, f"python3 -m venv --without-pip {outer}")
    world.env |= {"VIRTUAL_ENV": str(outer), "PATH": f"{outer / 'bin'}:{world.env['PATH']}"}
    assert_tells_good_from_bad(world.new("Double", "--yes"), "pytest")
    assert installed(outer) == {}


def test_poetry_installs_in_the_worktree_although_another_environment_is_active(world):
    registry = start(world, LIBRARY, "poetry")
    write(world.repo, {"pyproject.toml": PROJECT + GROUPS + toolchains.poetry_source(registry)})
    outer = world.root / "outer"
    run(world, f"poetry lock && python3 -m venv --without-pip {outer}")
    world.land({})
    world.env |= {"VIRTUAL_ENV": str(outer), "PATH": f"{outer / 'bin'}:{world.env['PATH']}"}
    assert_tells_good_from_bad(world.new("Double", "--yes"), "poetry run pytest")
    assert installed(outer) == {}


@pytest.mark.parametrize(
    ("files", "command", "failing"),
    [
        ({}, "uv run pytest", FAILING),
        (
            {"pyproject.toml": PROJECT, "tests/test_double.py": UNITTESTS},
            "uv run python3 -m unittest discover -s tests",
            "test_double.Double.test_two",
        ),
        ({"Makefile": "test:\n\tpytest -q\n"}, "make test", FAILING),
        ({"justfile": "test *args:\n    python -m pytest {{args}}\n"}, "just test", FAILING),
    ],
    ids=["pytest", "unittest", "make", "just"],
)
def test_uv_checks_the_worktree_although_the_main_checkout_is_active(world, files, command, failing):
    start(world, LIBRARY | files, "uv", "just")
    before = installed(outer := activate_main(world))
    assert_tells_good_from_bad(world.new("Double", "--yes"), command, failing=failing)
    assert installed(outer) == before


@pytest.mark.parametrize("flag", ["--yes", "--skip-setup"])
def test_configured_check_that_would_import_the_main_checkout_is_turned_to_the_worktree(world, flag):
    start(world, LIBRARY | {".relay.toml": 'checks = ["pytest"]\n'}, "uv")
    activate_main(world)
    assert_tells_good_from_bad(world.new("Double", flag), "pytest")


def test_syntax_error_in_an_unprepared_worktree_is_refused(world):
    start(world, LIBRARY | {"Makefile": "test:\n\tpytest\n"}, "uv")
    activate_main(world)
    project = world.new("Double", "--skip-setup")
    project.commit({SOURCE: "def double(:\n"})
    refusal = project.relay("check", code=1).stderr
    assert "`make test` failed" in refusal and "SyntaxError" in refusal


def test_lock_file_is_never_rewritten_and_a_new_one_is_installed(world):
    start(world, LIBRARY, "uv")
    project = world.new("Double", "--yes")
    assert list(project.worktree.glob(".venv/**/_pytest/__pycache__/main.*.pyc")), "each check would compile pytest"
    project.commit({"pyproject.toml": PROJECT + 'dependencies = ["six"]\n' + GROUPS, SOURCE: f"import six\n{CODE}"})
    assert check(project, code=1)["outcome"] == "could not run: the module six is not installed"
    assert project.git("status", "--porcelain") == ""
    run(world, "uv lock", cwd=project.worktree)
    project.commit({})
    assert check(project)["counts"]["passed"] == 2


def test_offline_worktree_gets_a_copy_of_the_main_checkouts_environment(world):
    registry = start(world, LIBRARY, "uv")
    run(world, "uv sync --frozen && uv cache clean")
    registry.go_offline()
    assert_tells_good_from_bad(world.new("Double", "--yes"), "uv run pytest")


@pytest.mark.parametrize("variables", [{"CONDA_PREFIX": "/c", "CONDA_DEFAULT_ENV": "work"}, {"IN_NIX_SHELL": "impure"}])
def test_conda_and_nix_keep_their_environment(world, variables):
    registry = start(world, {"requirements.txt": "six\n", "widgets.py": CODE, "test_double.py": UNITTESTS})
    world.env |= variables
    project = world.new("Double", "--yes")
    assert_tells_good_from_bad(project, "python3 -m unittest discover", "widgets.py", "test_double.Double.test_two")
    assert not (project.worktree / ".venv").exists() and not registry.requests


def test_check_that_misses_a_file_of_an_unfetched_submodule_could_not_run(world):
    modules = f'[submodule "data"]\npath = data\nurl = {world.root / "gone"}\n'
    start(world, {".gitmodules": modules, "test_data.py": f"open('data/one')\n{UNITTESTS}"})
    assert check(world.new(), code=1)["outcome"] == "could not run: the submodule data is empty"


@contract("agent", acp=True)
def test_agents_shell_has_the_worktrees_environment_and_a_configured_check_the_inherited_one(world, agent):
    where = "echo {0}=$(command -v python):$VIRTUAL_ENV"
    bare = {"pyproject.toml": PROJECT[PROJECT.index("[project]") :], "widgets.py": CODE}  # nothing to build or fetch
    start(world, bare | {".relay.toml": f"checks = ['{where.format('check')}']\n"}, "uv")
    outer = activate_main(world)
    write(world.home, {".bashrc": f". {outer}/bin/activate\n", ".bash_profile": ". ~/.bashrc\n"})
    project = world.new(author.TASK, "--yes", "--agent", agent, "--workflow", "quick")
    seen = []

    def script(first):
        if not seen:
            seen.append((yield Shell(f"{where.format('shell')}; relay check; relay ask 'May I stop?'")).last)
        yield Say("Done.")

    world.model.play(script)
    output, _ = world.spawn("resume", project.slug, "--headless").communicate()
    assert seen, output
    own = project.worktree / ".venv"
    assert f"shell={own}/bin/python:{own}\n" in seen[0]
    assert f"check={outer}/bin/python:{outer}\n" in seen[0]
