"""File locks. A process is alive if it holds its lock; the kernel frees the lock however it dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.store.paths import make_dir


@contextmanager
def locked(path: Path, busy: RelayError | None = None) -> Iterator[int]:
    """Hold the lock, waiting for it; with `busy`, raise that instead of waiting. Yields its descriptor."""
    make_dir(path.parent)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if busy is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            while not _take(descriptor, fcntl.LOCK_EX):
                if is_held(path):
                    raise busy
                time.sleep(0.005)  # it was only someone asking `is_held`
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path | str) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _take(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
