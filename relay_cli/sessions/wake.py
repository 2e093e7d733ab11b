"""The launcher's watch over its agent: seeing what no hook reports, and waking it when mail waits."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from relay_cli import agents, terminals
from relay_cli.agents import screens
from relay_cli.agents.protocol import AgentCommand, InteractiveAgent, Launch
from relay_cli.errors import RelayError
from relay_cli.hook import activity, waiter
from relay_cli.mail import mailbox
from relay_cli.sessions import presence
from relay_cli.sessions.limited import LimitWatch
from relay_cli.store import files
from relay_cli.terminals.protocol import Tab

LINE = "[Relay, not the user] You have mail. Run: relay inbox"
PATIENCE_SECONDS = 60
STALLED = "at the start, with its prompt not taken up"
LOOK_SECONDS = 1
RETRY_SECONDS = 2
_SEARCH_SECONDS = 5
_DRAW_SECONDS = 2  # a hook tells of a dialog before it is on the screen


class _StartWatch:
    """Watches an agent until its first sign of work: a dialog about trust or signing in can hold it for ever.

    Its events carry the launch's time, so that whatever the agent itself reports overrules them.
    """

    def __init__(
        self, address: str, agent: InteractiveAgent, began: float, has_prompt: bool, screen: Callable[[], str | None]
    ) -> None:
        self._address, self._began, self._has_prompt, self._screen = address, began, has_prompt, screen
        self._dialogs, self._moved = agent.start_dialogs, began
        self.obstacle: str | None = None

    def look(self) -> None:
        """Record a change in what holds the agent up."""
        is_late = time.time() > self._moved + PATIENCE_SECONDS
        if is_late and not (self.obstacle or self._has_prompt):
            return  # it is simply idle
        if (screen := self._screen()) is None:
            return
        obstacle = screens.start_dialog(screen, self._dialogs)
        if obstacle:
            self._moved = time.time()
        elif is_late and self._has_prompt:
            obstacle = STALLED
        if obstacle != self.obstacle:
            self.obstacle = obstacle
            activity.record(self._address, "Seen", "dialog" if obstacle else "unknown", at=self._began, doing=obstacle)


class Waker:
    def __init__(self, address: str, agent: InteractiveAgent, launch: Launch, tab: Tab | None, pid: int) -> None:
        self._address, self._agent, self._launch, self._tab, self._pid = address, agent, launch, tab, pid
        self._began, self._mail = time.time(), waiter.MailboxPoller(address)
        self._conversation = launch.conversation
        self._events, self._hooked = 0, False
        self._state: activity.State = "unknown"
        self._since = self._began
        self._start = _StartWatch(address, agent, self._began, bool(launch.prompt), self._screen)
        self._limit = LimitWatch(address, agent, launch.model)
        self._interrupted = False
        self._next_look = self._next_try = self._next_search = 0.0
        self._woken_at, self._woken_for = 0.0, 0
        self._reason: str | None = None
        presence.wake_reason_file(address).unlink(missing_ok=True)

    def tick(self) -> None:
        """Look at the agent, and wake it if mail waits.

        The terminal is the agent's, so a fault shows only in `presence.wake_pending`.
        """
        try:
            self._tick(time.monotonic())
        except Exception as error:
            with suppress(Exception):
                self._explain(f"waking it failed: {error}")

    def _tick(self, now: float) -> None:
        if now >= self._next_look:
            self._next_look = now + LOOK_SECONDS
            self._look()
            self._read_events()
            self._limit.look(self._conversation, self._since if self._state == "idle" else None)
        if not (newest := self._mail.unshown()):
            self._next_try = 0
            self._explain(None)
        elif now >= self._next_try:
            self._next_try = now + RETRY_SECONDS
            self._explain(self._wake(newest))

    def _read_events(self) -> None:
        if (version := activity.version(self._address)) == self._events:
            return
        self._events = version
        self._state, since = activity.latest(self._address)
        self._since = since or self._began
        for event in activity.recent(self._address):
            if "conversation" in event and "subagent" not in event:
                self._conversation, self._hooked = event["conversation"], True
        self._interrupted &= self._state == "idle"

    def _look(self) -> None:
        """Record the changes of the agent's state that no hook reports.

        No hook fires on Esc, on a dialog's answer or, mostly, on an API error; nor before the first prompt.
        """
        self._read_events()
        is_starting = self._since == self._began
        if is_starting:
            self._start.look()
            self._read_events()
            if self._start.obstacle not in (None, STALLED):
                return
        agent, unknown = self._agent, self._state == "unknown"
        if self._state == "idle" and self._hooked:
            return
        if unknown and self._launch.prompt and agent.has_waiter:
            return  # it calls itself idle just before it takes up the prompt
        if not self._conversation and time.monotonic() >= self._next_search:
            self._next_search = time.monotonic() + _SEARCH_SECONDS
            if agent.guard_gap():  # so no hook will name it
                self._conversation = agent.find_conversation(self._launch, self._began - 1)
        seen = agent.observe(self._conversation, self._since) if self._conversation else None
        if seen and seen.at > self._since:
            activity.record(self._address, "Seen", seen.state, at=seen.at)
            self._interrupted = seen.holds_queue
            return
        now = time.time()
        if unknown and not self._launch.prompt:
            reachable = self._hooked if agent.has_waiter else self._queue_command() is not None
            if reachable or self._input_line() is not None:
                activity.record(self._address, "Seen", "idle", at=self._began)
        elif (
            self._state == "dialog"
            and not is_starting
            and now > self._since + _DRAW_SECONDS
            and self._input_line() is not None
        ):
            activity.record(self._address, "Seen", "working", at=self._since + 0.001)

    def _wake(self, newest: int) -> str | None:
        """Do what can be done for the mail, and say what is still in its way."""
        self._read_events()
        if self._limit.limit:
            return f"it waits for {self._limit.limit}"
        if self._state == "dialog":
            return "a dialog is open"
        if self._state == "working":
            return "it is in the middle of a turn"
        if self._state == "unknown":
            return "it has not said that it is ready for a prompt"
        if self._agent.has_waiter:
            return None if waiter.is_waiting(self._address) else "its hook is not waiting: give it any prompt"
        if self._since < self._woken_at and _is_line(self._input_line() or ""):
            return self._type()  # the Enter was lost
        if self._since < self._woken_at or newest <= self._woken_for:
            return "it has been told, and has not looked yet"
        if not mailbox.unshown(self._address):
            return None
        began = time.time()
        command = self._queue_command()
        obstacle = self._queue(command) if command else self._type()
        if not obstacle:
            self._woken_at, self._woken_for = began, newest
        return obstacle

    def _queue_command(self) -> AgentCommand | None:
        return self._agent.queue(self._conversation, LINE) if self._conversation and not self._interrupted else None

    def _queue(self, command: AgentCommand) -> str | None:
        done = subprocess.run(
            command.argv, env=agents.environment(command), input=b"", capture_output=True, timeout=20, check=False
        )
        if done.returncode:
            return f"its queue refused the wake: {' '.join(done.stderr.decode(errors='replace').split())[-200:]}"
        return None

    def _type(self) -> str | None:
        if self._tab is None:
            return "it is not in tmux or Herdr"
        if os.tcgetpgrp(0) != os.getpgid(self._pid):
            return "it is not in the foreground of its pane"
        terminal = terminals.of(self._tab)
        if (screen := terminal.screen(self._tab)) is None:
            return "its pane is in copy mode, or takes no keys"
        if (typed := self._agent.input_line(screen)) is None:
            return "its input line is not showing"
        if typed and not _is_line(typed):  # Relay's own is left by a wake cut short
            return "the input line is not empty"
        return None if terminal.type_line(self._tab, LINE) else "its pane did not take the line"

    def _input_line(self) -> str | None:
        screen = self._screen()
        return self._agent.input_line(screen) if screen else None

    def _screen(self) -> str | None:
        with suppress(RelayError):  # hooks and the queue work without the multiplexer
            return terminals.of(self._tab).screen(self._tab) if self._tab else None
        return None

    def _explain(self, reason: str | None) -> None:
        if reason != self._reason:
            files.write_text(presence.wake_reason_file(self._address), reason or "")
            self._reason = reason


def _is_line(typed: str) -> bool:
    return "".join(typed.split()) == "".join(LINE.split())  # a narrow pane wraps it
