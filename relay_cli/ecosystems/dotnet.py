""".NET: a solution, or test projects that are in none."""

import posixpath
import re
import shlex

from relay_cli.ecosystems.folders import outermost
from relay_cli.ecosystems.protocol import Ecosystem, Files, Package, join

_PROJECTS = (".csproj", ".fsproj", ".vbproj")
_SOLUTIONS = (".sln", ".slnx")
_TEST_PROJECT = re.compile(r'(?i)"(Microsoft\.NET\.Test\.Sdk|xunit|NUnit|MSTest|TUnit)\b|<IsTestProject>\s*true')


def packages(files: Files) -> list[Package]:
    projects = sorted(path for path in files.paths if path.endswith(_PROJECTS))
    tests = [path for path in projects if _TEST_PROJECT.search(files.read(path)) or re.search(r"Tests?\.\w+$", path)]
    solutions = sorted(path for path in files.paths if path.endswith(_SOLUTIONS))
    found = []
    for folder in outermost(files.folders_with(*map(posixpath.basename, solutions))):
        held = {path: _projects_of(files, path) for path in solutions if posixpath.dirname(path) == folder}
        fullest = max(held, key=lambda path: len(held[path].intersection(tests)))
        if held[fullest].intersection(tests):
            found.append(_package(files, folder, [fullest], sorted(held[fullest].intersection(projects))))
    return found or ([_package(files, "", tests, projects)] if tests else [])


def _projects_of(files: Files, solution: str) -> set[str]:
    named = re.findall(r'"([^"\n]+proj)"', files.read(solution).replace("\\", "/"))
    return {posixpath.normpath(posixpath.join(posixpath.dirname(solution), path)) for path in named}


def _package(files: Files, folder: str, targets: list[str], projects: list[str]) -> Package:
    def from_folder(path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{folder}")

    settings = (join(folder, name) for name in ("global.json", "Directory.Build.props", "Directory.Packages.props"))
    made = (join(posixpath.dirname(path), name) for path in projects for name in ("bin", "obj", "TestResults"))
    commands = []
    for target in targets:
        kind = "--solution " if target.endswith(_SOLUTIONS) else "--project "
        option = kind if uses_testing_platform(files.read(join(folder, "global.json"))) else ""
        commands.append(f"dotnet test {option}{shlex.quote(from_folder(target))}")
    return Package(
        ecosystem="dotnet",
        folder=folder,
        manager="dotnet",
        checks=tuple(commands),
        prepare=tuple(f"dotnet restore {shlex.quote(from_folder(target))}" for target in targets),
        manifests=tuple(dict.fromkeys(path for path in (*targets, *projects, *settings) if path in files.paths)),
        outputs=tuple(map(from_folder, made)),
    )


def uses_testing_platform(global_json: str) -> bool:
    """Whether `dotnet test` takes the options of Microsoft.Testing.Platform, and not those of VSTest."""
    return '"Microsoft.Testing.Platform"' in global_json


ECOSYSTEM = Ecosystem("dotnet", (".cs",), ("dotnet",), packages)
