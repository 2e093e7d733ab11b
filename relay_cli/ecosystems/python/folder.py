"""A folder that may be a Python package, and what its manifests say."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from relay_cli.ecosystems import ci, entry_points
from relay_cli.ecosystems.ci.model import CiStep
from relay_cli.ecosystems.documents import items, parse_toml, table, texts
from relay_cli.ecosystems.protocol import Files, join

VENV = ".venv"
MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_FOR_TESTS, _FOR_DEVELOPMENT = ("test", "tests", "testing"), ("dev", "develop", "development")
_REQUIREMENTS = re.compile(
    r"(?:requirements(?:[-_./](?P<after>\w+))?|(?P<before>\w+)[-_/]requirements)\.txt", re.IGNORECASE
)


@dataclass(frozen=True)
class Folder:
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
        return parse_toml(self.read("pyproject.toml"))

    @cached_property
    def steps(self) -> list[CiStep]:
        return ci.in_package(self.files, self.path, *MANIFESTS, "requirements.txt")

    def table(self, *keys: str) -> dict[str, Any]:
        return table(self.pyproject, *keys)

    @cached_property
    def requirement_files(self) -> dict[str, str]:
        """Each file, with the purpose that its name gives: "dev" for requirements-dev.txt, and "" for none."""
        matches = filter(None, map(_REQUIREMENTS.fullmatch, self.names))
        return {match[0]: (match["after"] or match["before"] or "").lower() for match in matches}

    @property
    def groups(self) -> dict[str, Any]:
        return self.table("tool", "pdm", "dev-dependencies") | self.table("dependency-groups")

    @property
    def is_installable(self) -> bool:
        if self.table("tool", "poetry").get("package-mode") is False:
            return False
        has_src = any(name.startswith("src/") for name in self.names)
        return self.has("setup.py") or "build-system" in self.pyproject or ("project" in self.pyproject and has_src)

    def wanted(self, offered: Collection[str], are_needs_known: bool) -> list[str]:
        """Which of these extras or groups to install. Those for development can be heavy, so only if need be.

        `are_needs_known` says that CI has shown what the tests need.
        """
        for_tests = [name for name in _FOR_TESTS if name in offered]
        lints = any({"lint", "check"} & {*entry.targets} for entry in entry_points.find(self.files, self.path))
        more = (
            () if are_needs_known else (*_FOR_DEVELOPMENT, "lint") if lints else () if for_tests else _FOR_DEVELOPMENT
        )
        return for_tests + [name for name in more if name in offered]

    def group(self, name: str, seen: Collection[str] = ()) -> list[str]:
        """A dependency group's requirements. The pip that comes with most Pythons has no --group."""
        entries = [] if name in seen else items(self.groups.get(name))
        included = [str(entry.get("include-group")) for entry in entries if isinstance(entry, dict)]
        own = [each for each in texts(entries) if not each.startswith("-")]
        return own + [each for other in included for each in self.group(other, [*seen, name])]
