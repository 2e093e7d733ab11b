"""The one local server: its key, its port and its lock."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.store import files, locks, paths, records
from relay_cli.ui import access, routes

HOST = "127.0.0.1"


class Serving(Record):
    port: int


NewCode = Callable[[], str]


def run(port: int | None, may_act: bool, announce: Callable[[int, str, bool, NewCode | None], None]) -> None:
    """Serve until interrupted, or return at once if a server runs.

    `announce` gets the port, the key, whether the server is new, and what makes codes for acting; see `access`.
    """
    with ExitStack() as held:
        with locks.locked(paths.lock_file("ui-start")):
            key, last = _key(), records.read(paths.ui_server(), Serving)
            if last and locks.is_held(paths.lock_file("ui")):
                return announce(last.port, key, False, None)
            held.enter_context(locks.locked(paths.lock_file("ui")))
            listener = held.enter_context(_listen(port, last.port if last else 0))
            records.write(paths.ui_server(), serving := Serving(port=listener.getsockname()[1]))

        import uvicorn

        writing = access.WriteAccess() if may_act else None
        announce(serving.port, key, True, writing.new_code if writing else None)
        app = routes.build(key, os.environ.get("RELAY_API_KEY") or key, writing)
        # No access log: the first request has the key in its address.
        options = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, ws="none")
        return uvicorn.Server(options).run([listener])


def _listen(wanted: int | None, last: int) -> socket.socket:
    """Open the server's socket, on the last port if that is free, so that open pages find the server again."""
    try:
        return socket.create_server((HOST, last if wanted is None else wanted))
    except OSError as error:
        if wanted is not None:
            raise RelayError(f"cannot listen on port {wanted}: {os.strerror(error.errno or 0)}", "relay ui") from None
        return socket.create_server((HOST, 0))


def _key() -> str:
    path = paths.ui_key()
    if not (key := (files.read_text(path) or "").strip()):
        files.write_text(path, key := secrets.token_urlsafe(24), mode=0o600)
    return key
