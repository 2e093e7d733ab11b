"""Where Relay keeps things."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("RELAY_HOME") or "~/.relay")))


def make_dir(path: Path) -> Path:
    """Create a folder. Relay's home is made private first, since it holds tasks, logs and mail."""
    if not path.is_dir():
        if path.is_relative_to(home()):
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.mkdir(parents=True, exist_ok=True)
    return path


def lock_file(name: str) -> Path:
    return home() / "run" / "locks" / f"{name}.lock"


def session_dir(address: str) -> Path:
    return home() / "run" / "sessions" / address
