"""Rust: Cargo's packages and workspaces."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from relay_cli.ecosystems import ci
from relay_cli.ecosystems.ci import choosing
from relay_cli.ecosystems.documents import parse_toml, table
from relay_cli.ecosystems.folders import matching, text_of
from relay_cli.ecosystems.protocol import Activation, Ecosystem, Files, Package, join, resolved

_BUILD_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def packages(files: Files) -> list[Package]:
    found: list[Package] = []
    for folder in files.folders_with("Cargo.toml"):
        if not any(join(folder, "Cargo.toml") in package.manifests for package in found):
            found.append(_package(files, folder))
    return found


def _package(files: Files, folder: str) -> Package:
    root = parse_toml(files.read(join(folder, "Cargo.toml")))
    crates = {folder: root} | _members(files, folder, root)
    # Plain `cargo test` takes only the root's own package, or else the default members.
    skips_members = len(crates) > 1 and ("package" in root or "default-members" in table(root, "workspace"))
    lock = join(folder, "Cargo.lock")
    is_locked = lock in files.paths
    downloads = any("path" not in table(dependency) for crate in crates.values() for dependency in needs(crate))
    inner = {join(folder, path.removesuffix("/Cargo.toml")) for path in files.below(folder) if "/Cargo.toml" in path}
    steps = ci.in_package(files, folder, "Cargo.toml")
    followed = choosing.whole_suite(files, steps, folder, "cargo test")
    test = followed or "cargo test"
    if skips_members and not {"--workspace", "--all"} & {*test.split()}:
        test = test.replace("cargo test", "cargo test --workspace")
    return Package(
        ecosystem="cargo",
        folder=folder,
        manager="cargo",
        checks=(test,),
        prepare=("cargo fetch --locked" if is_locked else "cargo fetch",) if downloads else (),
        manifests=(*(join(crate, "Cargo.toml") for crate in crates), *((lock,) if is_locked else ())),
        names=tuple(str(known) for crate in crates.values() if (known := table(crate, "package").get("name"))),
        outputs=("target",) if is_locked else ("target", "Cargo.lock"),
        untested=tuple(sorted(inner - set(crates) - set(files.folders_with("Cargo.toml")))),
        linters=tuple(choosing.plain_linters(files, steps, folder, ("cargo clippy", "cargo fmt"))),
        follows_ci=bool(followed),
    )


def needs(manifest: Mapping[str, Any]) -> Iterator[object]:
    """Each dependency's entry, except those that only point at the workspace's."""
    for part in (manifest, table(manifest, "workspace"), *table(manifest, "target").values()):
        for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
            yield from (entry for entry in table(part, kind).values() if "workspace" not in table(entry))


def _members(files: Files, folder: str, root: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The manifests of a workspace's members, by folder: those that it lists, and what they depend on by path."""
    if "workspace" not in root:
        return {}

    def listed(key: str) -> list[str]:
        value = table(root, "workspace").get(key)
        return [posixpath.normpath(str(item)) for item in value] if isinstance(value, list) else []

    def used_by(crate: str, manifest: Mapping[str, Any]) -> list[str]:
        paths = (table(entry).get("path") for entry in needs(manifest))
        return [resolved(crate, str(path)) for path in paths if path]

    excluded = tuple(f"{path}/" for path in listed("exclude"))
    below = {path.removesuffix("/Cargo.toml") for path in files.below(folder) if path.endswith("/Cargo.toml")}
    below = {crate for crate in below if crate in listed("members") or not f"{crate}/".startswith(excluded)}
    members: dict[str, dict[str, Any]] = {}
    waiting = [*matching(listed("members"), below), *used_by("", root)]
    for crate in waiting:
        if crate in below and (path := join(folder, crate)) not in members:
            members[path] = parse_toml(files.read(join(path, "Cargo.toml")))
            waiting.extend(used_by(crate, members[path]))
    return members


def activate(package: Package, checkout: Path) -> Activation:
    return Activation(variables=own_build_folder(package, checkout, os.environ))


def own_build_folder(package: Package, checkout: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Variables that keep the build inside the checkout, where the user has one folder for all builds.

    Cargo tells by the files' times whether a build is fresh, so there it would run another checkout's tests.
    """
    start = (checkout / package.folder).resolve()
    homes = [folder / ".cargo" for folder in (start, *start.parents)]
    homes.append(Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo")))
    settings = [(home, text) for home in homes for file in ("config", "config.toml") if (text := text_of(home / file))]
    own = {}
    for key, variables in _BUILD_FOLDERS.items():
        chosen = [start / env[variable] for variable in variables if env.get(variable)]
        chosen += [
            home.parent / str(to) for home, text in settings if (to := table(parse_toml(text), "build").get(key))
        ]
        if chosen and not chosen[0].resolve().is_relative_to(checkout.resolve()):
            own[variables[0]] = str(start / "target")
    return own


ECOSYSTEM = Ecosystem("cargo", (".rs",), ("cargo",), packages, activate=activate)
