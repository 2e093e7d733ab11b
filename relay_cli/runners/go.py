"""`go test`: have it print events, and read those."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.go import activate, directives
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners.places import from_root, is_in_checkout, is_stale_copy
from relay_cli.runners.protocol import (
    MESSAGE_LIMIT,
    Case,
    CheckRun,
    Obstacle,
    RunnerReport,
    Status,
    message_of,
    obstacle_in,
)
from relay_cli.runners.wrappers import wrap_program

ecosystem = "go"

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
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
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


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    if not packages:
        return run
    env = {**run.env, "RELAY_GO_TEST_FLAGS": "-failfast" * run.selection.may_stop}
    if env.get("GOWORK", "off") != "off" and not is_in_checkout(run, Path(env["GOWORK"])):
        del env["GOWORK"]
    if "GOWORK" not in env and all(activate(package, run.checkout).variables for package in packages):
        env["GOWORK"] = "off"
    if "GOFLAGS" in env:
        env["GOFLAGS"] = env["GOFLAGS"].replace("-mod=mod", "-mod=readonly")  # or Go would edit go.mod

    printed: dict[tuple[str, str], str] = {}

    def show(line: bytes) -> bytes:
        event = _event(line.decode(errors="replace")) or {}
        if "Test" in event:
            _keep_for_test(run, event, printed)
        else:
            _keep(run, line)
        line = _readable(event) if event else line
        return run.show(line) if run.show else line

    return wrap_program(replace(run, command=f"exec 9>&1; {run.command}", env=env, show=show), "go", _WRAPPER)


def _keep(run: CheckRun, line: bytes) -> None:
    with (run.reports / "go-output").open("ab") as kept:
        kept.write(line)


def _keep_for_test(run: CheckRun, event: Mapping[str, Any], printed: dict[tuple[str, str], str]) -> None:
    """Keep a test's events, with the start of its output only as a message: it says nothing of whether Go could run."""
    test = (event.get("Package", ""), event["Test"])
    so_far = printed.get(test, "")
    if "Output" not in event:
        message = printed.pop(test, "") if event["Action"] in _STATUSES else ""
        _keep(run, json.dumps({**event, "Message": message}, separators=(",", ":")).encode() + b"\n")
    elif len(so_far) <= MESSAGE_LIMIT and not re.match(r"=== [A-Z]+ |\s*--- [A-Z]+: ", event["Output"]):
        printed[test] = so_far + event["Output"].lstrip(" ")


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


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    folders = [Path(line) for line in text_of(run.reports / "go-folders").splitlines()]
    if not folders:
        return RunnerReport()
    lines = [(line, _event(line)) for line in text_of(run.reports / "go-output").split("\n")]
    events = [event for _, event in lines if event]
    said = "\n".join(str(event.get("Output", "")) if event else line for line, event in lines)
    elsewhere = next(_loaded_from_elsewhere(run, packages, folders), None)
    is_local = not elsewhere and any(is_in_checkout(run, folder) for folder in folders)
    return RunnerReport(_cases(run, packages, events, said), _obstacle(packages, said), is_local, elsewhere)


def _cases(
    run: CheckRun, packages: Sequence[Package], events: Sequence[Mapping[str, Any]], said: str
) -> list[Case] | None:
    ended = [event for event in events if event["Action"] in _STATUSES]
    tests = [event for event in ended if "Test" in event]
    files = {path: _test_files(run, packages, path) for path in {str(event.get("Package")) for event in tests}}
    cases = {}
    for event in tests:
        path, test, status = str(event.get("Package")), event["Test"], _STATUSES[event["Action"]]
        message = "" if status == "passed" else message_of(event.get("Message", ""))
        file = files[path].get(test.partition("/")[0], "")
        cases[f"{path}.{test}"] = Case(f"{path}.{test}", status, "ran", file, test, message)
    # A package fails with no failing test if it does not compile, or exits early. Before 1.24 Go says so only in text.
    unbuilt = set(re.findall(r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]", said)) - set(files)
    exited = {str(event.get("Package")) for event in ended if event["Action"] == "fail"} - unbuilt
    exited -= {event.get("Package") for event in tests if event["Action"] == "fail"}
    for path in sorted(unbuilt | exited):
        cases[path] = _unbuilt(run, packages, path, said) if path in unbuilt else _exited(path, events)
    return list(cases.values()) if events or cases else None


def _unbuilt(run: CheckRun, packages: Sequence[Package], path: str, said: str) -> Case:
    """A package that did not compile, with the first of its test files that the compiler names."""
    errors = dict(re.findall(r"(?m)^# (\S+).*\n((?:(?!# |FAIL|ok ).+\n)+)", said))
    error = errors.get(path) or errors.get(f"{path}_test") or next(iter(errors.values()), "")
    folder, named = _folder(run, packages, path), re.search(r"([^\s/]+_test\.go):\d", error)
    file = from_root(run.checkout, folder / named[1]) if folder and named else ""
    return Case(path, "failed", "not loaded", file, message=message_of(error))


def _exited(path: str, events: Sequence[Mapping[str, Any]]) -> Case:
    output = "".join(event.get("Output", "") for event in events if event.get("Package") == path)
    return Case(path, "failed", message=message_of(output))


def _folder(run: CheckRun, packages: Sequence[Package], path: str) -> Path | None:
    """The folder of an import path, in the innermost module that has it."""
    modules = {name: package.folder for package in packages for name in package.names}
    module = max((name for name in modules if f"{path}/".startswith(f"{name}/")), key=len, default=None)
    return None if module is None else run.checkout / modules[module] / path.removeprefix(module).lstrip("/")


def _test_files(run: CheckRun, packages: Sequence[Package], path: str) -> dict[str, str]:
    """The file of each function in a package's tests. Go's events name none."""
    folder = _folder(run, packages, path)
    sources = {from_root(run.checkout, file): text_of(file) for file in folder.glob("*_test.go")} if folder else {}
    return {name: file for file, text in sources.items() for name in re.findall(r"(?m)^func (\w+)\(", text)}


def _obstacle(packages: Sequence[Package], said: str) -> Obstacle | None:
    missing = re.findall(r"(?:no required module provides|cannot find module providing) package ([^\s;:]+)", said)
    own = tuple(f"{module}/" for package in packages for module in package.names)
    if any(f"{path}/".startswith(own) for path in missing):
        return None  # a broken import of the repository's own code is a failure like any other
    if obstacle := obstacle_in(said, _OBSTACLES):
        return obstacle
    if missing:
        return Obstacle(f"no module in go.mod provides {missing[0]}", f"Run `go get {missing[0]}`")
    return None


def _loaded_from_elsewhere(run: CheckRun, packages: Sequence[Package], folders: Sequence[Path]) -> Iterator[str]:
    yield from (f"go ran in {folder}" for folder in folders if is_stale_copy(run, folder))
    for manifest in (run.checkout / path for package in packages for path in package.manifests):
        text = text_of(manifest)
        for target in (*directives(text, "replace"), *directives(text, "use")):
            target = target.rpartition("=>")[2].strip()
            if target.startswith((".", "/")) and is_stale_copy(run, manifest.parent / target):
                yield f"{manifest.name} takes a module from {(manifest.parent / target).resolve()}"
