"""Where Python keeps what it has compiled."""

import re

_COMPILED = re.compile(r"(.*/)__pycache__/([^/.]+)\.[^/]+\.pyc")


def source_of(name: str) -> str | None:
    """Return the file that this one was compiled from, or None if it is not bytecode."""
    found = _COMPILED.fullmatch(name) if name.endswith(".pyc") else None
    return f"{found[1]}{found[2]}.py" if found else None


def is_tied_to_its_folder(name: str) -> bool:
    """Whether a copy would name its source's old path. Python mends that on loading, and pytest 8 does not."""
    return source_of(name) is not None and "-pytest-" in name.rpartition("/")[2]
