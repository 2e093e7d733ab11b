"""PHP: Composer, with PHPUnit or Pest."""

import json
import posixpath
from pathlib import Path
from typing import Any

from relay_cli.ecosystems import unactivated
from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Activation, Files, Package, join

name = "php"
suffixes: tuple[str, ...] = (".php",)
tools: tuple[str, ...] = ("php", "composer", "phpunit", "pest")
is_provided, prepare_variables = unactivated.is_provided, unactivated.prepare_variables

SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")  # in the order in which PHPUnit looks


def packages(files: Files) -> list[Package]:
    found = (_package(files, folder) for folder in files.folders_with("composer.json", *SETTINGS))
    return [package for package in found if package.checks]


def _package(files: Files, folder: str) -> Package:
    below, manifest = files.below(folder), files.read(join(folder, "composer.json"))
    runner = "pest" if "pestphp/pest" in _section(manifest, "require-dev") else "phpunit"
    if any(name in below for name in SETTINGS):
        checks = [runner]
    else:
        places = {path.partition("/")[0] for path in below if path.endswith("Test.php")}
        checks = [f"{runner} {place}" for place in ("tests", "test", "Tests") if place in places]
    own_name = _section(manifest).get("name")
    return Package(
        ecosystem=name,
        folder=folder,
        manager="composer",
        checks=tuple(checks),
        prepare=("composer install --no-interaction --no-progress",) if manifest else (),
        manifests=tuple(join(folder, name) for name in ("composer.json", "composer.lock") if name in below),
        names=(own_name,) if isinstance(own_name, str) else (),
        installs_into="vendor" if manifest and _vendor(manifest) == "vendor" else None,
        outputs=("composer.lock", ".phpunit.result.cache", ".phpunit.cache"),
    )


def _section(manifest: str, key: str = "") -> dict[str, Any]:
    try:
        found = json.loads(manifest)[key] if key else json.loads(manifest)
    except (ValueError, LookupError, TypeError):
        return {}
    return found if isinstance(found, dict) else {}


def _vendor(manifest: str) -> str:
    return posixpath.normpath(str(_section(manifest, "config").get("vendor-dir", "vendor")))


def activate(package: Package, checkout: Path) -> Activation:
    manifest = text_of(checkout / package.folder / "composer.json")
    programs = checkout / package.folder / str(_section(manifest, "config").get("bin-dir", f"{_vendor(manifest)}/bin"))
    return Activation([programs] if programs.is_dir() else [])
