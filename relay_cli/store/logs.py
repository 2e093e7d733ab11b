"""Append-only logs, one JSON object a line."""

from __future__ import annotations

import fcntl
import json
import os

from relay_cli.store.clock import stamp

TYPE_CHECKING = False  # `relay hook` imports this module, and cannot afford `typing` or `pathlib`
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any


def append(path: Path | str, entry: dict[str, Any], durable: bool = True) -> None:
    """Add an entry, stamped with `time`. The folder must exist."""
    line = json.dumps({"time": stamp(), **entry}).encode() + b"\n"
    with open(path, "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            line = b"\n" + line  # a writer died mid-line: do not join its remains
        file.write(line)
        file.flush()
        if durable:
            os.fsync(file.fileno())


def read(path: Path | str) -> list[dict[str, Any]]:
    return read_from(path, 0)[0]


def read_end(path: Path | str, size: int) -> list[dict[str, Any]]:
    """Return the entries that are whole within the last `size` bytes."""
    try:
        return read_from(path, max(0, os.stat(path).st_size - size))[0]
    except FileNotFoundError:
        return []


def read_from(path: Path | str, offset: int) -> tuple[list[dict[str, Any]], int]:
    """Return the complete entries after a byte offset, and the offset to go on from."""
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    whole = data[: data.rfind(b"\n") + 1]
    entries = []
    for line in whole.splitlines():
        try:
            entry = json.loads(line)
        except ValueError:
            continue  # the remains of a writer that died mid-line
        if isinstance(entry, dict):
            entries.append(entry)
    return entries, offset + len(whole)
