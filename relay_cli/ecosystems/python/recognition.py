"""Recognise Python packages, and work out how to install and test each."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatch

from relay_cli.ecosystems.ci import choosing
from relay_cli.ecosystems.ci.commands import tool_of
from relay_cli.ecosystems.documents import texts
from relay_cli.ecosystems.protocol import Files, Package, join
from relay_cli.ecosystems.python import installs, linting, migrations, needs
from relay_cli.ecosystems.python.folder import MANIFESTS, VENV, Folder

TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_NOT_OURS = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|fixtures?|examples?|templates?|\.[^/]+)/")
_RUNNERS = ("pytest", "unittest", "django", "django-admin", "manage.py", "runtests.py", "run_tests.py", "nose2")
_STARTERS = {"uv": "uv run ", "poetry": "poetry run ", "pip": ""}


def packages(files: Files) -> list[Package]:
    tests = [path for path in files.paths if TEST_FILE.search(path) and not _NOT_OURS.search(path)]
    paths = dict.fromkeys(["", *files.folders_with(*MANIFESTS, "requirements.txt")])
    folders = {path: Folder(files, path) for path in paths}
    own_tests: dict[str, list[str]] = {path: [] for path in folders}
    for test in sorted(tests):
        owner = max((path for path in folders if test.startswith(join(path, ""))), key=len)
        own_tests[owner].append(test.removeprefix(join(owner, "")))
    found, members = [], set[str]()
    for path, folder in folders.items():
        if path not in members:
            own_members = _workspace_members(folder, folders)
            members.update(own_members)
            tested = [member.removeprefix(join(path, "")) for member in own_members if own_tests[member]]
            found.append(_package(folder, own_tests[path], own_members, tested))
    return [package for package in found if package]


def _workspace_members(root: Folder, folders: Iterable[str]) -> list[str]:
    workspace = root.table("tool", "uv", "workspace")

    def is_in(key: str, folder: str) -> bool:
        return any(fnmatch(folder, join(root.path, glob.rstrip("/"))) for glob in texts(workspace.get(key)))

    return [folder for folder in folders if folder != root.path and is_in("members", folder) > is_in("exclude", folder)]


def _package(folder: Folder, tests: list[str], members: list[str], tested_members: list[str]) -> Package | None:
    runner = _runner(folder, tests)
    is_declared = folder.is_installable or bool(folder.table("project") or folder.table("tool", "poetry"))
    if not (runner or is_declared or members or "" in folder.requirement_files.values()):
        return None
    if folder.has("uv.lock") or members:
        manager = "uv"
    else:
        manager = "poetry" if folder.has("poetry.lock") or "dependencies" in folder.table("tool", "poetry") else "pip"
    steps = choosing.tests(folder.steps, _RUNNERS)
    followed = [step for step in steps if not step.script.withheld and not members]
    if any(choosing.is_run_by_entry_point(folder.files, step, folder.path) for step in followed):
        followed = []
    test_files = [join(folder.path, test) for test in tests]
    if tests and all(choosing.misses_all(folder.files, step, test_files) for step in followed):
        followed = []
    wanted = needs.of_jobs(folder, steps) if steps else _of_tox(folder)
    needs_pytest = "pytest" in (map(tool_of, followed) if followed else [runner]) or bool(tested_members)
    prepare = installs.commands(folder, manager, wanted, needs_pytest, bool(members))
    lint = linting.of(folder, manager, prepare, steps, bool(members))
    starter = _STARTERS[manager]
    checks = [choosing.as_test(step, folder.path, starter) for step in followed] or (
        [starter + runner] if runner else []
    )
    checks += [f"cd {shlex.quote(member)} && {starter}pytest" for member in tested_members]
    names = dict.fromkeys((*MANIFESTS, "uv.lock", "poetry.lock", *folder.requirement_files, *wanted.files))
    manifests = [*(join(folder.path, name) for name in names), *(join(member, "pyproject.toml") for member in members)]
    title = folder.table("project").get("name") or folder.table("tool", "poetry").get("name")
    return Package(
        ecosystem="python",
        folder=folder.path,
        manager=manager,
        checks=tuple(checks),
        prepare=tuple(prepare),
        manifests=tuple(path for path in manifests if path in folder.files.paths),
        names=(str(title or folder.path.rpartition("/")[2]),) if folder.is_installable else (),
        installs_into=VENV if prepare or lint.prepare else None,
        outputs=(".coverage", "htmlcov", "coverage.xml", ".hypothesis", ".benchmarks"),
        linters=tuple(lint.linters),
        prepare_linters=tuple(lint.prepare),
        migrations=migrations.of(folder),
        follows_ci=bool(followed),
    )


def _of_tox(folder: Folder) -> needs.Needs:
    """What tox's usual environment installs, where its command is none that Relay knows."""
    usual = [
        step for step in folder.steps if step.script.source.endswith("tox.ini") and step.script.job.startswith("py")
    ]
    return needs.of_jobs(folder, [step for step in usual if step.job == usual[0].job])


def _runner(folder: Folder, tests: list[str]) -> str | None:
    is_named = folder.has("pytest.ini") or any("pytest" in folder.read(name) for name in _PYTEST_SETTINGS)
    if not tests:  # its settings may name test files in another way
        has_python = any(name.endswith(".py") and "test" in name for name in folder.names)
        is_configured = folder.has("pytest.ini") or folder.table("tool", "pytest")
        return "pytest" if is_configured or (is_named and has_python) else None
    if is_named or any("pytest" in folder.read(name) for name in folder.requirement_files):
        return "pytest"
    if folder.has("manage.py"):
        return "python3 manage.py test"
    # unittest would pass over a plain function in silence, and pytest runs both kinds.
    sources = map(folder.read, tests)
    is_plain = re.compile(r"pytest|^(async )?def test|^class Test\w*(\(\))?:", re.MULTILINE).search
    if any(name.endswith("conftest.py") for name in folder.names) or any(
        is_plain(source) or "TestCase" not in source for source in sources
    ):
        return "pytest"
    for start in dict.fromkeys(["", tests[0].rpartition("/")[0].partition("/")[0]]):
        if all(_is_discovered(folder, start, test) for test in tests):
            return "python3 -m unittest discover" + (f" -s {shlex.quote(start)}" if start else "")
    return "pytest"


def _is_discovered(folder: Folder, start: str, test: str) -> bool:
    """Whether unittest finds a file from `start`: it takes test*.py, and enters only folders that are packages."""
    if not test.startswith(join(start, "")):
        return False
    *parents, name = test.removeprefix(join(start, "")).split("/")
    above = (join(start, "/".join(parents[: depth + 1])) for depth in range(len(parents)))
    return name.startswith("test") and all(folder.has(f"{parent}/__init__.py") for parent in above)
