"""Recognise a repository's checks from its files. No I/O of its own."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PYTEST_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_DEFINING = frozenset(
    (
        *_MAKEFILES,
        *_PYTEST_FILES,
        *(".relay.toml", "package.json", "pytest.ini", "conftest.py", "noxfile.py", "justfile", "Cargo.toml", "go.mod"),
        *("ruff.toml", ".ruff.toml", "mypy.ini", "tsconfig.json", ".pre-commit-config.yaml"),
    )
)


def checks(paths: Collection[str], read: Callable[[str], str]) -> list[str]:
    """A Makefile's targets are the project's own word on how to test it, so they win over the rest."""
    makefile = next((read(name) for name in _MAKEFILES if name in paths), "")
    rules = re.findall(r"^([^\s#:=][^:=\n]*):(?!:?=)", makefile, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    found = [f"make {target}" for target in ("lint", "check", "test") if target in targets]
    if targets & {"check", "test"}:
        return found
    if "package.json" in paths:
        tool = "pnpm" if "pnpm-lock.yaml" in paths else "yarn" if "yarn.lock" in paths else "npm"
        scripts = _scripts(read("package.json"))
        found += [f"{tool} run {name}" for name in ("lint", "typecheck") if name in scripts]
        if "test" in scripts and "no test specified" not in str(scripts["test"]):  # what `npm init` writes
            found.append(f"{tool} test")
    has_tests = any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in paths)
    if has_tests or "pytest.ini" in paths or any("pytest" in read(name) for name in _PYTEST_FILES if name in paths):
        found.append(("uv run " if "uv.lock" in paths else "poetry run " if "poetry.lock" in paths else "") + "pytest")
    if "Cargo.toml" in paths:
        found.append("cargo test")
    if "go.mod" in paths:
        found.append("go test ./...")
    return found


def defining(changed: Iterable[str], commands: Iterable[str]) -> list[str]:
    """The changed files that decide what a check does."""
    named = {word.removeprefix("./") for command in commands for word in re.split(r"""[\s;&|()'"=]+""", command)}
    return [
        path
        for path in changed
        if path in named or PurePosixPath(path).name in _DEFINING or path.startswith(".github/workflows/")
    ]


def _scripts(package: str) -> dict[str, object]:
    try:
        return dict(json.loads(package)["scripts"])
    except (ValueError, KeyError, TypeError):
        return {}
