"""The record of each session, and whether it is alive. An address is a project's slug, or `name@team`."""

from pathlib import Path

from relay_cli.config.models import Record
from relay_cli.store import locks, paths, records
from relay_cli.terminals.protocol import Tab


class Session(Record):
    """The latest launch at an address. It outlives the launch, so that the conversation can be reopened."""

    agent: str
    cwd: str
    headless: bool = False
    conversation: str | None = None
    context: str = ""  # tells two conversations in one folder apart, where no hook has
    started: float = 0
    tab: Tab | None = None
    in_own_tab: bool = False  # which Relay opened, and so may close


def record_file(address: str) -> Path:
    return paths.session_dir(address) / "session.json"


def events_file(address: str) -> Path:
    """Return the file of what the agent's hooks have reported since the launch."""
    return paths.session_dir(address) / "events.jsonl"


def lock_file(address: str) -> Path:
    return paths.session_dir(address) / "lock"


def read(address: str) -> Session | None:
    return records.read(record_file(address), Session)


def is_live(address: str) -> bool:
    return locks.is_held(lock_file(address))


def live() -> set[str]:
    return {lock.parent.name for lock in paths.session_dir("").glob("*/lock") if locks.is_held(lock)}


def was_launched(address: str) -> bool:
    return record_file(address).exists()


def launched() -> set[str]:
    return {record.parent.name for record in paths.session_dir("").glob("*/session.json")}
