"""Have the operating system confine a command: what it may write, and which servers it may reach."""

import sys

from relay_cli.sandboxes import landlock, seatbelt
from relay_cli.sandboxes.protocol import Sandbox

_BY_SYSTEM: dict[str, Sandbox] = {"linux": landlock, "darwin": seatbelt}


def available(outer: tuple[str, ...] = ()) -> Sandbox | None:
    """Return this system's sandbox, or None if it cannot confine writes inside the sandbox `outer`."""
    sandbox = _BY_SYSTEM.get(sys.platform)
    return sandbox if sandbox and sandbox.abilities(outer).confines_writes else None
