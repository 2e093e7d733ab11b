"""Check that a multiplexer is recent enough."""

import re
import subprocess
from collections.abc import Sequence

from relay_cli.errors import RelayError


def require(argv: Sequence[str], oldest: str) -> str:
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
