"""The reply of each finished turn, kept in `turns.jsonl`. `relay hook` writes it, so no adapter is imported."""

import os
import time
from pathlib import Path
from typing import Any

from relay_cli.hook import formats
from relay_cli.store import files, logs, paths, transcripts

_TRANSCRIPT_BYTES = 4 << 20
_FLUSH_SECONDS = 5


def file(address: str) -> Path:
    return paths.session_dir(address) / "turns.jsonl"


def begin(address: str) -> None:
    """Record that a turn starts now, so that earlier text is left out of its reply."""
    files.write_text(_start(address), repr(time.time()))


def finish(address: str, stop: dict[str, Any]) -> None:
    since = float(files.read_text(_start(address)) or time.time())
    transcript = Path(stop.get("transcript_path") or os.devnull)
    earlier, last = _turn_text(transcript, since)
    if "last_assistant_message" in stop:
        last = stop["last_assistant_message"]
    elif stop.get("transcript_path"):  # an agent that does not pass the reply writes its transcript a little late
        deadline = time.monotonic() + _FLUSH_SECONDS
        while last is None and time.monotonic() < deadline:
            time.sleep(0.05)
            earlier, last = _turn_text(transcript, since)
    begin(address)
    logs.append(file(address), {"turn": os.urandom(8).hex(), "text": "\n\n".join(filter(None, [*earlier, last]))})


def _turn_text(transcript: Path, since: float) -> tuple[list[str], str | None]:
    """Return what the main agent wrote before its tool calls, and after the last one."""
    earlier: list[str] = []
    closing: list[str] = []
    for _, entry in reversed(list(transcripts.newest_first(transcript, since, _TRANSCRIPT_BYTES))):
        texts, calls = formats.main_agent_output(entry)
        closing += texts
        if calls:
            earlier, closing = earlier + closing, []
    return earlier, "\n\n".join(closing) if closing else None


def _start(address: str) -> Path:
    return paths.session_dir(address) / "turn-began"
