"""Run a child that cannot outlive Relay, and can be ended together with everything it started."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

# A child in a process group of its own gets no signal when Relay is killed. So a second member of
# the group waits on a pipe that only Relay holds, and ends the group when the pipe closes.
_TETHER = "trap '' TERM INT HUP; read _; kill -TERM 0; sleep 2; kill -KILL 0"
GRACE_SECONDS = 2


@contextmanager
def tethered(argv: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """`Popen` in a new process group, which ends when the block does or when Relay dies."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _TETHER], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as tether:
        child = None
        try:
            child = subprocess.Popen(argv, process_group=tether.pid, **options)
            yield child
        finally:
            if child and child.poll() is None:
                signal_group(tether.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(GRACE_SECONDS)
            signal_group(tether.pid, signal.SIGKILL)
            if child:
                with child:  # closes its pipes and reaps it
                    pass


def lines(
    child: "subprocess.Popen[bytes]", keep_waiting: Callable[[], bool], longest: int | None = None
) -> Iterator[bytes]:
    """The child's stdout with its line ends, until it exits or `keep_waiting` says no.

    Its exit counts, not the end of its output: a server that it left running keeps the pipe open, and may write to it.
    A line that runs past `longest`, such as a progress bar's, comes in pieces.
    """
    assert child.stdout
    pending, exited = b"", None
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while keep_waiting():
            exited = exited or (time.monotonic() if child.poll() is not None else None)
            is_last = exited and time.monotonic() - exited > 1
            chunk = os.read(child.stdout.fileno(), 1 << 20) if selector.select(0 if exited else 0.1) else None
            if chunk:
                *whole, pending = (pending + chunk).split(b"\n")
                yield from (line + b"\n" for line in whole)
                if longest and len(pending) > longest:
                    yield pending
                    pending = b""
            if is_last or (exited and not chunk):
                break
            if chunk == b"":
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
    if pending:
        yield pending


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM of a group of zombies
        os.killpg(group, number)


@contextmanager
def attached(argv: Sequence[str], lock: int, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """`Popen` in Relay's own process group, so that it has the terminal. If Relay dies, so does the child.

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
