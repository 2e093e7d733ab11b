"""Go: modules, workspaces and `go test`."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from relay_cli.ecosystems.folders import is_in_checkout, is_stale_copy, text_of, wrap_program
from relay_cli.ecosystems.protocol import Activation, Case, CheckRun, Files, Obstacle, Package, Reading, join

name = "go"
suffixes: tuple[str, ...] = (".go",)
tools: tuple[str, ...] = ("go", "gotestsum")

# GOFLAGS=-json would change what other go commands print. File 9 is the check's own output: where a recipe sends
# that of `go test` anywhere else, its reader gets what it expects.
_WRAPPER = """
echo "$PWD" >> "$reports/go-folders"
if [ "$1" = test ] && [ /dev/fd/1 -ef /dev/fd/9 ]; then
    case " $* " in
        *" -C"* | *" -c "* | *" -list"* | *" -bench"*) ;;
        *) shift; set -- test -json $RELAY_GO_TEST_FLAGS "$@" ;;
    esac
fi"""
_STATUSES: dict[str, Literal["passed", "failed", "skipped"]] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_OBSTACLES = (
    (r"missing go\.sum entry|updates to go\.mod needed", "go.mod or go.sum is out of date", "Run `go mod tidy`"),
    (r"inconsistent vendoring", "the vendor folder is out of date", "Run `go mod vendor`"),
    (
        r"requires go >= ?\S+|module requires Go \S+|toolchain not available|invalid go version|directive: toolchain",
        "the module needs a newer Go",
        "Install the version that go.mod names",
    ),
    (
        r"module lookup disabled by|^(go: |\S+\.go:\d+:\d+: )\S+@v\S+: (Get \"|reading https?:|.*invalid version)",
        "a module that it needs could not be downloaded",
        "Run `go mod download` where the module can be reached",
    ),
    (r"C compiler \S+ not found|cgo: exec \S+ .*not found", "no C compiler is installed", "Install one"),
)


def packages(files: Files) -> list[Package]:
    return [_package(files, folder) for folder in files.folders_with("go.mod")]


def _package(files: Files, folder: str) -> Package:
    manifest = files.read(join(folder, "go.mod")).removeprefix("\ufeff")
    below = files.below(folder)
    nested = tuple(path.removesuffix("go.mod") for path in below if path.endswith("/go.mod"))
    has_tests = any(path.endswith("_test.go") and not path.startswith(nested) for path in below)
    works = (posixpath.normpath(above / "go.work") for above in (Path(folder), *Path(folder).parents))
    work = next((path for path in works if path in files.paths), None)
    # Go refuses to work on a module that the go.work above it leaves out.
    go = "GOWORK=off go" if work and posixpath.normpath(folder) not in _used(work, files.read(work)) else "go"
    downloads = _directives(manifest, "require") and "vendor/modules.txt" not in below
    return Package(
        ecosystem=name,
        folder=folder,
        manager="go",
        checks=(f"{go} test ./..." if has_tests else f"{go} build -o /dev/null ./...",),
        prepare=(f"{go} mod download",) if downloads else (),
        manifests=tuple(p for p in (join(folder, "go.mod"), join(folder, "go.sum"), work) if p and p in files.paths),
        names=tuple(_directives(manifest, "module")),
        outputs=("go.work.sum",) if work == join(folder, "go.work") else (),
        untested=(*(() if has_tests else (folder,)), *_left_out(files, folder, nested)),
    )


def _left_out(files: Files, folder: str, nested: Sequence[str]) -> list[str]:
    """Modules inside this one that are samples, which `./...` does not enter."""
    return sorted({join(folder, inner.rstrip("/")) for inner in nested} - set(files.folders_with("go.mod")))


def _directives(text: str, verb: str) -> list[str]:
    """What follows a verb in a go.mod or go.work, alone or in a block."""
    text = re.sub(r'//.*|["`]', "", text.removeprefix("\ufeff"))
    found = re.findall(rf"(?m)^\s*{verb}\b\s*(?:\(([^)]*)\)|(.*))", text)
    return [line.strip() for block, single in found for line in (block or single).splitlines() if line.strip()]


def _used(work: str, text: str) -> list[str]:
    return [posixpath.normpath(posixpath.join(posixpath.dirname(work), use)) for use in _directives(text, "use")]


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    return False


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return activate(package, checkout).variables


def activate(package: Package, checkout: Path) -> Activation:
    """Go looks upward for a go.work, and one above the checkout names another checkout's modules."""
    has_own = any(Path(path).name == "go.work" for path in package.manifests) or (checkout / "go.work").exists()
    is_below_one = any((folder / "go.work").exists() for folder in checkout.resolve().parents)
    return Activation(variables={"GOWORK": "off"} if is_below_one and not has_own else {})


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    if not packages:
        return run
    env = {**run.env, "RELAY_GO_TEST_FLAGS": "-failfast" * run.selection.stops_early}
    if env.get("GOWORK", "off") != "off" and not is_in_checkout(run, Path(env["GOWORK"])):
        del env["GOWORK"]
    if "GOWORK" not in env and all(activate(package, run.checkout).variables for package in packages):
        env["GOWORK"] = "off"
    if "GOFLAGS" in env:
        env["GOFLAGS"] = env["GOFLAGS"].replace("-mod=mod", "-mod=readonly")  # or Go would edit go.mod

    def show(line: bytes) -> bytes:
        event = _event(line.decode(errors="replace")) or {}
        if not ("Test" in event and "Output" in event):  # what a test prints says nothing of whether Go could run it
            with (run.reports / "go-output").open("ab") as kept:
                kept.write(line)
        line = _readable(event) if event else line
        return run.show(line) if run.show else line

    return wrap_program(replace(run, command=f"exec 9>&1; {run.command}", env=env, show=show), "go", _WRAPPER)


def _event(line: str) -> dict[str, Any] | None:
    if not line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
        return None
    try:
        event: dict[str, Any] = json.loads(line)
    except ValueError:
        return None
    return event if "Action" in event else None


def _readable(event: Mapping[str, Any]) -> bytes:
    """An event of `go test -json` as text, without the lines that only say that a test started or passed."""
    text = str(event.get("Output", ""))
    return b"" if re.match(r"=== [A-Z]+ |\s*--- PASS: |PASS$", text) else text.encode(errors="replace")


def read(run: CheckRun, packages: Sequence[Package], output: str) -> Reading:
    folders = [Path(line) for line in text_of(run.reports / "go-folders").splitlines()]
    if not folders:
        return Reading()
    lines = [(line, _event(line)) for line in text_of(run.reports / "go-output").split("\n")]
    events = [event for _, event in lines if event]
    said = "\n".join(str(event.get("Output", "")) if event else line for line, event in lines)
    elsewhere = next(_loaded_from_elsewhere(run, packages, folders), None)
    is_local = not elsewhere and any(is_in_checkout(run, folder) for folder in folders)
    return Reading(_cases(events, said), _obstacle(packages, said), is_local, elsewhere)


def _cases(events: Sequence[Mapping[str, Any]], said: str) -> list[Case] | None:
    ended = [event for event in events if event["Action"] in _STATUSES]
    tests = [event for event in ended if "Test" in event]
    statuses = {f"{event.get('Package')}.{event['Test']}": _STATUSES[event["Action"]] for event in tests}
    # A package fails with no failing test if it does not compile, or exits early. Before 1.24 Go says so only in text.
    failed = {str(event.get("Package")) for event in ended if event["Action"] == "fail"}
    failed.update(unbuilt := re.findall(r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]", said))
    failed -= {event.get("Package") for event in tests if event["Action"] == "fail"}
    statuses.update(dict.fromkeys(sorted(failed), "failed"))
    cases = [Case(test, status, "not loaded" if test in unbuilt else "ran") for test, status in statuses.items()]
    return cases if events or statuses else None


def _obstacle(packages: Sequence[Package], said: str) -> Obstacle | None:
    missing = re.findall(r"(?:no required module provides|cannot find module providing) package ([^\s;:]+)", said)
    own = tuple(f"{module}/" for package in packages for module in package.names)
    if any(f"{path}/".startswith(own) for path in missing):
        return None  # a broken import of the repository's own code is a failure like any other
    for pattern, reason, remedy in _OBSTACLES:
        if re.search(pattern, said, re.MULTILINE):
            return Obstacle(reason, remedy)
    if missing:
        return Obstacle(f"no module in go.mod provides {missing[0]}", f"Run `go get {missing[0]}`")
    return None


def _loaded_from_elsewhere(run: CheckRun, packages: Sequence[Package], folders: Sequence[Path]) -> Iterator[str]:
    yield from (f"go ran in {folder}" for folder in folders if is_stale_copy(run, folder))
    for manifest in (run.checkout / path for package in packages for path in package.manifests):
        text = text_of(manifest)
        for target in (*_directives(text, "replace"), *_directives(text, "use")):
            target = target.rpartition("=>")[2].strip()
            if target.startswith((".", "/")) and is_stale_copy(run, manifest.parent / target):
                yield f"{manifest.name} takes a module from {(manifest.parent / target).resolve()}"
