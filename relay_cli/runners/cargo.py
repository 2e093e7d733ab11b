"""`cargo test`: read what it prints."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.cargo import needs, own_build_folder
from relay_cli.ecosystems.documents import parse_toml, table
from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners.places import from_root, is_stale_copy
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, Status, message_of, obstacle_in, told_apart

ecosystem = "cargo"

_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_HEADING = re.compile(r" +(?:Running (?:(?:unittests )?(.*) \()?.*/([^/\n]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))$", re.M)
_RESULT = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b(?:, (.*))?", re.MULTILINE)
_PRINTED = re.compile(r"^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:$|^note: run with `RUST_)", re.M | re.S)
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


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """Stable Rust writes no report, so `read` goes by the output."""
    if not packages:
        return run
    goes_on = re.search(r"\bcargo test( --workspace)?$", run.command) and not run.selection.may_stop
    return replace(
        run,
        command=run.command + " --no-fail-fast" * bool(goes_on),
        env={**run.env, **own_build_folder(packages[0], run.checkout, run.env)},
    )


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    if not packages:
        return RunnerReport()
    has_built = bool(re.search(r"(?m)^ +Finished .* target\(s\) in |^test result: ", output))
    elsewhere = next(_loaded_from_elsewhere(run, packages, output), None)
    cases = _cases(run, packages, output) if has_built else _unbuilt(run, packages, output)
    return RunnerReport(
        cases, None if has_built else obstacle_in(output, _OBSTACLES), has_built and not elsewhere, elsewhere
    )


def _cases(run: CheckRun, packages: Sequence[Package], output: str) -> list[Case] | None:
    """The tests that the output lists, or None unless they add up to the totals that it gives."""
    cases = []
    for part in re.split(r"(?m)^(?= +(?:Running|Doc-tests) )", output):
        heading = _HEADING.match(part)
        source, target = (heading[1] or "", heading[2] or heading[3]) if heading else ("", "")
        roots = _roots(run, packages, source, target)
        printed = dict(_PRINTED.findall(part))
        for test, result, reason in _RESULT.findall(part):
            # A documentation test is named by its line, which an edit above it would move.
            title = ": ".join(filter(None, (target, re.sub(r" \(line \d+\)", "", test))))
            if documented := re.match(r"(\S+) - (\S*?) ?\(line ", test):
                file, path = _source(run, packages, documented[1]), documented[2]
            else:
                file, path = _file(run, roots, test), test
            message = "" if result == "ok" else message_of(reason or printed.get(test, ""))
            cases.append(Case(title, _STATUSES[result], "ran", file, path, message))
    totals = re.findall(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", output)
    is_whole = totals and len(cases) == sum(int(count) for total in totals for count in total)
    return told_apart(cases) if is_whole else None


def _unbuilt(run: CheckRun, packages: Sequence[Package], output: str) -> list[Case] | None:
    """A case for each of the repository's files in which the compiler found an error. Cargo then runs no test."""
    if "error: could not compile" not in output:
        return None
    cases: dict[str, Case] = {}
    for error, path in re.findall(r"(?m)^(error\b.*)\n +--> (.+):\d+:\d+$", output):
        if file := _source(run, packages, path):
            cases.setdefault(file, Case(file, "failed", "not loaded", file, message=message_of(error)))
    return list(cases.values()) or None


def _source(run: CheckRun, packages: Sequence[Package], path: str) -> str:
    """A file that the compiler names, which it does from the workspace's folder."""
    files = (from_root(run.checkout, run.checkout / package.folder / path) for package in packages)
    return next(filter(None, files), "")


def _manifests(run: CheckRun, packages: Sequence[Package]) -> list[Path]:
    return [run.checkout / path for one in packages for path in one.manifests if path.endswith(".toml")]


def _roots(run: CheckRun, packages: Sequence[Package], source: str, target: str) -> list[Path]:
    """The files that a target may start from. Cargo names that from its crate's folder, but does not name the crate."""
    crates = {path.parent / source: path for path in _manifests(run, packages) if os.path.isfile(path.parent / source)}
    names = {root: str(table(parse_toml(text_of(path)), "package").get("name")) for root, path in crates.items()}
    return [root for root, name in names.items() if name.replace("-", "_") == target] or list(crates)


def _file(run: CheckRun, roots: Sequence[Path], test: str) -> str:
    """Follow a test's modules down from the target's first file, as far as they have files of their own."""
    *modules, function = test.split("::")
    files = []
    for file in roots:
        folder = file.parent
        for module in modules:
            file = next(filter(os.path.isfile, (folder / f"{module}.rs", folder / module / "mod.rs")), file)
            folder /= module
        files.append(file)
    if len(files) > 1:
        files = [file for file in files if re.search(rf"\bfn {re.escape(function)}\b", text_of(file))]
    return from_root(run.checkout, files[0]) if files else ""


def _loaded_from_elsewhere(run: CheckRun, packages: Sequence[Package], output: str) -> Iterator[str]:
    folders = [Path(folder) for folder in re.findall(r"(?m)^ +Compiling \S+ v\S+ \((/.*)\)$", output)]
    for manifest in _manifests(run, packages):
        paths = (table(entry).get("path") for entry in needs(parse_toml(text_of(manifest))))
        folders += [manifest.parent / str(path) for path in paths if path]
    return (f"Cargo took a crate from {folder.resolve()}" for folder in folders if is_stale_copy(run, folder))
