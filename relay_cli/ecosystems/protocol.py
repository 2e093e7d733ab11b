"""What Relay needs to know of a language and its tools."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

# They hold what shows, measures or stresses the product, and is no part of it.
SIDE_FOLDERS = (
    *("doc", "docs", "example", "examples", "samples", "demos", "bench", "benches", "benchmark", "benchmarks"),
    *("fuzz", "fuzzer", "fuzzers", "fuzzing", "afl-fuzz"),
)
# A manifest below one of these describes a sample, or somebody else's code.
_NOT_PACKAGES = frozenset(
    (
        *("node_modules", "vendor", "vendored", "third_party", "testdata", "fixture", "fixtures", "test", "tests"),
        *("sample", "demo", "playground", "template", "templates", "test-apps", "test-crates", "afl", "hfuzz"),
        *SIDE_FOLDERS,
    )
)


@dataclass(frozen=True)
class Files:
    """The files of one git tree. Paths are relative to the repository's root."""

    paths: Collection[str]
    read: Callable[[str], str]  # empty for a path that is not there
    remembered: dict[str, Any] = field(default_factory=dict)  # what several ecosystems work out from them

    def folders_with(self, *names: str) -> list[str]:
        """The folders that hold one of these files and could be a package, outermost first. The root is ""."""
        found = {path.rpartition("/")[0] for path in self.paths if path.rpartition("/")[2] in names}
        return sorted(folder for folder in found if not any(map(_is_not_a_package, folder.split("/"))))

    def below(self, folder: str) -> list[str]:
        """The paths in a folder at any depth, relative to that folder."""
        prefix = join(folder, "")
        return [path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)]


def _is_not_a_package(name: str) -> bool:
    return name.lower() in _NOT_PACKAGES or name.startswith((".", "_"))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(join(folder, ""))


def resolved(folder: str, path: str) -> str:
    """A path that is written relative to a folder, from the repository's root. The root itself is "."."""
    return posixpath.normpath(join(folder, path))


class FileChoice(NamedTuple):
    """The files that a pre-commit hook is for, as regular expressions."""

    wanted: tuple[str, ...]  # a path must match each
    left_out: tuple[str, ...]
    are_passed: bool = True  # as its arguments

    def takes(self, path: str) -> bool:
        try:
            is_wanted = all(re.search(pattern, path) for pattern in self.wanted)
            return is_wanted and not any(re.search(pattern, path) for pattern in self.left_out)
        except re.error:
            return False


@dataclass(frozen=True)
class Linter:
    """A check that runs no test: a linter, a formatter or a type checker."""

    run: str  # a shell command, to run in its package's folder
    mend: str = ""  # the command that mends what it finds, or some of that
    rewrites: bool = False  # it edits what it finds fault with
    files: FileChoice | None = None
    programs: str = ""  # the folder for the front of its PATH, relative to its package's
    is_chain: bool = False  # it runs several commands, and one that fails may keep the rest from running


@dataclass(frozen=True)
class Migrations:
    """How an application's database is migrated."""

    tool: Literal["Django", "Alembic", "Flask-Migrate"]
    file: str  # manage.py or alembic.ini, relative to its package's folder


@dataclass(frozen=True)
class Package:
    """A folder that is installed and tested as one. A workspace is one package, with its members inside it."""

    ecosystem: str
    folder: str
    manager: str  # the program that installs it, such as uv or pnpm
    checks: tuple[str, ...]  # shell commands, to run in `folder`
    prepare: tuple[str, ...] = ()  # shell commands that make a checkout ready, to run in `folder`
    manifests: tuple[str, ...] = ()  # with the lock files: when one changes, the package is prepared again
    names: tuple[str, ...] = ()  # what another package's manifest calls it
    installs_into: str | None = None  # the folder that `prepare` fills, relative to `folder`
    outputs: tuple[str, ...] = ()  # what its checks write, relative to `folder`, which must not count as a change
    untested: tuple[str, ...] = ()  # folders inside it, from the repository's root, that none of its checks reach
    rivals_make: bool = False  # a Makefile beside it is another build, unless it names this one's tools
    linters: tuple[Linter, ...] = ()
    prepare_linters: tuple[str, ...] = ()  # run after `prepare`. The package is ready even if they fail
    migrations: Migrations | None = None
    follows_ci: bool = False  # its checks are those that CI runs, so a Makefile's do not take their place


@dataclass(frozen=True)
class Activation:
    """How a process comes to use a checkout's own environment."""

    programs: Sequence[Path] = ()  # folders for the front of the PATH
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ecosystem:
    """Each function is given a package and its checkout. The defaults suit a tool that finds its own dependencies."""

    name: str
    suffixes: tuple[str, ...]  # of its source files
    tools: tuple[str, ...]  # the programs by which a Makefile's recipe would test it
    packages: Callable[[Files], list[Package]]  # reads nothing but these files, and never fails on a malformed one
    # Whether the user's own environment, such as conda's or Nix's, is the one to use, with nothing prepared
    is_provided: Callable[[Package, Path, Mapping[str, str]], bool] = lambda package, checkout, env: False
    # What the `prepare` commands need in their environment
    prepare_variables: Callable[[Package, Path], Mapping[str, str]] = lambda package, checkout: {}
    # What the agent's shell and the checks need, given what is installed in the checkout now
    activate: Callable[[Package, Path], Activation] = lambda package, checkout: Activation()
