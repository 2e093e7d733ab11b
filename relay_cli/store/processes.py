"""Run a child that cannot outlive Relay, and can be ended together with everything it started."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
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
                _signal_group(tether.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(GRACE_SECONDS)
            _signal_group(tether.pid, signal.SIGKILL)
            if child:
                with child:  # closes its pipes and reaps it
                    pass


def _signal_group(group: int, number: int) -> None:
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
