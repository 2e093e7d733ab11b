"""Tell the user that something needs them, without taking the focus."""

import shutil
import subprocess
from contextlib import suppress

from relay_cli import terminals
from relay_cli.terminals.protocol import Tab
from relay_cli.text import one_line

_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def send(subject: str, text: str, tab: Tab | None = None) -> None:
    """Notify the user through the multiplexer if somebody is attached, or else on the desktop."""
    title = f"Relay: {subject}"
    body = "".join(letter for letter in one_line(text, 200) if letter.isprintable())
    if (place := tab or terminals.surrounding()) and terminals.of(place).notify(place, title, body):
        return
    if shutil.which("osascript"):
        argv = ["osascript", "-e", _APPLESCRIPT, title, body]
    else:
        argv = ["notify-send", "--", title, body.replace("&", "&amp;").replace("<", "&lt;")]  # its body is markup
    with suppress(OSError, subprocess.TimeoutExpired):  # there may be no desktop
        subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
