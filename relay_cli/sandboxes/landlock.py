"""Confine a command on Linux, with Landlock and whichever namespaces can be made.

This file is also the launcher, which Python runs with nothing but its standard library.
"""

from __future__ import annotations

import ctypes
import os
import signal
import stat
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

if __name__ != "__main__":
    import subprocess
    import tempfile

    from relay_cli.sandboxes.protocol import Abilities, Rules

name = "Landlock"
NOT_STARTED = 125  # the launcher's own failure, as with `env` and `timeout`
NOT_STARTED_WORDS = "relay: the sandbox could not be set up, so the command did not run: "

_LAUNCHER = (sys.executable, "-I", "-S", os.path.abspath(__file__))
# Best first. Root needs no user namespace, and nothing can be mounted inside another Landlock sandbox.
_NAMESPACE_CHOICES = ("net,mount", "user,net,mount", "net", "user,net", "mount", "user,mount", "")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")

# From the kernel's headers. These system calls have the same numbers on x86, Arm, RISC-V, PowerPC and s390.
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 428, 429, 442, 444, 445, 446
_CLONE_FLAGS = {"user": 0x10000000, "net": 0x40000000, "mount": 0x20000}
_AT_FDCWD, _AT_RECURSIVE, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 0x8000, 1, 4
_MS_REC, _MS_PRIVATE, _MOUNT_ATTR_RDONLY = 1 << 14, 1 << 18, 1
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 1, 4, 38
_AF_UNIX, _SOCK_DGRAM, _SIOCSIFFLAGS, _IFF_UP = 1, 2, 0x8914, 1
_RULE_PATH, _RULE_PORT = 1, 2
_WRITE_FILE, _REFER, _TRUNCATE, _IOCTL_DEV, _RESOLVE_UNIX = 1 << 1, 1 << 13, 1 << 14, 1 << 15, 1 << 16
_REMOVE_AND_MAKE, _MAKE_DEVICE = 0x1FF0, 1 << 6 | 1 << 11
_CONNECT_TCP, _SCOPE_ABSTRACT_UNIX, _SCOPE_SIGNAL = 2, 1, 2
_RIGHTS_SINCE = {1: _WRITE_FILE | _REMOVE_AND_MAKE, 2: _REFER, 3: _TRUNCATE, 5: _IOCTL_DEV, 9: _RESOLVE_UNIX}
_TCP_SINCE, _SCOPES_SINCE = 4, 6

_libc = ctypes.CDLL(None, use_errno=True)


def abilities(outer: tuple[str, ...] = ()) -> Abilities:
    version, namespaces = _probed(outer)
    if "net" in namespaces:
        return Abilities(True, "private")
    return Abilities(version > 0, "filtered" if version >= _TCP_SINCE else "open")


def wrap(argv: Sequence[str], rules: Rules) -> list[str]:
    namespaces = set(_probed(rules.outer)[1])
    if rules.has_network:
        namespaces = namespaces - {"net"} if "mount" in namespaces else set()
    port = "any" if rules.has_network else str(rules.port)
    paths = [os.path.realpath(path) for path in (rules.notes, *rules.writable)]
    return [*_LAUNCHER, ",".join(sorted(namespaces)), port, *paths, "--", *argv]


@cache
def _probed(outer: tuple[str, ...]) -> tuple[int, list[str]]:
    """Return Landlock's version, 0 if it does not work, and the namespaces that can be made."""
    try:
        with tempfile.TemporaryDirectory() as folder:  # an outer sandbox opens the folder that it starts in
            argv = [*outer, *_LAUNCHER]
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=folder)
        version, *namespaces = done.stdout.split()
        return int(version), namespaces
    except (OSError, ValueError):
        return 0, []


def _probe() -> None:
    """Print what works. Each try has a process of its own, as a half-made namespace cannot be left again."""
    for choice in _NAMESPACE_CHOICES:
        namespaces = choice.split(",")
        if not (child := os.fork()):
            try:
                _enter(namespaces, [])
                _restrict([], None, False)
                os._exit(0 if _is_refused(os.devnull) else 1)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            print(_version(), *namespaces)
            return


def _is_refused(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_WRONLY))
    except PermissionError:
        return True
    return False


def _launch(namespaces: list[str], port: int | None, notes: str, writable: list[str], argv: list[str]) -> None:
    """Become the command, confined. A port of None leaves the network open."""
    env = _original_environment()
    noted = os.open(notes, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    _enter(namespaces, writable)
    if "net" in namespaces:
        _fork_and_watch(noted)
    devices = [f"/dev/{device}" for device in _DEVICES if os.path.exists(f"/dev/{device}")]
    _restrict([*writable, *devices, *_output_files()], port, "net" in namespaces)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def _original_environment() -> dict[bytes, bytes]:
    """Read the environment as it was given: Python adds LC_CTYPE to its own in the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {key: value for key, _, value in entries if key}


def _output_files() -> list[str]:
    """Return the files that output goes to, as `> /dev/stderr` opens such a file again."""
    streams = [f"/proc/self/fd/{number}" for number in (1, 2)]
    return [path for path in streams if os.path.isfile(path) and os.path.exists(os.readlink(path))]


def _call(function: str, *arguments: int | bytes | None) -> int:
    values = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*values)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}({arguments[0]!r}): {os.strerror(number)}")
    return result


def _enter(namespaces: list[str], writable: list[str]) -> None:
    user, group = os.geteuid(), os.getegid()
    if flags := sum(_CLONE_FLAGS.get(each, 0) for each in namespaces):
        _call("unshare", flags)
    if "user" in namespaces:
        for file_name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            with open(f"/proc/self/{file_name}", "w") as file:
                file.write(text)
    if "net" in namespaces:
        socket = _call("socket", _AF_UNIX, _SOCK_DGRAM, 0)
        _call("ioctl", socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        os.close(socket)
    if "mount" in namespaces:
        _mount_read_only(writable)


def _mount_read_only(writable: list[str]) -> None:
    """Make all but `writable` read-only, since Landlock does not stop chmod, chown or utime."""
    _call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)  # or what follows would reach the real mounts
    if "/" in writable:
        return
    # A file cannot be renamed from one mount to another, so a folder inside another gets none of its own.
    tops = {os.fsencode(path) for path in writable if not any(path.startswith(f"{other}/") for other in writable)}
    copies = {top: _call("syscall", _OPEN_TREE, _AT_FDCWD, top, _OPEN_TREE_CLONE | _AT_RECURSIVE) for top in tops}
    attributes = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, b"/", _AT_RECURSIVE, attributes, len(attributes))
    if os.path.isdir("/dev/shm") and not any(top.startswith(b"/dev/shm") for top in tops):
        _call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", 0, b"size=1g")
    for top, copy in copies.items():
        _call("syscall", _MOVE_MOUNT, copy, b"", _AT_FDCWD, top, _MOVE_MOUNT_F_EMPTY_PATH)
        os.close(copy)
    os.chdir(os.getcwd())  # the current folder is still the one under the new mount


def _version() -> int:
    return _call("syscall", _CREATE_RULESET, None, 0, 1)


def _restrict(writable: list[str], port: int | None, has_own_network: bool) -> None:
    version = _version()
    rights = sum(right for since, right in _RIGHTS_SINCE.items() if version >= since)
    scopes = _SCOPE_SIGNAL | _SCOPE_ABSTRACT_UNIX if version >= _SCOPES_SINCE else 0
    if port is None:
        rights &= ~_RESOLVE_UNIX
        scopes &= ~_SCOPE_ABSTRACT_UNIX
    ports = _open_ports(port) if port is not None and not has_own_network and version >= _TCP_SINCE else set()
    handled = struct.pack("3Q", rights, _CONNECT_TCP if ports else 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path in writable:
        opened = os.open(path, os.O_PATH)
        is_folder = stat.S_ISDIR(os.fstat(opened).st_mode)
        allowed = rights & (~_MAKE_DEVICE if is_folder else ~(_REMOVE_AND_MAKE | _REFER))
        _call("syscall", _ADD_RULE, ruleset, _RULE_PATH, struct.pack("=Qi", allowed, opened), 0)
        os.close(opened)
    _allow_ports(ruleset, ports)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow_ports(ruleset: int, ports: set[int]) -> None:
    """Add a rule for each, as Landlock has none for a range. There are some 28,000, for which `_call` is too slow."""
    number, target, kind, flags = map(ctypes.c_long, (_ADD_RULE, ruleset, _RULE_PORT, 0))
    for port in ports:
        if _libc.syscall(number, target, kind, struct.pack("2Q", _CONNECT_TCP, port), flags) < 0:
            raise OSError(ctypes.get_errno(), f"port {port} could not be opened")


def _open_ports(port: int) -> set[int]:
    """Return the run's own port, and those that the kernel may give a server which the run starts."""
    first, last = map(int, _read("/proc/sys/net/ipv4/ip_local_port_range").split())
    sockets = [line.split() for line in (_read("/proc/net/tcp") + _read("/proc/net/tcp6")).splitlines()]
    listening = {int(fields[1].rpartition(":")[2], 16) for fields in sockets if fields[3] == "0A"}
    return set(range(first, last + 1)) - listening | {port}


def _read(path: str) -> str:
    with suppress(FileNotFoundError), open(path) as file:  # a kernel may lack IPv6
        return file.read()
    return ""


def _fork_and_watch(notes: int) -> None:
    """Return in a child. The parent notes the network's counters, which go with its last process, and ends alike."""
    passed_on = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
    awaited = {*passed_on, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an ignored one would lose the exit code
    if not (child := os.fork()):
        _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        signal.signal(signal.SIGCHLD, on_child_exit)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    ended = 0
    while not ended:
        number = signal.sigwait(awaited)
        if number in passed_on:
            os.kill(child, number)
        ended, status = os.waitpid(child, os.WNOHANG)
        with suppress(OSError):
            os.pwrite(notes, (_read("/proc/net/snmp") + _read("/proc/net/snmp6")).encode(), 0)
    _end_with(os.waitstatus_to_exitcode(status))


def _end_with(code: int) -> None:
    if code < 0:
        _call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)  # the crash was not Python's, so leave no core of it
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        os.kill(os.getpid(), -code)
    os._exit(code)


def _main(arguments: list[str]) -> None:
    split = arguments.index("--")
    namespaces, port, notes, *writable = arguments[:split]
    try:
        _launch(namespaces.split(","), None if port == "any" else int(port), notes, writable, arguments[split + 1 :])
    except OSError as error:
        print(f"{NOT_STARTED_WORDS}{error}", file=sys.stderr)
        sys.exit(NOT_STARTED)


if __name__ == "__main__":
    if sys.argv[1:]:
        _main(sys.argv[1:])
    else:
        _probe()
