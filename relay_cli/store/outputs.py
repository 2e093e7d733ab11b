"""Keep and show a command's output, however much of it there is."""

import os
import time
from collections import deque
from collections.abc import Callable
from io import FileIO
from pathlib import Path

LOG_LIMIT = 10_000_000
_HALF = LOG_LIMIT // 2 - 100  # leaves room for the line that marks the gap
_LONGEST_LINE = 2000
_FOR_PEOPLE, _FOR_AGENTS = (5000, 1_000_000), (150, 8000)  # lines and bytes shown as they come


class Log:
    """Appends to a file, which keeps the head and the tail of what does not fit its limit."""

    def __init__(self, path: Path) -> None:
        if path.exists() and path.stat().st_size > _HALF // 2:  # an earlier run's would crowd out this one's head
            path.replace(f"{path}.old")
        self._file = FileIO(path, "a+")
        self.size = self._file.seek(0, os.SEEK_END)
        self._tail: deque[bytes] = deque()
        self._held = self._left_out = 0
        self._next_save = 0.0

    def write(self, data: bytes) -> None:
        if room := _HALF - self.size:
            self.size += self._file.write(data[:room])
            data = data[room:]
        if not data:
            return
        self._tail.append(data)
        self._held += len(data)
        while self._held > _HALF:
            dropped = len(self._tail.popleft())
            self._held, self._left_out = self._held - dropped, self._left_out + dropped
        if time.monotonic() >= self._next_save:  # for whoever follows the file, and in case of a kill
            self._save_tail()

    def read(self, start: int) -> bytes:
        self._save_tail()
        self._file.seek(start)
        return self._file.readall()

    def close(self) -> None:
        with self._file:
            if self._next_save:
                self._save_tail()

    def _save_tail(self) -> None:
        self._next_save = 0.0
        if self._tail:
            gap = f"\n[Relay left out {self._left_out:,} bytes here]\n".encode() if self._left_out else b""
            self._file.truncate(self.size)
            self._file.write(b"".join([gap, *self._tail]))
            self._next_save = time.monotonic() + 2


class Echo:
    """Reports output line by line up to a limit, which is low for an agent, and then only how it ends."""

    def __init__(self, report: Callable[[str], None], log: Path, is_for_agent: bool) -> None:
        self._report, self._log = report, log
        self._is_for_agent = is_for_agent
        self._lines_left, self._bytes_left = _FOR_AGENTS if self._is_for_agent else _FOR_PEOPLE
        self._pending = b""
        self._next_update = 0.0  # when to show a person the latest line; set once the limit is reached

    def write(self, data: bytes) -> None:
        if not self._next_update:
            self._stream(data)
            return
        self._pending = (self._pending + data[-_LONGEST_LINE:])[-_LONGEST_LINE:]
        if not self._is_for_agent and time.monotonic() >= self._next_update:
            self._next_update = time.monotonic() + 2
            self._show(b"... " + b"".join(self._pending.splitlines()[-2:-1]))

    def close(self) -> None:
        for line in self._pending.splitlines()[-20:]:
            self._show(line)

    def _stream(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n", self._lines_left)
        for at, line in enumerate(lines):
            if len(line) > self._bytes_left:
                self._pending = b"\n".join([*lines[at:], self._pending])
                break
            self._show(line)
            self._lines_left, self._bytes_left = self._lines_left - 1, self._bytes_left - len(line)
        if self._pending and (not self._lines_left or len(self._pending) > self._bytes_left):
            self._report(f"[Too long to show. The log is {self._log}]")
            self._pending, self._next_update = self._pending[-_LONGEST_LINE:], time.monotonic() + 2

    def _show(self, line: bytes) -> None:
        self._report(line.decode(errors="replace"))
