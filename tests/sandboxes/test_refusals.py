"""How programs word a refused write or connection."""

from pathlib import Path

import pytest

from relay_cli.sandboxes import refusals

WRITES = [
    "PermissionError: [Errno 13] Permission denied: '{}'",
    "E   OSError: [Errno 30] Read-only file system: '/run/own/a' -> '{}'",
    "ERROR: Could not install packages due to an OSError: [Errno 1] Operation not permitted: '{}'",
    "Error: EROFS: read-only file system, mkdir '{}'",
    "    shop_test.go:12: open {}: permission denied",
    "    /src/shop_test.go:12: mkdir {}: read-only file system",
    "rename /run/own/a {}: permission denied",
    "error: failed to create directory `{}`\n\nCaused by:\n  Read-only file system (os error 30)",
    'Error: Custom {{ kind: PermissionDenied, error: "Permission denied", path: "{}" }}',
    "java.io.FileNotFoundException: {} (Read-only file system)",
    "java.nio.file.AccessDeniedException: {}",
    "java.nio.file.FileSystemException: {}: Read-only file system",
    "/bin/sh: 1: cannot create {}: Permission denied",
    "/src/test.sh: line 3: {}: Read-only file system",
    "/usr/bin/mkdir: cannot create directory ‘{}’: Permission denied",
    "touch: {}: Operation not permitted",
    "\x1b[31mfatal: Unable to create '{}': Permission denied\x1b[0m\r",
    "error: could not lock config file {}: Read-only file system",
]
CONNECTIONS = [
    "ConnectionRefusedError: [Errno 111] Connection refused",
    "socket.gaierror: [Errno -3] Temporary failure in name resolution",
    "OSError: [Errno 101] Network is unreachable",
    "NewConnectionError('<HTTPConnection>: Failed to establish a new connection: [Errno 13] Permission denied')",
    'psycopg.OperationalError: connection to server on socket "/run/postgresql/.s.PGSQL.5432" failed: Permission denied',
    "redis.exceptions.ConnectionError: Error 13 connecting to localhost:6379. Permission denied.",
    "Error: connect EACCES 127.0.0.1:5432 - Local (0.0.0.0:0)",
    "npm error network request failed, reason: getaddrinfo ENOTFOUND registry.example",
    "dial unix /var/run/docker.sock: connect: permission denied",
    "dial tcp: lookup db.example: no such host",
    'Os { code: 111, kind: ConnectionRefused, message: "Connection refused" }',
    "java.net.UnknownHostException: db.example",
    "java.net.SocketException: Permission denied",
    "curl: (6) Could not resolve host: db.example",
    "curl: (7) Failed to connect to localhost port 80 after 0 ms: Couldn't connect to server",
]


@pytest.mark.parametrize("wording", WRITES)
@pytest.mark.parametrize("path", ["/home/a/.shop", "/home/a b/My Data/connection.db", "/run/owner"])
def test_refused_write_names_its_path(wording, path):
    output = f"before\n{wording.format(path)}\nafter\n" * 2
    assert refusals.folders(output, [Path("/run/own")]) == [Path(path)]
    assert refusals.folders(output, [Path("/run/own"), Path(path)]) == refusals.servers(output) == []


@pytest.mark.parametrize("line", CONNECTIONS)
def test_failed_connection_is_a_server_and_no_folder(line):
    output = f"before\n  {line}\nafter\n" * 2
    assert (refusals.servers(output), refusals.folders(output, [])) == ([line], [])


@pytest.mark.parametrize(
    "line",
    [
        "FileNotFoundError: [Errno 2] No such file or directory: '/home/a'",
        "ModuleNotFoundError: No module named 'shop'",
        "internal error: entered unreachable code",
        'Could not resolve "./shop"',
        "fork/exec /usr/bin/tool: permission denied",
        "PermissionError: [Errno 13] Permission denied: 'relative/file'",
        "PASS /src/filePermissions.test.js",
    ],
)
def test_other_failure_is_neither(line):
    assert refusals.servers(line) == refusals.folders(line, []) == []


def test_line_is_short_and_has_no_password():
    [line] = refusals.servers(
        "pg://ann:se@cret@db/x ann:secret@tcp(db) password=secret connection refused " + "x" * 999
    )
    assert line.startswith("pg://db/x tcp(db) password=*** connection refused") and len(line) == 200


def test_without_notes_nothing_was_seen(tmp_path):
    assert not refusals.tried_network(tmp_path / "none")
