"""Read the Test Anything Protocol from a check's output, as tape, node-tap, Bats and prove print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_cli.runners.protocol import Case, Cause, Status, cause_of, message_of, told_apart
from relay_cli.runners.sources import Sources, only

_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".bats", ".t", ".sh")
_POINT = re.compile(r"( *)(not )?ok \d+(?: -)?(?: +(.*?))??(?: *(?<!\\)# *(?i:(skip|todo)\S* *(.*)|time=.*))?")
_PROVED = re.compile(r"(?m)^(?:\[[\d:]+\] )?(\S+) \.{2,} (?:(ok)\b|skipped: (.*))?")


@dataclass
class _Point:
    title: str
    status: Status
    details: list[str] = field(default_factory=list)
    group: str = ""  # tape has no subtests: a comment names the test whose assertions follow
    inner: list["_Point"] = field(default_factory=list)


def read(checkout: Path, output: str, has_passed: bool) -> list[Case] | None:
    """The tests in the output, or None unless they are all there and agree with how the command ended."""
    sources = Sources(checkout, _SUFFIXES)
    if "\nResult: " in output and re.search(r"(?m)^Files=\d+, Tests=\d+", output):
        cases = list(_of_prove(sources, output))
    elif plans := re.findall(r"(?m)^1\.\.(\d+)(?: #.*)?$", output):
        points = _points(output)
        if len(points) != sum(map(int, plans)):
            return None
        is_tape = re.search(r"(?m)^# pass  \d+$", output)
        cases = list(_of_tape(sources, points) if is_tape else _of_points(sources, points))
    else:
        return None
    return told_apart(cases) if has_passed != any(case.status == "failed" for case in cases) else None


def _points(output: str) -> list[_Point]:
    """The outermost results. A subtest's results are indented, and come before its own."""
    levels: dict[int, list[_Point]] = {}
    last, group, block_end = _Point("", "passed"), "", None
    for line in output.splitlines():
        if block_end:
            block_end = None if line == block_end else block_end
            last.details.append(line.strip())
        elif re.fullmatch(" +---", line):
            block_end = line.replace("---", "...")
        elif found := _POINT.fullmatch(line):
            indent, is_failure, title, directive, reason = found.groups("")
            status: Status = "skipped" if directive else "failed" if is_failure else "passed"
            inner = [point for depth in sorted(levels) if depth > len(indent) for point in levels.pop(depth)]
            last = _Point(title.replace("\\#", "#"), status, [reason], group, inner)
            levels.setdefault(len(indent), []).append(last)
        elif line.startswith("# ") and not line.startswith("# Subtest"):
            group = line[2:]
            last.details.append(group)
    return levels.get(0, [])


def _of_points(sources: Sources, points: list[_Point], file: str = "") -> Iterator[Case]:
    """node-tap reports each file as a test, with that file's tests inside it."""
    for point in points:
        own = "" if file else _file(sources, point.title)
        if not own:
            yield _case(file or sources.titled(point.title), point.title, point)
            continue
        inner = list(_of_points(sources, point.inner, own))
        yield from inner
        if not inner or (point.status == "failed" and not any(case.status == "failed" for case in inner)):
            yield replace(_case(own, "", point), cause="not loaded" if point.status == "failed" else "ran")


def _of_tape(sources: Sources, points: list[_Point]) -> Iterator[Case]:
    groups: dict[str, list[_Point]] = {}
    for point in points:
        groups.setdefault(point.group, []).append(point)
    for title, assertions in groups.items():
        worst = min(assertions, key=lambda point: ("failed", "passed", "skipped").index(point.status))
        yield _case(sources.titled(title), title, worst)


def _of_prove(sources: Sources, output: str) -> Iterator[Case]:
    """A case for each file, which is all that prove names unless it is verbose. Its summary lists those that failed."""
    summary = output.partition("\nTest Summary Report\n")[2]
    troubled = dict(re.findall(r"(?m)^(\S+) +\(Wstat: (.*(?:\n  .*)*)", summary))
    for path, _, reason in _PROVED.findall(output):
        file, trouble = _file(sources, path), troubled.get(path, "")
        has_failed = bool(trouble) and not re.fullmatch(r"0 Tests: \d+ Failed: 0\)\n  TODO passed:.*", trouble)
        if has_failed:
            cause: Cause = "not loaded" if "Tests: 0 " in trouble else "ran"
            yield Case(file or path, "failed", cause, file, message=message_of(trouble.partition("\n")[2]))
        elif file or path.endswith(".t"):
            yield Case(file or path, "skipped" if reason else "passed", file=file, message=message_of(reason))


def _file(sources: Sources, path: str) -> str:
    """The file that a runner names from the folder in which it ran."""
    if not path.endswith(_SUFFIXES):
        return ""
    path = path.removeprefix("./")
    return path if path in sources.paths else only(each for each in sources.paths if each.endswith(f"/{path}"))


def _case(file: str, title: str, point: _Point) -> Case:
    name, innermost = ": ".join(filter(None, (file, title))), point
    while failed := [inner for inner in innermost.inner if inner.status == "failed"]:
        innermost = failed[0]
    if point.status != "failed":
        return Case(name, point.status, file=file, message=message_of(point.details[0]))
    said = [innermost.title] if innermost.title != title else []
    message = message_of("\n".join(filter(None, (*said, *innermost.details))))
    return Case(name, "failed", cause_of(message), file, message=message)
