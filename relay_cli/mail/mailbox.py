"""Durable mail: a file a message, in `mail/<address>/new/` until it is acknowledged, then in `done/`.

`relay hook` reads mail, so this module imports nothing from above `store`.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.store import caller, clock, files, paths
from relay_cli.store.locks import locked
from relay_cli.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]  # id, from, to, body, time, and seq, which gives the order

BODY_LIMIT = 256 << 10
PERSON = "user"  # as a sender's name
PERSON_ADDRESS = "@user"
RELAY = "relay"  # the sender of Relay's own messages
SHOWN_LIMIT = 8000  # characters; the agents cut longer text from a hook


def folder(address: str) -> Path:
    return paths.mail() / address


def post(address: str, sender: str, body: str, message_id: str | None = None, to: str | None = None) -> Message:
    """Store a message, unless this sender's message of that id is there already. `to` is the name that was written."""
    check_body(body)
    box, message_id = folder(address), message_id or new_id()
    with locked(box / "lock") as lock:
        if stored := find(address, sender, message_id):
            return stored
        # The lock file holds the last number, so that a clock set back cannot reorder messages.
        seq = max(time.time_ns() // 1000, int(os.pread(lock, 20, 0) or 0) + 1)
        os.pwrite(lock, b"%020d" % seq, 0)
        message = {
            "id": message_id,
            "from": sender,
            "to": to or address,
            "body": body,
            "time": clock.stamp(),
            "seq": seq,
        }
        if sender == PERSON and not caller.is_person():
            message["is_relayed"] = True
        files.write_text(box / "new" / _name(sender, message_id), json.dumps({"format": 1, **message}), mode=0o600)
    return message


def check_body(body: str, what: str = "the message") -> None:
    if len(body.encode(errors="replace")) > BODY_LIMIT:
        raise RelayError(f"{what} is over 256 KB: put the material in a file, and send its path")
    if not body.strip():
        raise RelayError(f"{what} is empty")


def addresses() -> list[str]:
    return files.names_in(paths.mail())


def new_id() -> str:
    return os.urandom(5).hex()


def find(address: str, sender: str, message_id: str) -> Message | None:
    name = _name(sender, message_id)
    return _read(folder(address) / "new" / name) or _read(folder(address) / "done" / name)


def waiting(address: str) -> list[Message]:
    """Return the messages that have not been acknowledged, oldest first."""
    return _read_all(folder(address) / "new")


def arrivals(address: str, seen: set[str]) -> list[Message]:
    """Return the waiting messages not in `seen`, and add them to it. Locked, as a listing may miss a new file."""
    with locked(folder(address) / "lock"):
        return _read_all(folder(address) / "new", seen)


def count(address: str) -> int:
    return len(files.names_in(folder(address) / "new"))


def history(address: str, skip: set[str] | None = None) -> list[Message]:
    """Return every message, acknowledged or not, except those in `skip`, and add them to it."""
    skip = set() if skip is None else skip
    found = _read_all(folder(address) / "new", skip) + _read_all(folder(address) / "done", skip)
    return sorted(found, key=lambda message: message["seq"])


def acknowledge(address: str, message_id: str, sender: str | None = None) -> None:
    """Mark a message as dealt with; twice is harmless. If two senders chose one id, the older goes first."""
    box, start = folder(address), _digest(message_id)
    with locked(box / "lock"):
        if sender:
            start = _name(sender, message_id)
        candidates = [start] if (box / "new" / start).exists() else files.names_in(box / "new")
        matches = [name for name in candidates if name.startswith((start, f"{message_id}.json"))]
        if matches:
            oldest = min(matches, key=lambda name: (_read(box / "new" / name) or {}).get("seq", 0))
            (box / "new" / oldest).rename(paths.make_dir(box / "done") / oldest)
        elif not any(name.startswith(start) for name in files.names_in(box / "done")):
            raise RelayError(f"there is no message {message_id} in this inbox", "relay inbox")


def withdraw(address: str, message_id: str, sender: str) -> None:
    """Take back a message that no longer applies, if it is still waiting."""
    if (folder(address) / "new" / _name(sender, message_id)).exists():
        acknowledge(address, message_id, sender)


def version(address: str) -> int:
    """Return a number that changes whenever a message arrives or leaves, and is cheap enough to poll."""
    try:
        return os.stat(folder(address) / "new").st_mtime_ns
    except FileNotFoundError:
        return 0


def unshown(address: str) -> list[Message]:
    """Return the waiting messages that the present session's agent has not been shown."""
    mark = int(files.read_text(_mark(address)) or 0)
    return [message for message in waiting(address) if message["seq"] > mark]


def take(address: str, limit: int | None = SHOWN_LIMIT) -> list[Message]:
    """Return the unshown messages that fit in `limit` characters, and mark them shown so that one caller gets them."""
    if not count(address):
        return []
    with locked(folder(address) / "lock"):
        taken = unshown(address)
        while limit and len(taken) > 1 and len(render(taken, limit)) > limit + 500:
            del taken[(len(taken) + 1) // 2 :]
        if taken:
            files.write_text(_mark(address), str(taken[-1]["seq"]))
    return taken


def forget_shown(address: str) -> None:
    """Mark all waiting mail as unshown, for a new session: the last one may have died before it acted."""
    _mark(address).unlink(missing_ok=True)


def render(messages: list[Message], limit: int | None = SHOWN_LIMIT) -> str:
    """Format messages for an agent. Bodies are quoted, so that none can pass for the user's or Relay's words."""
    parts = []
    for message in messages:
        sender, body = message["from"], message["body"]
        who = {PERSON: "the user", RELAY: "Relay itself"}.get(sender, f"{sender}, an agent or program and not the user")
        if message.get("is_relayed"):
            who = "the user, as an agent of theirs relayed it"
        shown = quoted(body)
        if limit and len(shown) > limit:
            shown = f"{shown[:limit]}\n[cut short: relay inbox shows all of it]"
        parts.append(f"[relay] Message {message['id']} from {who}:\n{shown}")
    ids = " ".join(message["id"] for message in messages)
    reply = 'Reply only if it needs one: relay send NAME "TEXT". ' * any(m["from"] != RELAY for m in messages)
    return "\n\n".join([*parts, f"{reply}Once dealt with: relay ack {ids}"])


def _mark(address: str) -> Path:
    return paths.session_dir(address) / "shown"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def _name(sender: str, message_id: str) -> str:
    return f"{_digest(message_id)}-{_digest(sender.lower())[:8]}.json"


def _read_all(place: Path, skip: set[str] | None = None) -> list[Message]:
    found = []
    for name in files.names_in(place):
        if (skip is None or name not in skip) and (message := _read(place / name)):
            found.append(message)
            if skip is not None:
                skip.add(name)
    return sorted(found, key=lambda message: message["seq"])


def _read(path: Path) -> Message | None:
    """Read a message. A damaged one becomes a note that names its file."""
    try:
        stored = json.loads(path.read_bytes())
        keys = ("id", "from", "to", "body", "time", "seq", *{"is_relayed"}.intersection(stored))
        return {key: stored[key] for key in keys}
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        return {"id": path.stem, "from": RELAY, "to": "", "body": f"{path} is damaged.", "time": "", "seq": 1}
