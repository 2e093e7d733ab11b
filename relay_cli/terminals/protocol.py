"""What Relay needs of a terminal multiplexer."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from relay_cli.errors import RelayError


@dataclass(frozen=True)
class Tab:
    """A pane that Relay has tagged. Ids are reused, so an adapter checks the tag before it acts on one."""

    terminal: str
    server: str  # tmux's socket, or Herdr's workspace
    pane: str
    tag: str


class Terminal(Protocol):
    name: str

    def version(self) -> str:
        """Return the multiplexer's name and version. Raises if that is too old."""

    def open(self, label: str, tag: str, argv: Sequence[str], cwd: Path) -> Tab:
        """Run a command in a new tab that does not take the focus, and closes when the command ends."""

    def claim(self, tag: str) -> Tab | None:
        """Tag the pane that this process runs in; None when it is not in one."""

    def tabs(self, server: str) -> list[Tab]:
        """Return the tagged panes that still exist. Raises if that cannot be known."""

    def focus(self, tab: Tab) -> None:
        """Take the user to the tab."""

    def close(self, tab: Tab) -> None:
        """Close the tab, if it still exists."""

    def screen(self, tab: Tab) -> str | None:
        """Return what the pane shows, or None if it is gone or cannot take keys, as when the user is scrolling."""

    def type_line(self, tab: Tab, line: str) -> bool:
        """Type and submit one line. False if that could not be done."""

    def notify(self, tab: Tab, title: str, body: str) -> bool:
        """Tell the user, without taking the focus. False if nobody is there to see it."""


def require_version(argv: Sequence[str], oldest: str) -> str:
    """Return the version that a command prints, or raise if it is too old. One with no number counts as recent."""
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RelayError(f"{argv[0]} did not run: {error}") from None
    said = done.stdout.strip()
    if (found := re.search(r"\d+(\.\d+)+", said)) and _numbers(found[0]) < _numbers(oldest):
        raise RelayError(f"{said} is too old: Relay needs {oldest} or later")
    return said or argv[0]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
