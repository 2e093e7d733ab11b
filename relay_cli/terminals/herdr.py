"""Herdr, through its command line.

Pane ids are reused and change when a pane moves, so a `Tab` holds the pane's `terminal_id`. Herdr's own labels and
tokens are for display, and it shortens them, so the tags are kept in a record of Relay's.
"""

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.store import paths, records
from relay_cli.store.locks import locked
from relay_cli.terminals.protocol import Tab, require_version

name = "herdr"

OLDEST = "0.8.2"
_SOCKET = "HERDR_SOCKET_PATH"  # which of the user's Herdr sessions a command goes to
_COMMAND = "RELAY_TAB_COMMAND"


class _NotRunning(RelayError):
    """That session has no server, and so no panes."""


def version() -> str:
    return require_version(["herdr", "--version"], OLDEST)


def open(label: str, tag: str, argv: Sequence[str], cwd: Path) -> Tab:
    if not cwd.is_dir():
        raise RelayError(f"cannot open a tab in {cwd}: there is no such folder")
    version()
    socket, workspace = os.environ.get(_SOCKET, ""), _own_pane().get("workspace_id")
    # A tab starts the user's shell, whose quoting and line editor are unknown, so only a fixed line is typed into it.
    command = f"unset {_COMMAND}; cd {shlex.quote(str(cwd))} && exec {shlex.join(argv)}"
    options = ["--cwd", str(cwd), "--label", _plain(label), "--env", f"{_COMMAND}={command}", "--no-focus"]
    made = _ask(socket, "tab", "create", *(("--workspace", workspace) if workspace else ()), *options)
    if not (pane := made.get("root_pane")):
        raise RelayError("Herdr could not open a tab", "herdr status")
    tab = _tag(socket, pane, tag)
    try:
        if _run(socket, "pane", "run", pane["pane_id"], f"""exec /bin/sh -c 'eval "${_COMMAND}"'""") is None:
            raise RelayError("Herdr could not run a command in its new tab", "herdr status")
    except RelayError:
        close(tab)
        raise
    return tab


def claim(tag: str) -> Tab | None:
    with suppress(RelayError):  # a session in the user's own pane works without Herdr's help
        return _claim(tag)
    return None


def _claim(tag: str) -> Tab | None:
    if not (os.isatty(0) and (pane := _own_pane())):
        return None
    socket = os.environ.get(_SOCKET, "")
    # An editor or a tmux started from Herdr hands its variables to terminals that are not that pane.
    process = _ask(socket, "pane", "process-info", "--pane", pane["pane_id"]).get("process_info", {})
    if process.get("tty") != os.ttyname(0) and process.get("shell_pid") != os.getsid(0):
        return None
    return _tag(socket, pane, tag)


def tabs(server: str) -> list[Tab]:
    """List the tagged panes. One that has moved is still listed under the workspace where it was tagged."""
    tagged = {terminal: entry for terminal, entry in _tags().items() if entry["server"] == server}
    live = {terminal for socket in {entry["socket"] for entry in tagged.values()} for terminal in _panes(socket)}
    return [Tab(name, server, terminal, entry["tag"]) for terminal, entry in tagged.items() if terminal in live]


def focus(tab: Tab) -> None:
    socket, pane = _find(tab)
    if not pane or _run(socket, "tab", "focus", pane["tab_id"]) is None:
        _run(socket, "pane", "list")  # says so if Herdr itself has stopped
        raise RelayError("its tab has been closed")
    if pane.get("agent"):  # the only way to name one pane of a split tab
        _run(socket, "agent", "focus", pane["pane_id"])


def close(tab: Tab) -> None:
    socket, pane = _find(tab)
    if pane:  # the user may have put panes of their own in its tab
        _run(socket, "pane", "close", pane["pane_id"])


def screen(tab: Tab) -> str | None:
    socket, pane = _find(tab)
    return _run(socket, "pane", "read", pane["pane_id"], "--source", "visible") if _takes_keys(pane) else None


def type_line(tab: Tab, line: str) -> bool:
    socket, pane = _find(tab)
    if not _takes_keys(pane):
        return False
    # `agent prompt` refuses at a dialog, but reaches only the agents that Herdr recognises.
    verb = ("agent", "prompt") if pane.get("agent") else ("pane", "run")
    return _run(socket, *verb, pane["pane_id"], line) is not None


def notify(tab: Tab, title: str, body: str) -> bool:
    socket = _tags().get(tab.pane, {}).get("socket", "")
    with suppress(RelayError):  # the desktop is tried next
        return bool(_ask(socket, "notification", "show", _plain(title), "--body", _plain(body)).get("shown"))
    return False


def _takes_keys(pane: dict[str, Any]) -> bool:
    return bool(pane) and not (pane.get("scroll") or {}).get("offset_from_bottom")


def _plain(text: str) -> str:
    """Turn text into one line that cannot be taken for an option."""
    return " ".join(text.split()).lstrip("- ") or "relay"


def _own_pane() -> dict[str, Any]:
    """Return the pane that this process runs in. Herdr resolves `--current` even after the pane has moved."""
    if not os.environ.get("HERDR_PANE_ID"):
        return {}
    return dict(_ask("", "pane", "current", "--current").get("pane", {}))


def _find(tab: Tab) -> tuple[str, dict[str, Any]]:
    """Return a tab's session socket and its pane, both empty if the pane has another tag."""
    entry = _tags().get(tab.pane)
    if not entry or entry["tag"] != tab.tag:
        return "", {}
    return entry["socket"], _panes(entry["socket"]).get(tab.pane, {})


def _panes(socket: str) -> dict[str, dict[str, Any]]:
    with suppress(_NotRunning):
        return {pane["terminal_id"]: pane for pane in _ask(socket, "pane", "list").get("panes", [])}
    return {}


def _record() -> Path:
    return paths.herdr_tags()


def _tags() -> dict[str, dict[str, str]]:
    return records.read_json(_record()) or {}


def _tag(socket: str, pane: dict[str, Any], tag: str) -> Tab:
    with locked(paths.lock_file("herdr-tags")):
        tags = _tags()
        if live := _panes(socket):
            tags = {key: entry for key, entry in tags.items() if key in live or entry["socket"] != socket}
        tags[pane["terminal_id"]] = {"tag": tag, "server": pane["workspace_id"], "socket": socket}
        records.write_json(_record(), tags)
    return Tab(name, pane["workspace_id"], pane["terminal_id"], tag)


def _ask(socket: str, *args: str) -> dict[str, Any]:
    """Run a Herdr command and return its JSON result, which is empty where `_run` gives None."""
    reply = _run(socket, *args)
    try:
        return {} if reply is None else dict(json.loads(reply)["result"])
    except (ValueError, KeyError, TypeError):
        raise RelayError(f"Relay cannot read Herdr's reply to `{' '.join(args[:2])}`", "herdr status") from None


def _run(socket: str, *args: str) -> str | None:
    """Run a Herdr command and return its output, or None if the target is gone or at a dialog."""
    env, command = os.environ | ({_SOCKET: socket} if socket else {}), " ".join(["herdr", *args[:2]])
    try:
        done = subprocess.run(["herdr", *args], input="", capture_output=True, errors="replace", env=env, timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RelayError(f"`{command}` did not run: {getattr(error, 'strerror', 'no answer in 10 s')}") from None
    if done.returncode == 0:
        return done.stdout.rstrip("\n")
    try:
        refusal = json.loads(done.stderr)["error"]
        code, said = refusal["code"], f"{refusal['message']} ({refusal['code']})"
    except (ValueError, KeyError, TypeError):
        code, said = "", " ".join(done.stderr.split())[:300]
    if code.endswith("not_found") or code == "agent_blocked":
        return None
    version()
    raise (_NotRunning if code == "server_not_running" else RelayError)(f"`{command}` failed: {said}", "herdr status")
