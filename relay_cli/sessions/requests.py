"""Typed requests from an agent's shell to its launcher.

A sandboxed command cannot start another agent or leave a process behind, so it asks the launcher and waits.
"""

import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError, Waiting
from relay_cli.sessions import registry
from relay_cli.store import caller, logs, paths, records
from relay_cli.text import Progress

Handler = Callable[..., Any]  # takes a `Progress`, then the request's arguments by name; returns JSON
POLL_SECONDS = 0.05


def perform(action: str, handlers: Mapping[str, Handler], report: Progress, **arguments: Any) -> Any:
    """Have this session's launcher carry out an action; outside a session, do it here."""
    address = caller.session()
    if address and registry.is_live(address):
        return send(address, action, report, **arguments)
    return handlers[action](report, **arguments)


def file(address: str, action: str, **arguments: Any) -> Path:
    """Ask without waiting. Returns where the replies will be."""
    request = folder(address) / f"{time.time_ns()}-{os.urandom(4).hex()}.json"
    records.write_json(request, {"action": action, "arguments": arguments})
    return request.with_suffix(".replies")


def send(address: str, action: str, report: Progress, **arguments: Any) -> Any:
    replies, offset = file(address, action, **arguments), 0
    while True:
        alive = registry.is_live(address)
        entries, offset = logs.read_from(replies, offset)
        for entry in entries:
            if "line" in entry:
                report(entry["line"])
                continue
            replies.unlink(missing_ok=True)
            if "error" in entry:
                raise (Waiting if entry["code"] == Waiting.exit_code else RelayError)(entry["error"], entry["fix"])
            return entry["result"]
        if not alive:
            raise RelayError(f"the session {address} ended before it had finished {action}", "the same command again")
        time.sleep(POLL_SECONDS)


def folder(address: str) -> Path:
    return paths.session_dir(address) / "requests"


def clear(address: str) -> None:
    """Delete the requests left for an earlier launcher. Whoever sent them has been told that it ended."""
    shutil.rmtree(folder(address), ignore_errors=True)
    paths.make_dir(folder(address))


def serve(waiting: Path, handlers: Mapping[str, Handler]) -> None:
    """Start on each request in a launcher's folder."""
    with suppress(FileNotFoundError):
        for name in sorted(os.listdir(waiting)):
            if name.endswith(".json"):
                taken = (waiting / name).rename((waiting / name).with_suffix(".taken"))
                threading.Thread(target=_carry_out, args=(taken, handlers), daemon=True).start()


def _carry_out(request: Path, handlers: Mapping[str, Handler]) -> None:
    def reply(**entry: Any) -> None:
        logs.append(request.with_suffix(".replies"), entry, durable=False)

    try:
        asked = records.read_json(request) or {}
        request.unlink()
        if asked.get("action") not in handlers:
            raise RelayError(f"this session cannot do {asked.get('action')}: resume it with the present Relay")
        reply(result=handlers[asked["action"]](lambda line: reply(line=line), **asked["arguments"]))
    except RelayError as error:
        reply(error=error.message, fix=error.fix, code=error.exit_code)
    except Exception as error:  # the asker waits for a reply, and the terminal belongs to the agent
        reply(error=f"the launcher failed: {error!r}", fix=None, code=1)
