"""Terminal multiplexers, one module each behind `protocol.Terminal`."""

import os

from relay_cli.terminals import herdr, tmux
from relay_cli.terminals.protocol import Tab, Terminal

_TERMINALS: dict[str, Terminal] = {"herdr": herdr, "tmux": tmux}


def current() -> Terminal:
    return _TERMINALS["herdr" if os.environ.get("HERDR_ENV") == "1" else "tmux"]


def of(tab: Tab) -> Terminal:
    return _TERMINALS[tab.terminal]


def is_present() -> bool:
    """Whether the user is working inside tmux or Herdr."""
    return os.environ.get("HERDR_ENV") == "1" or bool(os.environ.get("TMUX"))


def surrounding() -> Tab | None:
    """Return the multiplexer that this process runs under, as a `Tab` with no pane, for notifications."""
    server = os.environ.get("HERDR_WORKSPACE_ID") or os.environ.get("TMUX", "").rsplit(",", 2)[0]
    return Tab(current().name, server, "", "") if is_present() else None
