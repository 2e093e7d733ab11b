"""Where Relay keeps things: the whole layout of `~/.relay`."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

_path = lru_cache(Path)  # a listing asks for the same few places thousands of times


def home() -> Path:
    return _path(os.path.abspath(os.path.expanduser(os.environ.get("RELAY_HOME") or "~/.relay")))


def make_dir(path: Path) -> Path:
    """Create a folder. Relay's home is made private first, since it holds tasks, logs and mail."""
    if not path.is_dir():
        if path.is_relative_to(home()):
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.mkdir(parents=True, exist_ok=True)
    return path


def _place(relative: str) -> Callable[[], Path]:
    return lambda: _path(home(), relative)


# What lasts
config = _place("config.json")
consents = _place("approvals.json")
conversations = _place("conversations.jsonl")
voice = _place("voice.md")
agents = _place("agents")
mail = _place("mail")
pools = _place("pools")
programs = _place("programs")
projects = _place("projects")
proofs = _place("proofs")
reviews = _place("reviews")
runs = _place("runs")
teams = _place("teams")
worktrees = _place("worktrees")

# What is about running processes, or can be made again
activity = _place("run/activity")
checks_under_way = _place("run/checks")
comparisons = _place("run/compare")
conflicts = _place("run/conflicts.json")
conflict_logs = _place("run/conflicts")
herdr_tags = _place("run/herdr-tags.json")
limits = _place("run/limits")
patrols = _place("run/patrol")
pip_through_uv = _place("run/pip-through-uv")
relay_program = _place("run/bin/relay")
sdk_folder = _place("run/sdk")
traffic = _place("run/traffic")
ui_key = _place("run/ui.key")
ui_server = _place("run/ui.json")
waiting_runs = _place("run/waiting-runs")
watcher_build = _place("run/watcher.build")
watcher_errors = _place("run/watcher.err")
watcher_journal = _place("run/watcher.jsonl")
watches = _place("run/pr-watch")


def lock_file(name: str) -> Path:
    return home() / "run" / "locks" / f"{name}.lock"


def session_dir(address: str) -> Path:
    return home() / "run" / "sessions" / address
