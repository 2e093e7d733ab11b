"""Times as they are written on disk."""

import time


def stamp(seconds: float | None = None) -> str:
    """UTC to the second, such as 2026-01-31T09:30:00Z."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
