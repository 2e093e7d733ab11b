"""Run one of a repository's commands: streamed, logged, time-limited, and with no more access than its author."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from relay_cli.checkouts.checkout import Checkout
from relay_cli.store import memory, outputs, paths, processes
from relay_cli.text import Progress, plain

LINE_LIMIT = 65_536


class Limits(NamedTuple):
    """What a command may take, beyond having a timeout of its own."""

    seconds: float | None = None
    deadline: float | None = None  # by time.monotonic()
    memory: int | None = None  # bytes, for all of its processes together

    def timeout(self, own: float) -> float:
        """Return the seconds that a command gets if it starts now."""
        left = None if self.deadline is None else max(0, round(self.deadline - time.monotonic(), 2))
        return min(limit for limit in (own, self.seconds, left) if limit is not None)


NO_LIMITS = Limits()


class Ran(NamedTuple):
    code: int | None  # None when it ran out of time
    seconds: float
    timeout: float
    output: str  # as much as its log keeps, less any terminal escapes
    memory: int = 0  # the most bytes that its processes were seen to hold together
    is_out_of_memory: bool = False  # it was killed for passing its limit

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def outcome(self) -> str:
        if self.is_out_of_memory:
            return f"was stopped on taking {self.memory >> 20:,} MB of memory"
        if self.code is None:
            return f"timed out after {self.timeout:g} s"
        return "passed" if self.passed else f"failed with exit code {self.code}"


def run(
    checkout: Checkout,
    command: str,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    report: Progress,
    show: Callable[[bytes], bytes] | None = None,
    limits: Limits = NO_LIMITS,
) -> Ran:
    """`show` turns each line of output into what is logged and reported."""
    timeout = limits.timeout(timeout)
    if not timeout or checkout.is_cancelled():
        return Ran(None, 0, timeout, "")
    argv = checkout.confine(["/bin/sh", "-c", command], checkout.folder)
    paths.make_dir(log.parent)
    started, mark = time.monotonic(), os.urandom(8).hex()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def is_too_large() -> bool:
        return limits.memory is not None and meter.peak > limits.memory

    def may_go_on() -> bool:
        if checkout.apart or limits.memory:
            meter.measure()
        return time.monotonic() - started < timeout and not is_too_large() and not checkout.is_cancelled()

    with closing(outputs.Log(log)) as kept, closing(outputs.Echo(report, log, checkout.is_watched_by_agent)) as echo:
        kept.write(f"$ {command}\n".encode())
        first, meter = kept.size, memory.Meter(mark)
        with processes.tethered(argv, cwd=checkout.folder, env={**env, processes.MARKS: mark}, **streams) as child:
            meter.follow(child.pid)
            chunks = (
                map(show, processes.lines(child, may_go_on, LINE_LIMIT)) if show else processes.chunks(child, may_go_on)
            )
            try:
                for chunk in chunks:
                    kept.write(chunk)
                    echo.write(chunk)
                code, seconds = child.poll(), round(time.monotonic() - started, 2)
            finally:
                if checkout.apart or is_too_large():
                    meter.kill()
        output = plain(kept.read(first).decode(errors="replace"))
        return Ran(-signal.SIGKILL if is_too_large() else code, seconds, timeout, output, meter.peak, is_too_large())


def tail(log: Path | str, lines: int = 30) -> str:
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 6000))
            return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])
    except FileNotFoundError:
        return ""
