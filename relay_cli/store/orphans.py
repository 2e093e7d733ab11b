"""End everything that a child started, also what left its process group by `timeout`, `set -m` or `setsid`."""

import os
import signal
import sys
import time
from collections.abc import Set
from contextlib import suppress

import psutil

GRACE_SECONDS = 2


def end(variable: str, mark: str, group: int | None = None, older: Set[int] = frozenset()) -> None:
    """Terminate, then kill, each process that has the mark in that variable or is in the group, and its descendants.

    `older` holds processes that ran before the child did, and so need no look.
    """
    found = _find(variable, mark, group, older)
    _send(found, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_is_running, found)) and time.monotonic() < deadline:
        time.sleep(0.02)
    ended: set[psutil.Process] = set()
    while found := (found | _find(variable, mark, group, older)) - ended:  # one may have started another meanwhile
        _send(found, signal.SIGKILL)
        ended |= found


def _find(variable: str, mark: str, group: int | None, older: Set[int]) -> set[psutil.Process]:
    found, children = set(), dict[int, list[psutil.Process]]()
    for pid in set(psutil.pids()) - older - {os.getpid(), group}:  # the group's leader is its tether
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            if os.getpgid(pid) == group or mark in process.environ().get(variable, "").split():
                found.add(process)
    parents = list(found)
    while parents:
        offspring = children.pop(parents.pop().pid, [])
        parents += offspring
        found.update(offspring)
    return found


def _send(processes: set[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _is_running(process: psutil.Process) -> bool:
    """Whether a process still runs. It is not reaped, so that its parent can get its exit code."""
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    end(sys.argv[1], sys.argv[2], os.getpgrp())
