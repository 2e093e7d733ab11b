"""Run one of a repository's commands: streamed, logged, time-limited, and with no more access than its author."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from relay_cli import agents
from relay_cli.checkouts.checkout import Checkout
from relay_cli.git import cache
from relay_cli.store import outputs, paths, processes
from relay_cli.text import Progress, plain

LINE_LIMIT = 65_536


class Ran(NamedTuple):
    code: int | None  # None when it ran out of time
    seconds: float
    timeout: float
    output: str  # as much as its log keeps, less any terminal escapes

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def outcome(self) -> str:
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
) -> Ran:
    """`show` turns each line of output into what is logged and reported."""
    argv = checkout.confine(["/bin/sh", "-c", command], checkout.folder)
    paths.make_dir(log.parent)
    cache.clear()
    started = time.monotonic()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def is_in_time() -> bool:
        return time.monotonic() - started < timeout

    with closing(outputs.Log(log)) as kept, closing(outputs.Echo(report, log, agents.in_agent_shell())) as echo:
        kept.write(f"$ {command}\n".encode())
        first = kept.size
        with processes.tethered(argv, cwd=checkout.folder, env=env, **streams) as child:
            pieces = (
                map(show, processes.lines(child, is_in_time, LINE_LIMIT))
                if show
                else processes.chunks(child, is_in_time)
            )
            for piece in pieces:
                kept.write(piece)
                echo.write(piece)
            code, seconds = child.poll(), round(time.monotonic() - started, 2)
        return Ran(code, seconds, timeout, plain(kept.read(first).decode(errors="replace")))


def tail(log: Path | str, lines: int = 30) -> str:
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 6000))
            return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])
    except FileNotFoundError:
        return ""
