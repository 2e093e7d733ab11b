"""Follow the processes that a child starts, and measure the memory that they hold together."""

import os
import time
from contextlib import suppress

import psutil

from relay_cli.store import orphans, processes

_INTERVAL = 0.05


class Meter:
    """Make one before the child starts: no process that runs by then can be the child's, so none of them is read."""

    def __init__(self, mark: str) -> None:
        self.peak = 0  # bytes
        self._mark = mark
        self._group: int | None = None
        self._members: dict[int, psutil.Process] = {}
        self._older = set(psutil.pids())
        self._seen = set(self._older)
        self._next_reading = 0.0

    def follow(self, child: int) -> None:
        """`child` is from `processes.tethered`, with the mark among the `processes.MARKS` of its environment."""
        with suppress(ProcessLookupError):  # macOS says so of a child that has already exited
            self._group = os.getpgid(child)

    def measure(self) -> None:
        """Take a reading, unless the last is recent."""
        if time.monotonic() >= self._next_reading:
            self._find_members()
            self.peak = max(self.peak, sum(map(_resident, self._members.values())))
            self._next_reading = time.monotonic() + _INTERVAL

    def kill(self) -> None:
        """Kill them all, daemons too. They get no time to tidy up, in which they could take gigabytes more."""
        self._find_members()
        for process in self._members.values():
            with suppress(psutil.Error):
                process.kill()
        orphans.end(processes.MARKS, self._mark, self._group, self._older)

    def _find_members(self) -> None:
        present = {pid for pid in psutil.pids() if pid != self._group}  # the group's leader is its tether
        self._members = {pid: process for pid, process in self._members.items() if pid in present}
        for pid in sorted(present - self._seen):
            with suppress(psutil.Error, OSError):
                if self._is_member(process := psutil.Process(pid)):
                    self._members[pid] = process
        self._seen = present
        self._older &= present  # the number of one that has ended may be given out again

    def _is_member(self, process: psutil.Process) -> bool:
        if os.getpgid(process.pid) == self._group or process.ppid() in self._members:
            return True
        return self._mark in process.environ().get(processes.MARKS, "").split()


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0
