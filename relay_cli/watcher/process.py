"""Start, replace and run the watcher process. It is alive while it holds its lock."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import relay_cli
from relay_cli import terminals
from relay_cli.errors import RelayError
from relay_cli.programs import patrols
from relay_cli.projects import watches
from relay_cli.sessions import launches
from relay_cli.store import files, locks, paths
from relay_cli.terminals import handover
from relay_cli.watcher import journal

TICK_SECONDS = 0.5
TIMEOUT = 60
TAB_TAG = "@watcher"


def is_running() -> bool:
    return locks.is_held(watches.process_lock())


def is_wanted() -> bool:
    return any(watches.active()) or bool(patrols.active())


def ensure(restart: bool = False) -> None:
    """Have this Relay's watcher run, if there is anything to watch."""
    with locks.locked(paths.lock_file("watcher-start")):
        if is_running() and (restart or files.read_text(paths.watcher_build()) != _build()):
            paths.watcher_build().unlink(missing_ok=True)  # which tells it to leave
            _wait(running=False)
        if not is_running() and is_wanted():
            launches.in_background(["pr", "watch", "serve"], paths.watcher_errors())
            _wait(running=True)
            with suppress(RelayError):  # the tab is only a view of the log
                _open_tab()


def serve() -> None:
    """Run the watcher until nothing is watched. After an upgrade, it restarts as the new Relay."""
    build, taken = _build(), RelayError("a watcher is running already")
    while True:
        with locks.locked(watches.process_lock(), busy=taken):
            files.write_text(paths.watcher_build(), build)
            journal.note("watcher", f"started, version {relay_cli.__version__}")
            why = _work(build)
            journal.note("watcher", f"stopped: {why}")
        if why == "upgraded":
            os.execv(sys.executable, [*launches.RELAY, "pr", "watch", "serve"])
        # A watch that began while this was leaving saw the lock held, and started no other.
        if why == "replaced" or not is_wanted():
            return


def _work(build: str) -> str:
    from relay_cli.watcher.patrol import Patroller
    from relay_cli.watcher.polling import Poller

    over = threading.Event()
    # A thread each, so that a slow GitHub does not delay the patrol.
    workers = [_Worker(Poller(time.time).step, over), _Worker(Patroller(time.time).step, over)]
    try:
        while not over.wait(TICK_SECONDS):
            if not paths.watcher_build().exists():
                return "replaced"
            if _build() not in (build, ""):
                time.sleep(3)  # let the installer finish
                return "upgraded"
            if all(worker.due is None for worker in workers):
                break
        return "nothing is watched"
    finally:
        over.set()
        for worker in workers:
            worker.join(TIMEOUT / 2)


class _Worker(threading.Thread):
    """A thread that calls `step` at the time that it last returned, and whenever the signal file changes."""

    def __init__(self, step: Callable[[], float | None], over: threading.Event) -> None:
        super().__init__(daemon=True)
        self._step, self._over = step, over
        self.due: float | None = 0
        self.start()

    def run(self) -> None:
        last_signal = None
        while not self._over.is_set():
            signal_file = _identity(watches.signal_file())
            if signal_file != last_signal or (self.due is not None and time.time() >= self.due):
                last_signal, self.due = signal_file, 0
                try:
                    self.due = self._step()
                except Exception as error:  # a broken config or a full disk may be mended
                    self.due = time.time() + TIMEOUT
                    with suppress(OSError):
                        journal.note("watcher", str(error))
            self._over.wait(TICK_SECONDS)


def _open_tab() -> None:
    if (place := terminals.surrounding()) is None:
        return
    terminal = terminals.of(place)
    if all(tab.tag != TAB_TAG for tab in terminal.tabs(place.server)):
        argv = [*launches.RELAY, "pr", "watch", "status", "--follow"]
        opener = lambda first: terminal.open("relay-watch", TAB_TAG, first, paths.home())  # noqa: E731
        handover.start(opener, argv, launches.outside_session())


def _wait(running: bool) -> None:
    deadline = time.monotonic() + TIMEOUT
    while (is_running() and (not running or paths.watcher_build().exists())) != running and is_wanted():
        if time.monotonic() > deadline:
            raise RelayError(f"the watcher did not {'start' if running else 'stop'}: see {paths.watcher_errors()}")
        time.sleep(0.02)


def _build() -> str:
    """Return an id for the installed code. It changes at each install, even of the same version."""
    identity = _identity(Path(relay_cli.__file__))
    return identity and f"{relay_cli.__file__} {identity}"


def _identity(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_ino} {status.st_mtime_ns}"
