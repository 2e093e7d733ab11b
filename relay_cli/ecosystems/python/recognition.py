"""Recognise Python packages, and work out how to install and test each."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from typing import Any

from relay_cli.ecosystems import entry_points
from relay_cli.ecosystems.protocol import Files, Package, join

VENV = ".venv"
TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_NOT_OURS = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|fixtures?|examples?|templates?|\.[^/]+)/")
_FOR_TESTS, _FOR_DEVELOPMENT = ("test", "tests", "testing"), ("dev", "develop", "development")
_REQUIREMENTS = re.compile(
    r"(?:requirements(?:[-_./](?P<after>\w+))?|(?P<before>\w+)[-_/]requirements)\.txt", re.IGNORECASE
)


@dataclass(frozen=True)
class _Folder:
    files: Files
    path: str

    def has(self, name: str) -> bool:
        return join(self.path, name) in self.files.paths

    def read(self, name: str) -> str:
        return self.files.read(join(self.path, name))

    @cached_property
    def names(self) -> list[str]:
        return self.files.below(self.path)

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.read("pyproject.toml"))
        except tomllib.TOMLDecodeError:
            return {}

    def table(self, *keys: str) -> dict[str, Any]:
        found: Any = self.pyproject
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    @cached_property
    def requirement_files(self) -> dict[str, str]:
        """Each file, with the purpose that its name gives: "dev" for requirements-dev.txt, and "" for none."""
        matches = filter(None, map(_REQUIREMENTS.fullmatch, self.names))
        return {match[0]: (match["after"] or match["before"] or "").lower() for match in matches}

    @property
    def is_installable(self) -> bool:
        if self.table("tool", "poetry").get("package-mode") is False:
            return False
        has_src = any(name.startswith("src/") for name in self.names)
        return self.has("setup.py") or "build-system" in self.pyproject or ("project" in self.pyproject and has_src)

    def wanted(self, offered: Collection[str]) -> list[str]:
        """Which of these extras or groups to install. Those for development can be heavy, so only if need be."""
        for_tests = [name for name in _FOR_TESTS if name in offered]
        lints = any({"lint", "check"} & {*entry.targets} for entry in entry_points.find(self.files, self.path))
        more = (*_FOR_DEVELOPMENT, "lint") if lints else () if for_tests else _FOR_DEVELOPMENT
        return for_tests + [name for name in more if name in offered]


def packages(files: Files) -> list[Package]:
    tests = [path for path in files.paths if TEST_FILE.search(path) and not _NOT_OURS.search(path)]
    paths = dict.fromkeys(["", *files.folders_with(*_MANIFESTS, "requirements.txt")])
    folders = {path: _Folder(files, path) for path in paths}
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


def _workspace_members(root: _Folder, folders: Iterable[str]) -> list[str]:
    workspace = root.table("tool", "uv", "workspace")

    def is_in(key: str, folder: str) -> bool:
        return any(fnmatch(folder, join(root.path, glob.rstrip("/"))) for glob in _texts(workspace.get(key)))

    return [folder for folder in folders if folder != root.path and is_in("members", folder) > is_in("exclude", folder)]


def _package(folder: _Folder, tests: list[str], members: list[str], tested_members: list[str]) -> Package | None:
    runner = _runner(folder, tests)
    is_declared = folder.is_installable or bool(folder.table("project") or folder.table("tool", "poetry"))
    if not (runner or is_declared or members or "" in folder.requirement_files.values()):
        return None
    needs_pytest = runner == "pytest" or bool(tested_members)
    if folder.has("uv.lock") or members:
        manager, prefix, prepare = "uv", "uv run ", _with_uv(folder, needs_pytest, bool(members))
    elif folder.has("poetry.lock") or "dependencies" in folder.table("tool", "poetry"):
        manager, prefix, prepare = "poetry", "poetry run ", _with_poetry(folder, needs_pytest)
    else:
        manager, prefix, prepare = "pip", "", _with_pip(folder, needs_pytest)
    checks = [prefix + runner] if runner else []
    checks += [f"cd {shlex.quote(member)} && {prefix}pytest" for member in tested_members]
    manifests = [join(folder.path, name) for name in (*_MANIFESTS, "uv.lock", "poetry.lock", *folder.requirement_files)]
    manifests += [join(member, "pyproject.toml") for member in members]
    title = folder.table("project").get("name") or folder.table("tool", "poetry").get("name")
    return Package(
        ecosystem="python",
        folder=folder.path,
        manager=manager,
        checks=tuple(checks),
        prepare=tuple(prepare),
        manifests=tuple(path for path in manifests if path in folder.files.paths),
        names=(str(title or folder.path.rpartition("/")[2]),) if folder.is_installable else (),
        installs_into=VENV if prepare else None,
        outputs=(".coverage", "htmlcov", "coverage.xml", ".hypothesis", ".benchmarks"),
    )


def _runner(folder: _Folder, tests: list[str]) -> str | None:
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


def _is_discovered(folder: _Folder, start: str, test: str) -> bool:
    """Whether unittest finds a file from `start`: it takes test*.py, and enters only folders that are packages."""
    if not test.startswith(join(start, "")):
        return False
    *parents, name = test.removeprefix(join(start, "")).split("/")
    above = (join(start, "/".join(parents[: depth + 1])) for depth in range(len(parents)))
    return name.startswith("test") and all(folder.has(f"{parent}/__init__.py") for parent in above)


def _with_uv(folder: _Folder, needs_pytest: bool, is_workspace: bool) -> list[str]:
    words = ["uv", "sync", *["--frozen"] * folder.has("uv.lock"), *["--all-packages"] * is_workspace]
    words += [f"--extra={name}" for name in folder.wanted(folder.table("project", "optional-dependencies"))]
    words += [f"--group={name}" for name in folder.wanted(folder.table("dependency-groups")) if name != "dev"]
    lacks_pytest = needs_pytest and 'name = "pytest"' not in folder.read("uv.lock")
    return [shlex.join(words), *["uv pip install pytest"] * lacks_pytest]


def _with_poetry(folder: _Folder, needs_pytest: bool) -> list[str]:
    groups = folder.table("tool", "poetry", "group")
    optional = [name for name in groups if folder.table("tool", "poetry", "group", name).get("optional")]
    extras = folder.table("project", "optional-dependencies") | folder.table("tool", "poetry", "extras")
    words = ["poetry", "install", "--no-interaction", *(f"--with={name}" for name in folder.wanted(optional))]
    words += [f"--extras={name}" for name in folder.wanted(extras)]
    lacks_pytest = needs_pytest and "pytest" not in folder.read("poetry.lock") + folder.read("pyproject.toml")
    return [shlex.join(words), *["poetry run python -m pip install pytest"] * lacks_pytest]


def _with_pip(folder: _Folder, needs_pytest: bool) -> list[str]:
    purposes = ["", "base", *folder.wanted([*folder.requirement_files.values()])]
    requirement_files = [name for name, purpose in sorted(folder.requirement_files.items()) if purpose in purposes]
    offered = folder.table("project", "optional-dependencies")
    older = re.findall(r"""(?:^\s*|["'])(\w+)["']?\s*[:=]""", folder.read("setup.py") + folder.read("setup.cfg"), re.M)
    extras = folder.wanted([*offered, *older])
    if folder.is_installable:
        wanted = ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        wanted = _texts(folder.table("project").get("dependencies"))
        wanted += [requirement for extra in extras for requirement in _texts(offered.get(extra))]
    groups = folder.table("dependency-groups")
    grouped = [requirement for name in folder.wanted(groups) for requirement in _group(groups, name)]
    if not (wanted or grouped or requirement_files or folder.table("project")):
        return []
    wanted += grouped or _of_test_environments(folder)
    wanted += ["pytest"] * (needs_pytest and "pytest" not in wanted)
    # A file with hashes must be installed alone, and the package comes last so that no published copy replaces it.
    installs = [*(["-r", name] for name in requirement_files), *filter(None, [wanted])]
    pip = f"{VENV}/bin/python -m pip install --quiet"
    return [f"python3 -m venv {VENV}", *(f"{pip} {shlex.join(words)}" for words in installs)]


def _group(groups: dict[str, Any], name: str) -> list[str]:
    """A dependency group's requirements. The pip that comes with most Pythons has no --group."""
    entries = groups.get(name)
    others = {key: value for key, value in groups.items() if key != name}  # so that a cycle ends
    included = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
    return _texts(entries) + [each for entry in included for each in _group(others, str(entry.get("include-group")))]


def _of_test_environments(folder: _Folder) -> list[str]:
    """What Hatch or tox would install to run the tests, less anything that depends on the environment's name."""
    found = []
    for name in ("default", "hatch-test", *_FOR_TESTS):
        environment = folder.table("tool", "hatch", "envs", name)
        found += _texts(environment.get("dependencies")) + _texts(environment.get("extra-dependencies"))
    tox = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        tox.read_string(folder.read("tox.ini"))
    except configparser.Error:
        return found
    found += tox.get("testenv", "deps", fallback="").splitlines()
    return [line for line in dict.fromkeys(found) if re.fullmatch(r"\w[^:{]*", line)]


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
