"""A real tmux on a private socket, with one pane to type into and read."""

import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.rig import polling

# The pane outlives its command, so that a test can read its last words and its exit code.
_SETTINGS = "set -g remain-on-exit on\nset -g status off\nset -g escape-time 0\nset -g history-limit 10000\n"


class Tmux:
    """`with Tmux(argv, env=…, cwd=…) as pane:` runs `argv` with exactly `env`, plus what tmux adds."""

    def __init__(self, argv, *, env, cwd, width=200, height=50):
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))  # short: a socket's path has about 100 bytes
        self._env = {"LANG": "C.UTF-8", **env}
        self.socket = self._folder / "socket"
        (self._folder / "conf").write_text(_SETTINGS)
        # tmux refuses a long command line, and reads a final `;` of any argument as its own.
        (self._folder / "start").write_text("exec " + shlex.join(map(str, argv)))
        size = ["-x", width, "-y", height]
        self.run("-f", self._folder / "conf", "new-session", "-d", *size, "-c", cwd, "/bin/sh", self._folder / "start")
        self._server = psutil.Process(int(self._show("pid")))
        self.pid = int(self._show("pane_pid"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def run(self, *arguments):
        argv = [shutil.which("tmux") or "tmux", "-u", "-S", self.socket, *arguments]
        done = subprocess.run(list(map(str, argv)), env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, f"tmux {arguments}: {done.stderr}"
        return done.stdout

    def screen(self):
        """The pane's text with its history, wrapped lines joined."""
        return self.run("capture-pane", "-p", "-J", "-S", "-").rstrip()

    def type(self, text):
        self.run("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def keys(self, *names):
        """Press keys by tmux's names: "Enter", "C-c", "Down"."""
        self.run("send-keys", *names)

    def submit(self, text):
        """Send a prompt. As a bracketed paste, because Codex takes an Enter right after fast typing for a new line."""
        (self._folder / "paste").write_text(text)
        self.run("load-buffer", self._folder / "paste", ";", "paste-buffer", "-p", "-d")
        self.wait_for(text[:40])
        self.keys("Enter")

    def exit_code(self):
        """None while the command runs."""
        dead, status, killed = (
            self.run("list-panes", "-F", "#{pane_dead}:#{pane_dead_status}:#{pane_dead_signal}").split()[0].split(":")
        )
        if dead == "1" and not (status or killed):  # tmux can miss the signal that its child has ended
            self._server.send_signal(signal.SIGCHLD)
        return int(status) if status else -int(killed) if killed else None

    def wait_for(self, text, timeout=60):
        self.wait_until(lambda: text in self.screen(), timeout, repr(text))
        return self.screen()

    def wait_for_exit(self, timeout=60):
        self.wait_until(lambda: self.exit_code() is not None, timeout, "the command to end")
        return self.exit_code()

    def wait_until(self, condition, timeout=60, what="the condition", progress=lambda: None):
        """The time allowed starts again whenever `progress` returns something new."""
        deadline, last = time.monotonic() + timeout, progress()
        for value in polling.answers(condition):
            if value:
                break
            if (now := progress()) != last:
                deadline, last = time.monotonic() + timeout, now
            assert time.monotonic() < deadline, f"waited {timeout} s for {what}; the screen:\n{self.screen()}"
        return value

    def close(self):
        """End this server and what runs under it."""
        with suppress(psutil.NoSuchProcess):
            for process in [*self._server.children(recursive=True), self._server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _show(self, variable):
        return self.run("display-message", "-p", f"#{{{variable}}}").strip()
