"""Confine a command on macOS, with `sandbox-exec`."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from relay_cli.sandboxes.protocol import Abilities, Rules

name = "Seatbelt"

# Of the rules that match, the last one counts.
_START = """\
(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|fd/[0-9]+)$"))"""


@cache
def abilities(outer: tuple[str, ...] = ()) -> Abilities:
    """Try a write that is allowed and one that is not. Inside another sandbox, `sandbox-exec` does not start."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            allowed, refused = Path(folder, "allowed"), Path(folder, "refused")
            allowed.mkdir()
            rules = Rules([allowed], False, 1, Path(folder, "notes"))
            argv = command(["/usr/bin/touch", str(refused), str(allowed / "file")], rules, [2])
            subprocess.run([*outer, *argv], stdin=subprocess.DEVNULL, capture_output=True, cwd=folder)
            works = (allowed / "file").exists() and not refused.exists()
    except OSError:
        works = False
    return Abilities(works, "filtered" if works else "open")


def wrap(argv: Sequence[str], rules: Rules) -> list[str]:
    if rules.has_network:
        return command(argv, rules, [])
    sockets = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
    return command(argv, rules, listening_ports(sockets))


def listening_ports(netstat: str) -> set[int]:
    return {int(port) for port in re.findall(r"\.(\d+) +\S+ +LISTEN\b", netstat)}


def command(argv: Sequence[str], rules: Rules, taken: Collection[int]) -> list[str]:
    """Build the command line. `taken` are the ports of other servers. Paths are parameters, so none needs quoting."""
    paths = {f"WRITABLE_{number}": os.path.realpath(path) for number, path in enumerate(rules.writable)}
    folders = [f'(subpath (param "{key}"))' for key in paths]
    profile = [_START, *(f"(allow file-write* {folder})" for folder in folders)]
    if not rules.has_network:
        profile += ["(deny network-outbound)", '(allow network-outbound (remote ip "localhost:*"))']
        profile += [f'(deny network-outbound (remote tcp "localhost:{n}"))' for n in sorted(taken) if n != rules.port]
        profile += [f"(allow network-outbound (remote unix-socket {folder}))" for folder in folders]
    parameters = [part for key, path in paths.items() for part in ("-D", f"{key}={path}")]
    return ["/usr/bin/sandbox-exec", *parameters, "-p", "\n".join(profile), "--", *argv]
