"""Rust: Cargo's packages and workspaces, and what `cargo test` prints."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay_cli.ecosystems.folders import is_stale_copy, matching, text_of
from relay_cli.ecosystems.protocol import Activation, Case, CheckRun, Files, Obstacle, Package, Reading, join

name = "cargo"
suffixes: tuple[str, ...] = (".rs",)
tools: tuple[str, ...] = ("cargo",)

_STATUSES: dict[str, Literal["passed", "failed", "skipped"]] = {
    "ok": "passed",
    "FAILED": "failed",
    "ignored": "skipped",
}
_BUILD_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}
_OBSTACLES = (
    (
        r"^error: (failed to download|no matching package named(?s:.*)offline)|failed to (update|query replaced source)"
        r" registry|download of \S+ failed|failed to (clone|fetch) into|you are in the offline mode",
        "a crate that it needs could not be downloaded",
        "Run `cargo fetch` where the registry can be reached",
    ),
    (
        r"^error: (toolchain \S+ is not installed|rustup could not choose|rustc \S+ is not supported)"
        r"|requires rustc \d|feature `edition\d+` is required|lock file version \S+ (requires|was found)",
        "the Rust toolchain that it needs is not installed",
        "Install it with `rustup toolchain install`",
    ),
    (r"^error: linker `\S+` not found", "no linker is installed", "Install a C compiler"),
    (r"^error: no such command: ", "a Cargo subcommand is not installed", "Install it with `cargo install`"),
    (
        r"^error: current package believes it's in a workspace when it's not",
        "Cargo takes the crate for part of a workspace above it",
        "Add it to that workspace's members, or add an empty [workspace] table to its Cargo.toml",
    ),
)


def packages(files: Files) -> list[Package]:
    found: list[Package] = []
    for folder in files.folders_with("Cargo.toml"):
        if not any(join(folder, "Cargo.toml") in package.manifests for package in found):
            found.append(_package(files, folder))
    return found


def _package(files: Files, folder: str) -> Package:
    root = _toml(files.read(join(folder, "Cargo.toml")))
    crates = {folder: root} | _members(files, folder, root)
    # Plain `cargo test` takes only the root's own package, or else the default members.
    skips_members = len(crates) > 1 and ("package" in root or "default-members" in _table(root, "workspace"))
    lock = join(folder, "Cargo.lock")
    is_locked = lock in files.paths
    downloads = any("path" not in _table(dependency) for crate in crates.values() for dependency in _needs(crate))
    inner = {join(folder, path.removesuffix("/Cargo.toml")) for path in files.below(folder) if "/Cargo.toml" in path}
    return Package(
        ecosystem=name,
        folder=folder,
        manager="cargo",
        checks=("cargo test --workspace" if skips_members else "cargo test",),
        prepare=("cargo fetch --locked" if is_locked else "cargo fetch",) if downloads else (),
        manifests=(*(join(crate, "Cargo.toml") for crate in crates), *((lock,) if is_locked else ())),
        names=tuple(str(known) for crate in crates.values() if (known := _table(crate, "package").get("name"))),
        outputs=("target",) if is_locked else ("target", "Cargo.lock"),
        untested=tuple(sorted(inner - set(crates) - set(files.folders_with("Cargo.toml")))),
    )


def _toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def _table(value: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return _table(value.get(keys[0]), *keys[1:]) if keys else value


def _needs(manifest: Mapping[str, Any]) -> Iterator[object]:
    """Each dependency's entry, except those that only point at the workspace's."""
    for part in (manifest, _table(manifest, "workspace"), *_table(manifest, "target").values()):
        for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
            yield from (entry for entry in _table(part, kind).values() if "workspace" not in _table(entry))


def _members(files: Files, folder: str, root: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The manifests of a workspace's members, by folder: those that it lists, and what they depend on by path."""
    if "workspace" not in root:
        return {}

    def listed(key: str) -> list[str]:
        value = _table(root, "workspace").get(key)
        return [posixpath.normpath(str(item)) for item in value] if isinstance(value, list) else []

    def used_by(crate: str, manifest: Mapping[str, Any]) -> list[str]:
        paths = (_table(entry).get("path") for entry in _needs(manifest))
        return [posixpath.normpath(join(crate, str(path))) for path in paths if path]

    excluded = tuple(f"{path}/" for path in listed("exclude"))
    below = {path.removesuffix("/Cargo.toml") for path in files.below(folder) if path.endswith("/Cargo.toml")}
    below = {crate for crate in below if crate in listed("members") or not f"{crate}/".startswith(excluded)}
    members: dict[str, dict[str, Any]] = {}
    waiting = [*matching(listed("members"), below), *used_by("", root)]
    for crate in waiting:
        if crate in below and (path := join(folder, crate)) not in members:
            members[path] = _toml(files.read(join(path, "Cargo.toml")))
            waiting.extend(used_by(crate, members[path]))
    return members


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    return False


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return {}


def activate(package: Package, checkout: Path) -> Activation:
    return Activation(variables=_own_build_folder(package, checkout, os.environ))


def _own_build_folder(package: Package, checkout: Path, env: Mapping[str, str]) -> dict[str, str]:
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
        chosen += [home.parent / str(to) for home, text in settings if (to := _table(_toml(text), "build").get(key))]
        if chosen and not chosen[0].resolve().is_relative_to(checkout.resolve()):
            own[variables[0]] = str(start / "target")
    return own


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """Stable Rust writes no report, so `read` goes by the output."""
    if not packages:
        return run
    goes_on = re.search(r"\bcargo test( --workspace)?$", run.command) and not run.selection.stops_early
    return replace(
        run,
        command=run.command + " --no-fail-fast" * bool(goes_on),
        env={**run.env, **_own_build_folder(packages[0], run.checkout, run.env)},
    )


def read(run: CheckRun, packages: Sequence[Package], output: str) -> Reading:
    if not packages:
        return Reading()
    has_built = bool(re.search(r"(?m)^ +Finished .* target\(s\) in |^test result: ", output))
    found = (Obstacle(reason, remedy) for pattern, reason, remedy in _OBSTACLES if re.search(pattern, output, re.M))
    elsewhere = next(_loaded_from_elsewhere(run, packages, output), None)
    return Reading(_cases(output), None if has_built else next(found, None), has_built and not elsewhere, elsewhere)


def _cases(output: str) -> list[Case] | None:
    """The tests that the output lists, or None unless they add up to the totals that it gives."""
    cases, target, seen = [], "", Counter[str]()
    for line in output.splitlines():
        if heading := re.match(r" +(?:Running .*/([^/]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))$", line):
            target = heading[1] or heading[2]
        elif test := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", line):
            # A documentation test is named by its line, which an edit above it would move.
            title = ": ".join(filter(None, (target, re.sub(r" \(line \d+\)", "", test[1]))))
            seen[title] += 1
            cases.append(Case(title if seen[title] == 1 else f"{title} ({seen[title]})", _STATUSES[test[2]]))
    totals = re.findall(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", output)
    return cases if totals and len(cases) == sum(int(count) for total in totals for count in total) else None


def _loaded_from_elsewhere(run: CheckRun, packages: Sequence[Package], output: str) -> Iterator[str]:
    folders = [Path(folder) for folder in re.findall(r"(?m)^ +Compiling \S+ v\S+ \((/.*)\)$", output)]
    for manifest in (run.checkout / path for one in packages for path in one.manifests if path.endswith(".toml")):
        paths = (_table(entry).get("path") for entry in _needs(_toml(text_of(manifest))))
        folders += [manifest.parent / str(path) for path in paths if path]
    return (f"Cargo took a crate from {folder.resolve()}" for folder in folders if is_stale_copy(run, folder))
