"""Reading the end of an agent's transcript: one JSON object a line, most with a `timestamp`."""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any


def newest_first(path: Path, since: float, limit: int = 256 << 10) -> Iterator[tuple[float, dict[str, Any]]]:
    """Yield the entries made since then, each with its time, from the last `limit` bytes."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_mtime < since - 1:  # a file's time can lag the clock
                return
            file.seek(max(0, status.st_size - limit))
            lines = file.read().splitlines()
    except OSError:
        return
    for line in reversed(lines):
        try:
            entry = json.loads(line)
            made = time_of(entry)
        except (ValueError, KeyError, TypeError):
            continue
        if made >= since:
            yield made, entry
        elif made < since - 60:  # entries are only roughly in order
            return


def time_of(entry: dict[str, Any]) -> float:
    """Return when an entry was written."""
    return datetime.fromisoformat(entry["timestamp"]).timestamp()
