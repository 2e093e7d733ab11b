"""Give a new tab its caller's environment.

A tab starts with the multiplexer's environment, and the caller's holds keys, which must reach neither an argument
list nor a file. So it goes through a private pipe, read once.
"""

import errno
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from relay_cli.errors import RelayError

T = TypeVar("T")
TIMEOUT = 30
_THE_TABS_OWN = ("TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "PWD")


def start(opener: Callable[[list[str]], T], argv: Sequence[str], env: Mapping[str, str]) -> T:
    """Have `opener` run a command line that becomes `argv` with `env`."""
    with tempfile.TemporaryDirectory(prefix="relay-tab-") as folder:
        pipe = os.path.join(folder, "pipe")
        os.mkfifo(pipe, 0o600)
        opened = opener([sys.executable, "-P", "-m", __name__, pipe])
        with open(_when_read(pipe), "w") as writer:
            json.dump({"argv": list(argv), "env": dict(env)}, writer)
    return opened


def _when_read(pipe: str) -> int:
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:  # which means that nobody reads yet
                raise
            time.sleep(0.01)
        else:
            os.set_blocking(descriptor, True)
            return descriptor
    raise RelayError(f"the new tab did not start its command within {TIMEOUT} s")


def _is_the_tabs(name: str) -> bool:
    return name in _THE_TABS_OWN or name.startswith("HERDR_")


def _receive(pipe: str) -> None:
    signal.alarm(TIMEOUT)  # the caller may have been killed
    with open(pipe) as reader:
        given = json.load(reader)
    signal.alarm(0)
    env = {name: value for name, value in given["env"].items() if not _is_the_tabs(name)}
    env |= {name: value for name, value in os.environ.items() if _is_the_tabs(name)}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that outlasts an exec
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(given["argv"][0], given["argv"], env)


if __name__ == "__main__":
    _receive(sys.argv[1])
