"""PHP: Composer, with PHPUnit or Pest."""

import posixpath
from pathlib import Path

from relay_cli.ecosystems.documents import parse_json, table
from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Activation, Ecosystem, Files, Package, join

SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")  # in the order in which PHPUnit looks


def packages(files: Files) -> list[Package]:
    found = (_package(files, folder) for folder in files.folders_with("composer.json", *SETTINGS))
    return [package for package in found if package.checks]


def _package(files: Files, folder: str) -> Package:
    below, manifest = files.below(folder), files.read(join(folder, "composer.json"))
    fields = parse_json(manifest)
    runner = "pest" if "pestphp/pest" in table(fields, "require-dev") else "phpunit"
    if any(name in below for name in SETTINGS):
        checks = [runner]
    else:
        places = {path.partition("/")[0] for path in below if path.endswith("Test.php")}
        checks = [f"{runner} {place}" for place in ("tests", "test", "Tests") if place in places]
    own_name = fields.get("name")
    return Package(
        ecosystem="php",
        folder=folder,
        manager="composer",
        checks=tuple(checks),
        prepare=("composer install --no-interaction --no-progress",) if manifest else (),
        manifests=tuple(join(folder, name) for name in ("composer.json", "composer.lock") if name in below),
        names=(own_name,) if isinstance(own_name, str) else (),
        installs_into="vendor" if manifest and _vendor(fields) == "vendor" else None,
        outputs=("composer.lock", ".phpunit.result.cache", ".phpunit.cache"),
    )


def _vendor(fields: object) -> str:
    return posixpath.normpath(str(table(fields, "config").get("vendor-dir", "vendor")))


def activate(package: Package, checkout: Path) -> Activation:
    fields = parse_json(text_of(checkout / package.folder / "composer.json"))
    programs = checkout / package.folder / str(table(fields, "config").get("bin-dir", f"{_vendor(fields)}/bin"))
    return Activation([programs] if programs.is_dir() else [])


ECOSYSTEM = Ecosystem("php", (".php",), ("php", "composer", "phpunit", "pest"), packages, activate=activate)
