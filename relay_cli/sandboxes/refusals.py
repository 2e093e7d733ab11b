"""Read what a confined run was refused: the paths that it could not write, and the servers that it could not reach."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from relay_cli.sandboxes import landlock
from relay_cli.text import plain

_LINE_LIMIT = 2000
_MOST_LINES = 500  # for each phrase: a run in a loop can print millions
_DENIED = (
    *("permission denied", "read-only file system", "operation not permitted"),
    *("eacces", "erofs", "eperm", "accessdeniedexception"),
)
_DENIED_WORDS = re.compile(rf"(?:{'|'.join(_DENIED)})\b")
_UNREACHED = (
    *("connection refused", "connectionrefused", "econnrefused", "connectexception", "unreachable", "enetunreach"),
    *("no route to host", "name resolution", "name or service not known", "nodename nor servname", "eai_again"),
    *("enotfound", "no such host", "unknownhostexception", "could not resolve ", "couldn't resolve "),
    *("could not translate host", "failed to lookup address", "failed to establish a new connection", "dns error"),
    *("failed to connect to", "could not connect to", "couldn't connect to", "cannot connect to", "can't connect to"),
)
_NOT_A_SERVER = re.compile(r"(?i)could not resolve (?!host|proxy)|(?<!is )(?<!host )(?<!network)(?<!host)unreachable")
_CONNECTING = re.compile(
    r"(?i)(?<![\w/.-])(connect|connecting|connection|dial|socket)(?![\w/-]|\.\w)|(Connect(ion)?Error|SocketException)\b"
)
# Python does not say what was denied, but the line of a traceback before it does.
_BARE_DENIAL = re.compile(r"PermissionError: \[Errno 1?3?\] [A-Za-z ]+$")
_PYTHON_CONNECT = re.compile(r"\.connect(_ex)?\(|create_connection\(|in (create_connection|_?(sock_)?connect)$", re.M)
_NOT_A_WRITE = re.compile(
    r"(?i)\b(fork/exec|spawn(Sync)?|cannot execute|for reading|scandir|bad interpreter)\b|/dev/tcp/"
)
_QUOTED = re.compile(r"""(?<!\w)['"`‘“](/[^\n]*?)['"`’”](?!\w)""")
_BARE = re.compile(r"(?:^|(?<=[\s=]))(/[^\s:].*?)(?=: |:$| \(| -> | /|$)")
_SOURCE_PLACE = re.compile(r":\d+(:\d+)?$")
_SPEAKER = re.compile(r"^/\S+: (?=(line )?\d+: |.*[ '‘]/)")  # as in "/bin/sh: 1: cannot create"
_FAILURES = {"OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"}


def folders(output: str, allowed: Sequence[Path]) -> list[Path]:
    """Return the absolute paths outside `allowed` that the output says could not be written."""
    named: dict[str, None] = {}
    for line, start in _lines_with(output, _DENIED):
        if line.lower().lstrip().startswith(_DENIED) and "(os error" in line:  # Cargo names the path above its cause
            above = _before(output, start).rpartition("Caused by:")[0].rstrip().rpartition("\n")[2]
            line = f"{above}: {line}"
        if _says_unwritten(line):
            named |= dict.fromkeys(_paths(line))
    inside = tuple(os.path.join(form(path), "") for path in allowed for form in (os.path.abspath, os.path.realpath))
    return [Path(path) for path in named if not f"{path}/".startswith(inside)]


def servers(output: str) -> list[str]:
    """Return the lines which say that a connection or the look-up of a name failed."""
    found = []
    for line, start in _lines_with(output, _UNREACHED + _DENIED):
        if _says_unreached(line) or (_BARE_DENIAL.search(line) and _PYTHON_CONNECT.search(_before(output, start))):
            found.append(line)
    return list(dict.fromkeys(_without_passwords(line).strip()[:200] for line in dict.fromkeys(found)))


def tried_network(notes: Path) -> bool:
    """Return whether the launcher saw the command try to reach something that is not there."""
    try:
        rows = [line.split() for line in notes.read_text(errors="replace").splitlines()]
    except OSError:
        return False
    # /proc/net/snmp has a row of names above each row of numbers, and snmp6 a name and its number in each row.
    tables = [row for row in rows if len(row) > 2]
    counters = [(row[0], row[1]) for row in rows if len(row) == 2]
    for names, numbers in zip(tables[::2], tables[1::2], strict=False):
        counters += zip(names, numbers, strict=False)
    return any(name in _FAILURES and number != "0" for name, number in counters)


def not_started(code: int | None, output: str) -> str | None:
    """Return why the sandbox did not start the command, if it did not."""
    if code == landlock.NOT_STARTED and landlock.NOT_STARTED_WORDS in output:
        return output.partition(landlock.NOT_STARTED_WORDS)[2].strip()
    return output.strip() if code and output.startswith("sandbox-exec: ") else None


def _lines_with(output: str, phrases: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Yield each line that has one of the phrases, and where it starts. `find` is many times faster than a pattern."""
    lowered = output.encode("ascii", "replace").lower()  # `str.lower` may change the length
    starts = set()
    for phrase in map(str.encode, phrases):
        end = 0
        for _ in range(_MOST_LINES):
            if (at := lowered.find(phrase, end)) < 0:
                break
            starts.add(max(lowered.rfind(b"\n", end, at) + 1, at - _LINE_LIMIT // 2))
            if (end := lowered.find(b"\n", at)) < 0:
                break
    for start in sorted(starts):
        end = output.find("\n", start, start + _LINE_LIMIT)
        yield plain(output[start : end if end >= 0 else start + _LINE_LIMIT]).rstrip(), start


def _before(output: str, start: int) -> str:
    """Return the three lines before a place."""
    return "\n".join(output[max(0, start - _LINE_LIMIT) : start].splitlines()[-3:])


def _paths(line: str) -> list[str]:
    found = _QUOTED.findall(line) or _BARE.findall(_SPEAKER.sub("", line.strip()))
    return [os.path.normpath(path) for path in found if not _SOURCE_PLACE.search(path)]


def _says_unwritten(line: str) -> bool:
    return "/" in line and _says_denied(line) and not (_CONNECTING.search(line) or _NOT_A_WRITE.search(line))


def _says_denied(line: str) -> bool:
    return bool(_DENIED_WORDS.search(line.lower()))  # "filePermissions" is no EPERM


def _says_unreached(line: str) -> bool:
    lowered = line.lower()
    if any(phrase in lowered for phrase in _UNREACHED):
        lowered = _NOT_A_SERVER.sub("", lowered)
        if any(phrase in lowered for phrase in _UNREACHED if phrase != "enotfound") or "ENOTFOUND" in line:
            return True
    return _says_denied(line) and bool(_CONNECTING.search(line))


def _without_passwords(line: str) -> str:
    line = re.sub(r"(?<=://)[^\s/]*@|(?<![^\s'\"(=])[^\s:/'\"(=]+:[^\s/]+@", "", line)
    return re.sub(r"(?i)\b(password|token)=[^\s&]+", r"\1=***", line)
