"""Read the files that describe a package and its build. No I/O."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_RUNNER_KEYS = ("jest", "mocha", "ava", "vitest")  # in package.json
_MANIFEST = re.compile(
    r"(package|composer|deno|jsr|[jt]sconfig[\w.-]*)\.jsonc?|(pyproject|Cargo)\.toml|setup\.(py|cfg)|MANIFEST\.in"
    r"|[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|Pipfile|go\.(mod|work)|(pnpm-workspace|pubspec)\.yaml"
    r"|Gemfile|.*\.(gemspec|csproj|gradle|gradle\.kts)|pom\.xml|gradle\.properties|CMakeLists\.txt|VERSION(\.txt)?"
    r"|(GNUm|[Mm])akefile|\.?[Jj]ustfile|Dockerfile.*|meson\.build"
)
_VERSION_LINE = re.compile(rb"""(?m)^[ \t]*(\w+\.)?version\s*[=:]?\s*['"]?v?\d[\w.+-]*['"]?,?\s*$""")
_OWN_VERSIONS = (("project",), ("package",), ("tool", "poetry"), ("workspace", "package"), ())


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(path.rpartition("/")[2]) or re.search(r"(^|/)requirements/[^/]*\.(txt|in)$", path))


def differ_only_in_version(path: str, old: bytes, new: bytes) -> bool:
    """Whether all that changed is the package's own version, and not that of a dependency."""
    name = path.rpartition("/")[2]
    if name.startswith("VERSION"):
        return True
    with suppress(ValueError, AttributeError):
        return _without_version(name, old) == _without_version(name, new)
    return False


def may_hold_test_settings(path: str) -> bool:
    return path.rpartition("/")[2] in ("package.json", "pyproject.toml", "setup.cfg")


def test_settings(path: str, data: bytes) -> object:
    name, text = path.rpartition("/")[2], data.decode("utf-8-sig", "replace")
    with suppress(ValueError, AttributeError):
        if name == "package.json":
            manifest = json.loads(text)
            scripts = {key: value for key, value in manifest.get("scripts", {}).items() if "test" in key}
            return [scripts, *(manifest.get(key) for key in _RUNNER_KEYS)]
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
    return text.partition("[tool:pytest]")[2].partition("\n[")[0]


def with_test_settings(path: str, manifest: bytes, source: bytes) -> bytes:
    """Return a manifest with another's test settings. Only a package.json can keep the rest of its own."""
    keys = ("scripts", *_RUNNER_KEYS)
    with suppress(ValueError, AttributeError):
        if path.endswith("package.json"):
            theirs: Mapping[str, Any] = json.loads(source)
            kept = {key: value for key, value in json.loads(manifest).items() if key not in keys}
            return json.dumps(kept | {key: theirs[key] for key in keys if key in theirs}, indent=2).encode() + b"\n"
    return source


def _without_version(name: str, data: bytes) -> object:
    if not name.endswith((".json", ".toml")):
        return _VERSION_LINE.sub(b"", data, count=1)
    text = data.decode("utf-8-sig")
    manifest = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    for keys in _OWN_VERSIONS:
        table = manifest
        for key in keys:
            table = table.get(key, {})
        table.pop("version", None)
    return manifest
