"""One contract for both terminals: a real tmux on a private socket, and the Herdr stand-in."""

import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from unittest import mock

import psutil
import pytest

from relay_cli import terminals
from relay_cli.errors import RelayError
from relay_cli.terminals import handover
from tests.rig import herdr
from tests.rig.world import wait_until

ODD = '-it\'s #{pane_id} $(x) "é"\t%d!;'
ECHO = ["sh", "-c", 'seq 99; echo ready; while read -r line; do echo "got $line"; done']


class InTmux:
    def __init__(self, world):
        self.world, self.tmux = world, world.terminal("bash", "--norc")
        self.env = {"TMUX": f"{self.tmux.socket},1,0", "TMUX_PANE": "%0"}

    def is_focused(self, tab):
        return self.tmux.run("display-message", "-p", "#{pane_id}").strip() == tab.pane

    def inner(self, tab):
        return tab.pane

    def submit(self, line):
        self.tmux.submit(line)

    def reuse_id(self, tab):
        """tmux counts from the start again after a restart."""
        server = psutil.Process(int(self.tmux.run("display-message", "-p", "#{pid}")))
        self.tmux.run("kill-server")
        wait_until(lambda: has_ended(server))
        self.tmux.run("new-session", "-d", "cat")
        assert self.tmux.run("new-window", "-d", "-P", "-F", "#{pane_id}", "cat").strip() == tab.pane
        return tab.pane

    def arrive(self):
        client = self.world.terminal("env", "-u", "TMUX", "tmux", "-S", self.tmux.socket, "attach")
        wait_until(lambda: self.tmux.run("list-clients"))
        return client.screen


class InHerdr:
    def __init__(self, world):
        self.herdr = herdr.install(world)
        self.tmux, self.env, self.herdr.attended = self.herdr.tmux, self.herdr.env, False

    def _pane(self, tab):
        return next(pane for pane in map(self.herdr.pane, self.herdr.labels()) if pane.terminal == tab.pane)

    def is_focused(self, tab):
        return self.herdr.focused == self._pane(tab).label

    def inner(self, tab):
        return self._pane(tab).inner

    def submit(self, line):
        self.herdr.submit("user", line)

    def reuse_id(self, tab):
        old = self._pane(tab)
        self.tmux.run("kill-pane", "-t", old.inner)
        new = self.herdr.open("theirs")
        assert new.id == old.id
        return new.inner

    def arrive(self):
        self.herdr.attended = True
        return lambda: "\n".join(map(": ".join, self.herdr.notifications))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(autouse=True)
def _in_the_world(world):
    with mock.patch.dict(os.environ, world.env, clear=True):
        yield


@pytest.fixture(params=[InTmux, InHerdr])
def user(request, world):
    user = request.param(world)
    os.environ.update(user.env)
    return user


def open_echo(world, label="echo"):
    tab = terminals.current().open(label, f"tag {label}", ECHO, world.repo)
    wait_for(tab, "ready")
    return tab


def wait_for(tab, text):
    return wait_until(lambda: text in (screen := terminals.of(tab).screen(tab) or "") and screen, 20)


@pytest.mark.slow
def test_tab_opens_unfocused_in_an_odd_folder_and_is_listed_focused_and_closed(world, user):
    terminal, folder = terminals.current(), world.root / ODD
    with pytest.raises(RelayError, match="no such folder"):
        terminal.open("lost", "lost", ECHO, folder)
    folder.mkdir()
    tab = terminal.open(ODD, "odd", ["sh", "-c", 'printf %s "$0" > here; echo ready; exec cat', ODD], folder)
    wait_for(tab, "ready")
    assert (folder / "here").read_text() == ODD
    assert not user.is_focused(tab)
    other = open_echo(world)
    assert terminal.tabs(tab.server) == [tab, other]

    terminal.focus(tab)
    assert user.is_focused(tab)

    terminal.close(tab)
    terminal.close(tab)
    assert terminal.tabs(tab.server) == [other]
    with pytest.raises(RelayError, match="closed"):
        terminal.focus(tab)

    terminal.open("brief", "brief", ["true"], folder)
    wait_until(lambda: terminal.tabs(tab.server) == [other])
    assert "1" not in user.tmux.run("list-panes", "-a", "-F", "#{pane_dead}")


@pytest.mark.slow
def test_callers_environment_reaches_the_tab_through_no_argument_or_file(world, user):
    secret, seen = f"key-{os.urandom(8).hex()}", []

    def opener(argv):
        tab = terminals.current().open("keys", "keys", argv, world.repo)
        for process in world.processes():
            with suppress(psutil.Error):
                seen.append(process.cmdline())
        assert [entry.is_file() for entry in os.scandir(os.path.dirname(argv[-1]))] == [False]
        seen.append(argv[-1])
        return tab

    env = world.env | user.env | {"API_KEY": secret + "\né", "SHELL": "/callers"}
    tab = handover.start(opener, ["sh", "-c", "echo ready $$ .; exec cat"], env)
    process = psutil.Process(int(wait_for(tab, "ready").split("ready")[1].split()[0]))
    given = wait_until(process.environ)

    assert (given["API_KEY"], given["SHELL"]) == (secret + "\né", "/callers")
    pane = "TMUX_PANE" if tab.terminal == "tmux" else "HERDR_PANE_ID"
    assert given[pane] != user.env[pane]
    assert secret not in str(seen) and not os.path.exists(seen[-1])
    files = [path for path in world.root.rglob("*") if path.is_file() and not path.is_symlink()]
    assert not [path for path in files if secret.encode() in path.read_bytes()]
    process.send_signal(signal.SIGPIPE)  # Python ignores it, and a program that it starts would inherit that
    wait_until(lambda: not terminals.current().tabs(tab.server), 20)


@pytest.mark.slow
def test_nothing_is_typed_while_scrolled_or_into_a_reused_id(world, user):
    terminal, tab = terminals.current(), open_echo(world)
    user.tmux.run("copy-mode", "-u", "-t", user.inner(tab))
    assert terminal.screen(tab) is None
    assert not terminal.type_line(tab, "too early")
    user.tmux.run("send-keys", "-X", "-t", user.inner(tab), "cancel")
    assert not terminal.type_line(replace(tab, tag="an earlier session"), "too early")
    assert terminal.type_line(tab, "mail; $HOME;")
    assert "too early" not in wait_for(tab, "got mail; $HOME;")

    theirs = user.reuse_id(tab)
    assert terminal.screen(tab) is None
    assert not terminal.type_line(tab, "too late")
    terminal.close(tab)
    assert terminal.tabs(tab.server) == []
    assert "too late" not in user.tmux.run("capture-pane", "-p", "-t", theirs)


@pytest.mark.slow
def test_only_the_panes_own_process_claims_it_and_a_present_user_is_notified(world, user):
    terminal, tab = terminals.current(), open_echo(world)
    claim = [sys.executable, "-c", "from relay_cli import terminals as t; print(t.current().claim('mine'))"]
    editor = world.terminal("env", *map("=".join, user.env.items()), *claim)
    editor.wait_for("None")
    user.submit(shlex.join(claim))
    wait_until(lambda: {found.tag for found in terminal.tabs(tab.server)} == {"mine", tab.tag})

    assert not terminal.notify(tab, "Otter", "needs you")
    shown = user.arrive()
    assert terminal.notify(tab, "-Otter", "PR #12 is 100%d #{pane_id}\ndone;")
    wait_until(lambda: "Otter: PR #12 is 100%d #{pane_id} done;" in shown(), 20)
    assert not user.is_focused(tab)


@pytest.mark.slow
def test_herdr_pane_is_left_alone_at_a_dialog_and_followed_when_it_moves(world):
    stand_in = herdr.install(world)
    os.environ.update(stand_in.env)
    terminal, tab = terminals.current(), open_echo(world)
    stand_in.report("echo", "blocked")
    assert not terminal.type_line(tab, "yes")

    stand_in.report("echo", "idle")
    stand_in.move("echo", "w2")
    stand_in.open("theirs")
    assert terminal.tabs(tab.server) == [tab]
    assert terminal.type_line(tab, "mail")
    assert "yes" not in wait_for(tab, "got mail")
    terminal.focus(tab)
    assert stand_in.focused == "echo"
    terminal.close(tab)
    assert stand_in.labels() == ["user", "theirs"]


def test_launches_that_race_outside_tmux_share_one_detached_session(world):
    with ThreadPoolExecutor() as pool:
        tabs = list(pool.map(lambda label: open_echo(world, label), "abc"))
    server = tabs[0].server
    assert server.startswith(str(world.root))
    assert set(terminals.current().tabs(server)) == set(tabs)
    listing = ["tmux", "-S", server, "list-sessions", "-F", "#{session_name} #{session_windows} #{session_attached}"]
    assert subprocess.check_output(listing, text=True) == "relay 3 0\n"


@pytest.mark.slow
def test_herdrs_errors_and_age_are_named_and_not_taken_for_a_closed_tab(world):
    stand_in = herdr.install(world)
    os.environ.update(stand_in.env)
    terminal, tab = terminals.current(), open_echo(world)
    for code in ("server_not_running", "protocol_mismatch"):
        stand_in.failure = code
        with pytest.raises(RelayError, match=code):
            terminal.focus(tab)
        assert not terminal.notify(tab, "Otter", "needs you")
    with pytest.raises(RelayError, match="protocol_mismatch"):
        terminal.tabs(tab.server)

    stand_in.failure, stand_in.version = None, "0.7.10"
    with pytest.raises(RelayError, match=r"needs 0\.8\.2"):
        open_echo(world, "second")
    assert "needs 0.8.2" in world.relay("doctor", env=stand_in.env, code=None).stdout


def test_tmux_3_2a_notifies_and_a_failing_tmux_is_not_taken_for_a_closed_tab(world):
    user, program = InTmux(world), world.home / "bin" / "tmux"
    os.environ.update(user.env)
    tab, shown, real = open_echo(world), user.arrive(), program.resolve()
    program.unlink()
    program.write_text(
        f'#!/bin/sh\ncase "$*" in *"display-message -c"*) echo usage >&2; exit 1;; esac\nexec {real} "$@"'
    )
    program.chmod(0o755)
    assert terminals.current().notify(tab, "Otter", "needs you")
    wait_until(lambda: "Otter: needs you" in shown(), 20)

    program.write_text("#!/bin/sh\necho protocol version mismatch >&2; exit 1")
    with pytest.raises(RelayError, match="version mismatch"):
        terminals.current().focus(tab)
