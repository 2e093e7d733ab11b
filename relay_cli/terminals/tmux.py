"""tmux: the server that `$TMUX` names, or else a detached session of Relay's own."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.terminals.protocol import Tab, require_version

name = "tmux"

OWN_SESSION = "relay"
OLDEST = "3.2"
_NO_SERVER = "no server running|No such file|Connection refused|server exited|lost server|no current target"
_TAG = "@relay-tag"
_PASTE_PAUSE = 0.3  # an Enter on the heels of a paste is taken for part of it
_PASTE_LOOKS = 5


def open(label: str, tag: str, argv: Sequence[str], cwd: Path) -> Tab:
    if not shutil.which("tmux"):
        raise RelayError("a tab needs tmux or Herdr: install tmux, or use --headless")
    if not cwd.is_dir():
        raise RelayError(f"cannot open a tab in {cwd}: there is no such folder")
    version()
    server, pane = _surrounding()
    # tmux expands formats in a name and a folder, so neither gets text of the user's; the command changes folder.
    command = f"cd {shlex.quote(str(cwd))} && exec {shlex.join(argv)} #"
    window = ["-d", "-P", "-F", "#{socket_path}\n#{pane_id}", "-n", re.sub(r"[^\w.-]", "-", label)]
    window += ["/bin/sh", "-c", command]
    if server and (session := _run(server, "display-message", "-p", "-t", pane, "#{session_id}")):
        made = _run_or_raise(server, "new-window", "-t", f"{session}:", *window)
    else:  # two launches may race to start the session, so the loser tries again
        add = ("new-window", "-t", f"={OWN_SESSION}:", *window)
        start = ("new-session", "-s", OWN_SESSION, "-x", "200", "-y", "50", *window)
        made = _run("", *add) or _run("", *start) or _run_or_raise("", *add)
    server, pane = made.split("\n")
    _run(
        server, "set-option", "-p", "-t", pane, _TAG, tag, ";", "set-option", "-p", "-t", pane, "remain-on-exit", "off"
    )
    # Under the user's remain-on-exit, a command that has ended already would leave its pane behind.
    _run(server, "if-shell", "-F", "-t", pane, "#{pane_dead}", f"kill-pane -t {pane}")
    return Tab(name, server, pane, tag)


def claim(tag: str) -> Tab | None:
    server, pane = _surrounding()
    if not (server and pane and os.isatty(0)):
        return None
    # An editor started from tmux hands these variables to its own terminals, which are not that pane.
    if _run(server, "display-message", "-p", "-t", pane, "#{pane_tty}") != os.ttyname(0):
        return None
    _run(server, "set-option", "-p", "-t", pane, _TAG, tag)
    return Tab(name, server, pane, tag)


def tabs(server: str) -> list[Tab]:
    try:
        listing = _run_or_raise(server, "list-panes", "-a", "-F", f"#{{pane_dead}} #{{pane_id}} #{{{_TAG}}}")
    except RelayError as error:
        if re.search(_NO_SERVER, error.message):
            return []
        raise
    panes = (line.split(" ", 2) for line in listing.split("\n"))
    return [Tab(name, server, *pane[1:]) for pane in panes if len(pane) == 3 and pane[0] == "0" and pane[2]]


def focus(tab: Tab) -> None:
    if tab not in tabs(tab.server):
        raise RelayError("its tab has been closed")
    _run(tab.server, "select-window", "-t", tab.pane, ";", "select-pane", "-t", tab.pane)
    if _surrounding()[0] == tab.server:
        _run(tab.server, "switch-client", "-t", tab.pane)
        return
    attach = ["tmux", "-S", tab.server, "attach-session", "-t", tab.pane]
    if not os.isatty(0):
        raise RelayError("there is no terminal to attach", shlex.join(attach))
    subprocess.run(attach, env={key: value for key, value in os.environ.items() if key != "TMUX"}, check=False)


def close(tab: Tab) -> None:
    if tab in tabs(tab.server):
        _run(tab.server, "kill-pane", "-t", tab.pane)


def screen(tab: Tab) -> str | None:
    return _run(tab.server, "capture-pane", "-p", "-t", tab.pane) if _takes_keys(tab) else None


def type_line(tab: Tab, line: str) -> bool:
    """Paste a line unless it is there already, and press Enter only if nothing else has been typed with it."""
    if not _takes_keys(tab):
        return False
    buffer = f"relay-{os.getpid()}"
    paste = ("load-buffer", "-b", buffer, "-", ";", "paste-buffer", "-p", "-d", "-b", buffer, "-t", tab.pane)
    if not _stands_alone(tab, line) and _run(tab.server, *paste, stdin=line) is None:
        return False
    for _ in range(_PASTE_LOOKS):
        time.sleep(_PASTE_PAUSE)
        if _stands_alone(tab, line):
            return _takes_keys(tab) and _run(tab.server, "send-keys", "-t", tab.pane, "Enter") is not None
    return False


def _stands_alone(tab: Tab, line: str) -> bool:
    """Whether the screen, down to the cursor's row, ends with the line, after at most a prompt's mark."""
    shown = _run(
        tab.server, "display-message", "-p", "-t", tab.pane, "#{cursor_y}", ";", "capture-pane", "-p", "-t", tab.pane
    )
    if not shown:
        return False
    cursor, *rows = shown.split("\n")
    text = "\n".join(rows[: int(cursor) + 1] + [""] * (int(cursor) + 1 - len(rows)))
    wrapped = r"\s*".join(map(re.escape, "".join(line.split())))
    return bool(re.search(rf"^[^\w\s]? *{wrapped} *\Z", text, re.MULTILINE))


def notify(tab: Tab, title: str, body: str) -> bool:
    text = " ".join(f"{title}: {body}".split()).replace("#", "##").replace("%", "%%") + " "  # a final ; is tmux's own
    clients = (_run(tab.server, "list-clients", "-F", "#{client_name}") or "").split()
    shown = [_run(tab.server, "display-message", "-c", client, "-d", "8000", "--", text) for client in clients]
    if clients and "" not in shown:  # 3.2a takes no client after -c; without it, the latest to be used gets the message
        return _run(tab.server, "display-message", "-d", "8000", "--", text) is not None
    return "" in shown


def version() -> str:
    return require_version(["tmux", "-V"], OLDEST)


def _takes_keys(tab: Tab) -> bool:
    """Whether the pane is still Relay's and can take keys: it is not dead, in copy mode or synchronized."""
    facts = f"#{{{_TAG}}} #{{pane_dead}}#{{pane_in_mode}}#{{pane_input_off}}#{{pane_synchronized}}"
    return _run(tab.server, "display-message", "-p", "-t", tab.pane, facts) == f"{tab.tag} 0000"


def _surrounding() -> tuple[str, str]:
    return os.environ.get("TMUX", "").rsplit(",", 2)[0], os.environ.get("TMUX_PANE", "")


def _run(server: str, *args: str, stdin: str = "") -> str | None:
    """Run tmux and return its output, or None on failure."""
    try:
        return _run_or_raise(server, *args, stdin=stdin)
    except RelayError:
        return None


def _run_or_raise(server: str, *args: str, stdin: str = "") -> str:
    """Run tmux and return its output, or raise. A server that this starts gets no Relay session's variables."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(("RELAY_", "TMUX_PANE"))}
    env.pop("TMUX", None)
    argv = ["tmux", "-u", *(("-S", server) if server else ()), *args]
    try:
        done = subprocess.run(argv, input=stdin.encode(), capture_output=True, env=env, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RelayError(f"tmux {args[0]} did not run: {getattr(error, 'strerror', 'no answer in 10 s')}") from None
    if done.returncode:
        raise RelayError(f"tmux {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace").rstrip("\n")
