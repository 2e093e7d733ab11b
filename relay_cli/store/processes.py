"""Run a child that cannot outlive Relay, and can be ended together with everything it started."""

import os
import select
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

# A child in a process group of its own gets no signal when Relay is killed. So a second member of
# the group waits on a pipe that only Relay holds, and ends everything when the pipe closes.
_TETHER = """trap '' TERM INT HUP; read _; "$@" || { kill -TERM 0; sleep 2; }; kill -KILL 0"""
MARKS = "RELAY_TETHERS"  # inherited by all that a tethered child starts, and so the way to find it
GRACE_SECONDS = 2
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0005, 0.016


@contextmanager
def tethered(argv: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a child in a new process group. All that it starts ends when the block does or when Relay dies.

    A child that exits by itself may leave a daemon, such as Gradle's, which has left both the group and its output.
    """
    quiet, mark = subprocess.DEVNULL, os.urandom(8).hex()
    env = os.environ if options.get("env") is None else options["env"]
    marks = [*os.environ.get(MARKS, "").split(), *env.get(MARKS, "").split(), mark]
    options["env"] = {**env, MARKS: " ".join(dict.fromkeys(marks))}
    watch = ["/bin/sh", "-c", _TETHER, "sh", sys.executable, "-P", "-m", "relay_cli.store.orphans", MARKS, mark]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0) as tether:
        child = subprocess.Popen(argv, process_group=tether.pid, **options)
        try:
            yield child
        finally:
            if (code := child.poll()) is None or code < 0 or _output_is_held(child):
                from relay_cli.store import orphans  # only a run that was cut short pays for the search

                orphans.end(MARKS, mark, tether.pid)
            signal_group(tether.pid, signal.SIGKILL)
            with child:  # closes its pipes and reaps it
                pass


def _output_is_held(child: "subprocess.Popen[bytes]") -> bool:
    if not child.stdout:
        return False
    poller = select.poll()
    poller.register(child.stdout, select.POLLIN)
    return not any(events & select.POLLHUP for _, events in poller.poll(0))


def chunks(child: "subprocess.Popen[bytes]", keep_waiting: Callable[[], bool]) -> Iterator[bytes]:
    """Yield the child's stdout as it comes, until it exits or `keep_waiting` says no.

    Its exit counts, not the end of its output: a server that it left running keeps the pipe open, and may write to it.
    """
    assert child.stdout
    exited, pause = None, _SHORTEST_PAUSE
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while keep_waiting():
            exited = exited or (time.monotonic() if child.poll() is not None else None)
            is_last = exited and time.monotonic() - exited > 1
            chunk = os.read(child.stdout.fileno(), 1 << 16) if selector.select(0 if exited else 0.1) else None
            if chunk:
                yield chunk
            if is_last or (exited and not chunk):
                break
            if chunk == b"":
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
            elif chunk and len(chunk) < 4096:  # a runner that prints a dot for each test would cost a round for each
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                pause = _SHORTEST_PAUSE


def lines(
    child: "subprocess.Popen[bytes]", keep_waiting: Callable[[], bool], longest: int | None = None
) -> Iterator[bytes]:
    """Yield the child's stdout in lines, with their ends. One longer than `longest` comes in pieces."""
    pending = b""
    for chunk in chunks(child, keep_waiting):
        *whole, pending = (pending + chunk).split(b"\n")
        yield from (line + b"\n" for line in whole)
        if longest and len(pending) > longest:
            yield pending
            pending = b""
    if pending:
        yield pending


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM of a group of zombies
        os.killpg(group, number)


@contextmanager
def attached(argv: Sequence[str], lock: int, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a child in Relay's own process group, so that it has the terminal. If Relay dies, so does the child.

    Until then a second process keeps `lock` held, so that nobody takes the child for gone while it runs.
    """
    watch = "read _; kill $0; for _ in 1 2 3 4 5 6 7 8 9; do kill -0 $0 || exit; sleep 0.2; done; kill -KILL $0"
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(argv, **options)
    with subprocess.Popen(
        ["/bin/sh", "-c", watch, str(child.pid)],
        stdin=subprocess.PIPE,
        stdout=lock,
        stderr=quiet,
        start_new_session=True,
    ) as tether:
        try:
            yield child
        finally:
            if child.poll() is None:
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(5 * GRACE_SECONDS)
                child.kill()
            tether.kill()
            child.wait()
