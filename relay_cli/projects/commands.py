"""Run one of a repository's commands: streamed, logged, time-limited, and with no more access than its author."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from relay_cli.git import answers
from relay_cli.projects import access
from relay_cli.projects.records import Project
from relay_cli.store import paths, processes
from relay_cli.wording import Report

LINE_LIMIT = 65_536


@dataclass(frozen=True)
class Ran:
    code: int | None  # None when it ran out of time
    seconds: float
    timeout: float

    @property
    def passed(self) -> bool:
        return self.code == 0

    @property
    def outcome(self) -> str:
        if self.code is None:
            return f"timed out after {self.timeout:g} s"
        return "passed" if self.passed else f"failed with exit code {self.code}"


def run(project: Project, command: str, cwd: Path, log: Path, timeout: float, report: Report) -> Ran:
    argv = access.confine(project, ["/bin/sh", "-c", command], cwd)
    # Python's bytecode would count as a change to the tree in a repository that does not ignore it.
    env = {"PYTHONDONTWRITEBYTECODE": "1", **os.environ, **access.variables(project)}
    paths.make_dir(log.parent)
    answers.forget()
    started = time.monotonic()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with log.open("ab", buffering=0) as kept, processes.tethered(argv, cwd=cwd, env=env, **streams) as child:
        kept.write(f"$ {command}\n".encode())
        for line in processes.lines(child, lambda: time.monotonic() - started < timeout, LINE_LIMIT):
            kept.write(line)
            report(line.decode(errors="replace").removesuffix("\n"))
        return Ran(child.poll(), round(time.monotonic() - started, 2), timeout)


def tail(log: Path | str, lines: int = 30) -> str:
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 6000))
            return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])
    except FileNotFoundError:
        return ""
