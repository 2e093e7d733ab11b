"""A token that changes whenever the pages might, so that an idle page costs next to nothing."""

import os
import re
import threading
import time
from contextlib import suppress

import watchfiles

from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.projects import catalog, watches
from relay_cli.sessions import registry
from relay_cli.store import locks, paths

_NOISE = (".lock", ".tmp", "output.jsonl", "stderr.log", ".replies")
_AT_LEAST_EVERY = 60  # seconds; a run that was killed changes no file


class Changes:
    def __init__(self) -> None:
        self._count, self._is_blind, self._start = 0, False, os.urandom(4).hex()
        self._live: tuple[int, set[str]] = (-1, set())
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def token(self, page: str = "") -> str:
        """Return a text that changes whenever the pages might.

        A session that dies changes no file either, so the locks of the live ones are tried.
        """
        if self._live[0] != (count := self._count):
            self._live = (count, registry.live())
        alive = sum(map(registry.is_live, self._live[1])) + locks.is_held(watches.process_lock())
        period = int(time.time()) // (1 if self._is_blind else _AT_LEAST_EVERY)
        return f"{self._start}-{count}-{alive}-{_last_commit(page)}-{period}"

    def close(self) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        def matters(change: watchfiles.Change, path: str) -> bool:
            return not path.endswith(_NOISE)

        home = paths.make_dir(paths.home())
        try:
            for changed in watchfiles.watch(
                home,
                watch_filter=matters,
                debounce=300,
                step=100,
                stop_event=self._over,
                rust_timeout=300,
                yield_on_timeout=True,
            ):
                if changed or not self._count:  # the first covers what changed before the watching began
                    self._count += 1
        except (OSError, RuntimeError):  # the system's limit on watches; pages then reload each second
            self._is_blind = True


def _last_commit(page: str) -> str:
    """The commit of the project that a page shows. Committing changes nothing in Relay's home."""
    with suppress(RelayError, OSError):
        if re.fullmatch(r"/projects/\w[\w.-]*", page):
            project = catalog.load(catalog.status_dir("active") / page.rpartition("/")[2])
            return repository.ref_on_disk(project.worktree, f"refs/heads/{project.manifest.branch}") or ""
    return ""
