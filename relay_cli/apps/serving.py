"""Serve an application for a person to try, until they stop it."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from relay_cli.apps import starting
from relay_cli.apps.detection import App
from relay_cli.checkouts.checkout import Checkout
from relay_cli.errors import RelayError
from relay_cli.store import processes
from relay_cli.text import Progress

PATIENCE = 30  # seconds, after which a silent port is worth a word


def serve(app: App, checkout: Checkout, env: Mapping[str, str], report: Progress, ready: Callable[[str], None]) -> None:
    """Pass on what the application prints, and call `ready` with its address once it listens."""
    port, began = int(env["RELAY_PORT"]), time.monotonic()
    is_up = has_warned = False

    def watch() -> bool:
        nonlocal is_up, has_warned
        if not is_up and starting.is_listening(port):
            is_up = True
            ready(f"http://localhost:{port}/")
        elif not (is_up or has_warned) and time.monotonic() - began > PATIENCE:
            has_warned = True
            report(f"warning: nothing listens on {port} yet. The application must use $PORT or $RELAY_PORT")
        return True

    with tempfile.TemporaryDirectory(prefix="relay-database-", ignore_cleanup_errors=True) as data:
        argv = checkout.confine(["/bin/sh", "-c", starting.script(app, Path(data))], checkout.folder)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with processes.tethered(argv, cwd=checkout.folder, env=env, **streams) as child:
            for line in processes.lines(child, watch):
                report(line.decode(errors="replace").rstrip())
            code = child.wait()
    if code or not is_up:
        raise RelayError(
            f"the application {'stopped' if is_up else 'did not start'}: its commands ended with exit code {code}. "
            "If they are the wrong ones, set `run` under [app] in .relay.toml"
        )
