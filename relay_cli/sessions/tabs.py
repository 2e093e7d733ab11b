"""Start a session in a tab of its own, and take the user to one."""

import time
from collections.abc import Sequence
from pathlib import Path

from relay_cli import terminals
from relay_cli.errors import RelayError
from relay_cli.sessions import launcher, launches, registry
from relay_cli.store import paths
from relay_cli.store.locks import locked
from relay_cli.terminals import handover

START_TIMEOUT = 60


def start(address: str, label: str, arguments: Sequence[str], cwd: Path, unless_live: bool = False) -> bool:
    """Run `relay ARGUMENTS` in an unfocused tab, and return once its session is up. False if one was live already."""
    with locked(paths.session_dir(address) / "starting.lock"):
        if registry.is_live(address):
            if unless_live:
                return False
            raise launcher.already_live(address)
        terminal, began = terminals.current(), time.time()
        argv = [*launches.RELAY, *arguments]
        tab = handover.start(
            lambda first: terminal.open(label, address, first, cwd),
            argv,
            launches.outside_session() | {"RELAY_TAB": address},
        )
        while True:
            is_open = registry.is_live(address) or tab in terminal.tabs(tab.server)
            if (session := registry.read(address)) and session.started >= began:
                return True
            if not is_open or time.time() > began + START_TIMEOUT:
                raise RelayError(
                    f"{label} did not start in its tab; to see why, start it here", f"relay {' '.join(arguments)}"
                )
            time.sleep(0.1)


def attach(address: str) -> None:
    name, session = address.partition("@")[0], registry.read(address)
    if not (session and registry.is_live(address)):
        again = (
            f"relay wrap -n {name} {session.agent if session else 'AGENT'}"
            if "@" in address
            else f"relay resume {name}"
        )
        raise RelayError(f"{name} has no live session", again)
    if session.tab is None:
        raise RelayError(f"{name} is running, but not in tmux or Herdr: look for the terminal that started it")
    terminals.of(session.tab).focus(session.tab)
