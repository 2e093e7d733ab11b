"""A stand-in for Herdr: a `herdr` program, and a server in the test's process whose panes are a private tmux's."""

import argparse
import functools
import itertools
import json
import shlex
import socketserver
import sys
import threading
import uuid
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import psutil

SCHEMA = Path(__file__).resolve().parents[3] / "shared" / "data" / "herdr-api.schema.json"
_PROGRAM = """
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect(os.environ.get("HERDR_SOCKET_PATH") or {socket!r})
    server.sendall(json.dumps([sys.argv[1:], os.environ.get("HERDR_PANE_ID")]).encode() + b"\\n")
    code, text = json.load(server.makefile())
print(text, file=sys.stderr if code else sys.stdout)
sys.exit(code)
"""
_SYNTAX = {
    "tab create": "--workspace= --cwd= --label= --env= --no-focus",
    "tab focus": "target",
    "pane list": "",
    "pane current": "--current",
    "pane process-info": "--pane=",
    "pane run": "target text",
    "pane read": "target --source=",
    "pane close": "target",
    "agent focus": "target",
    "agent prompt": "target text",
    "notification show": "title --body=",
}


def install(world):
    """Put `herdr` on the world's PATH, with one focused tab, "user". A command given `.env` is in that tab."""
    if not SCHEMA.exists():
        warnings.warn(f"{SCHEMA} is absent, so the Herdr stand-in's replies are not validated", stacklevel=2)
    return world._stack.enter_context(Herdr(world))


@functools.cache
def _validator(kind):
    return jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()) | {"$ref": f"#/schemas/{kind}"})


class Refused(Exception):
    """An error of the server's, by its code."""


@dataclass
class Pane:
    label: str
    workspace: str
    number: int
    terminal: str
    inner: str = ""  # tmux's id
    alias: str = ""  # its id before a move
    status: str = ""

    @property
    def id(self):
        return f"{self.workspace}:p{self.number}"

    @property
    def tab(self):
        return f"{self.workspace}:t{self.number}"


class Herdr:
    """One pane a tab. `.focused` is a label, `.notifications` holds (title, body), `.calls` each argument list."""

    def __init__(self, world):
        self.notifications, self.calls, self.focused, self.attended = [], [], "user", True
        self.version, self.failure = "0.8.2", None  # the latter is the code of an error that every command then gets
        self._world, self._panes, self._faults, self._lock = world, [], [], threading.RLock()
        self.tmux = world.terminal("sleep", "86400")
        self.tmux.run("set-option", "-g", "remain-on-exit", "off")
        self._socket = str(self.tmux.socket.with_name("herdr"))
        program = world.home / "bin" / "herdr"
        program.write_text(f"#!{sys.executable} -IS" + _PROGRAM.format(socket=self._socket))
        program.chmod(0o755)
        self._server = socketserver.UnixStreamServer(self._socket, self._serve)
        self.env = self._variables(self.open("user"))

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        assert not self._faults, self._faults

    def open(self, label, cwd=None, workspace="w1", env=()):
        """A new tab with a shell. It gets the lowest free id."""
        with self._lock:
            pane = Pane(label, workspace, self._free(workspace), f"term_{uuid.uuid4().hex}")
            variables = [*map("=".join, self._variables(pane).items()), *env]
            shell = shlex.join(["env", "-u", "TMUX", "-u", "TMUX_PANE", *variables, "bash", "--norc"])
            start = f"cd {shlex.quote(str(cwd or self._world.repo))}; exec {shell}"
            pane.inner = self.tmux.run("new-window", "-d", "-P", "-F", "#{pane_id}", "/bin/sh", "-c", start).strip()
            self._panes.append(pane)
            return pane

    def labels(self):
        return [pane.label for pane in self._live()]

    def pane(self, label):
        (pane,) = (pane for pane in self._live() if pane.label == label)
        return pane

    def screen(self, label):
        """The tab's text with its history, wrapped lines joined."""
        return self.tmux.run("capture-pane", "-p", "-J", "-S", "-", "-t", self.pane(label).inner).rstrip()

    def submit(self, label, text):
        self._submit(self.pane(label), text)

    def report(self, label, status):
        """Have Herdr see an agent in this state. Left alone, it takes each of the three agents for idle."""
        self.pane(label).status = status

    def move(self, label, workspace):
        with self._lock:
            pane = self.pane(label)
            pane.alias, pane.number, pane.workspace = pane.id, self._free(workspace), workspace

    def _serve(self, connection, *_):
        with connection.makefile() as reader:
            args, caller = json.loads(reader.readline())
        try:
            with self._lock:
                answer = self._answer(args, caller)
        except Exception as fault:  # the test fails when it ends
            self._faults.append((args, fault))
            answer = 2, str(fault)
        with suppress(OSError):  # a command can close the pane that it runs in
            connection.sendall(json.dumps(answer).encode())

    def _answer(self, args, caller):
        self.calls.append(args)
        if args == ["--version"]:
            return 0, f"herdr {self.version}"
        command = " ".join(args[:2])
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.error = _bad_syntax
        for word in _SYNTAX[command].split():
            action = "append" if word == "--env=" else "store_true" if word[0] == "-" and word[-1] != "=" else "store"
            parser.add_argument(word.rstrip("="), action=action)
        try:
            result = self._do(command, parser.parse_args(args[2:]), caller)
            if isinstance(result, str):
                return 0, result
            code, reply = 0, {"id": "cli", "result": result}
        except Refused as refusal:
            code, reply = 1, {"id": "cli", "error": {"code": str(refusal), "message": f"{command} was refused"}}
        if SCHEMA.exists():
            _validator("error_response" if code else "success_response").validate(reply)
        return code, json.dumps(reply)

    def _do(self, command, given, caller):
        if self.failure:
            raise Refused(self.failure)
        if command == "notification show":
            self.notifications += [(given.title, given.body)] if self.attended else []
            reason = "shown" if self.attended else "no_foreground_client"
            return {"type": "notification_show", "shown": self.attended, "reason": reason}
        if command == "tab create":
            pane = self.open(given.label, given.cwd, given.workspace or "w1", given.env or ())
            return {"type": "tab_created", "tab": self._tab(pane), "root_pane": self._info(pane, "")}
        live = self._facts()
        if command == "pane list":
            return {"type": "pane_list", "panes": [self._info(pane, *live[pane.inner]) for pane in self._live(live)]}

        target = getattr(given, "target", None) or getattr(given, "pane", None) or caller
        panes = self._live(live)
        found = [pane for pane in panes if target in (pane.id, pane.tab)] or [p for p in panes if p.alias == target]
        if not found:
            raise Refused(f"{command.split()[0]}_not_found")
        pane = found[0]
        info = self._info(pane, *live[pane.inner])
        if command.startswith("agent") and not info["agent"]:
            raise Refused("agent_not_found")
        match command:
            case "pane current":
                return {"type": "pane_current", "pane": info}
            case "pane process-info":
                process = {"pane_id": pane.id, "shell_pid": int(live[pane.inner][0])}
                return {"type": "pane_process_info", "process_info": process}
            case "pane read":
                with suppress(AssertionError):
                    return self.tmux.run("capture-pane", "-p", "-t", pane.inner)
                raise Refused("pane_not_found")
            case "tab focus":
                self.focused = pane.label
                return {"type": "tab_info", "tab": self._tab(pane)}
            case "agent focus":
                self.focused = pane.label
                return {"type": "agent_info", "agent": info}
            case "agent prompt":
                if pane.status == "blocked":
                    raise Refused("agent_blocked")
                self._submit(pane, given.text)
                return {"type": "agent_prompted", "agent": info}
            case "pane run":
                self._submit(pane, given.text)
            case "pane close":
                with suppress(AssertionError):  # its command may have just ended
                    self.tmux.run("kill-pane", "-t", pane.inner)
        return {"type": "ok"}

    def _submit(self, pane, text):
        paste = self.tmux.socket.with_name("herdr-paste")
        with self._lock:
            paste.write_text(text)
            enter = ("send-keys", "-t", pane.inner, "Enter")
            self.tmux.run("load-buffer", paste, ";", "paste-buffer", "-p", "-d", "-t", pane.inner, ";", *enter)

    def _facts(self):
        listing = self.tmux.run("list-panes", "-a", "-F", "#{pane_id} #{pane_pid} #{scroll_position}")
        return {inner: facts for inner, *facts in map(str.split, listing.splitlines())}

    def _live(self, facts=None):
        facts = facts or self._facts()
        return [pane for pane in self._panes if pane.inner in facts]

    def _free(self, workspace):
        taken = {pane.number for pane in self._live() if pane.workspace == workspace}
        return next(number for number in itertools.count(1) if number not in taken)

    def _variables(self, pane):
        ids = {"HERDR_WORKSPACE_ID": pane.workspace, "HERDR_TAB_ID": pane.tab, "HERDR_PANE_ID": pane.id}
        return {"HERDR_ENV": "1", "HERDR_SOCKET_PATH": self._socket, **ids}

    def _shared(self, pane):
        ids = {"workspace_id": pane.workspace, "tab_id": pane.tab}
        return ids | {"focused": pane.label == self.focused, "agent_status": pane.status or "unknown"}

    def _tab(self, pane):
        return self._shared(pane) | {"number": pane.number, "label": pane.label, "pane_count": 1}

    def _info(self, pane, pid, scrolled=0):
        agent = _agent_under(pid) or ("claude" if pane.status else None)
        scroll = {"offset_from_bottom": int(scrolled), "max_offset_from_bottom": 10000, "viewport_rows": 50}
        info = self._shared(pane) | {"pane_id": pane.id, "terminal_id": pane.terminal, "revision": 0}
        return info | {"scroll": scroll, "agent": agent} | ({"agent_status": pane.status or "idle"} if agent else {})


def _agent_under(pid):
    with suppress(psutil.Error, ValueError):
        shell = psutil.Process(int(pid))
        for process in [shell, *shell.children(recursive=True)]:
            for word in process.cmdline()[:2]:
                if Path(word).stem in ("claude", "codex", "copilot"):
                    return Path(word).stem
    return None


def _bad_syntax(message):
    raise ValueError(message)
