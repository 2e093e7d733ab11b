"""The process that stays as an agent's parent: it holds the session's lock, serves its requests and wakes it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from relay_cli import agents, terminals
from relay_cli.agents.protocol import AgentAdapter, AgentCommand, Launch
from relay_cli.errors import RelayError
from relay_cli.hook import activity
from relay_cli.mail import mailbox
from relay_cli.sessions import history, presence, registry, requests, wake
from relay_cli.sessions.registry import Session
from relay_cli.sessions.requests import Handler
from relay_cli.store import locks, logs, paths, records
from relay_cli.store.processes import attached
from relay_cli.terminals import notifications
from relay_cli.terminals.protocol import Tab
from relay_cli.text import Progress

TICK_SECONDS = 0.2
STOP_TIMEOUT = 30

PeriodicTask = Callable[[], None]  # called at each tick, so it must be cheap when there is nothing to do


@dataclass(frozen=True)
class Handlers:
    """What the features above have a launcher do."""

    actions: Mapping[str, Handler]
    periodic_tasks: Sequence[PeriodicTask] = ()


@dataclass
class LiveSession:
    """A session that this process holds."""

    address: str
    lock: int
    periodic_tasks: list[PeriodicTask] = field(default_factory=list)
    tab: Tab | None = None

    def notify(self, text: str) -> None:
        notifications.send(self.address.partition("@")[0], text, self.tab)


def already_live(address: str) -> RelayError:
    name = address.partition("@")[0]
    return RelayError(f"{name} already has a live session", f"relay attach {name}, or: relay stop {name}")


@contextmanager
def hold(address: str, handlers: Handlers) -> Iterator[LiveSession]:
    """Hold an address's lock for the block, serving its requests and running its periodic tasks."""
    with locks.locked(registry.lock_file(address), busy=already_live(address)) as lock:
        requests.clear(address)
        mailbox.forget_shown(address)
        held, over = LiveSession(address, lock), threading.Event()
        waiting, served = requests.folder(address), {**handlers.actions, "stop": _stop_self}
        # A thread each, so that a slow task holds up neither a wake nor a request to stop.
        for periodic_tasks in (
            [lambda: requests.serve(waiting, served)],
            held.periodic_tasks,
            list(handlers.periodic_tasks),
        ):
            threading.Thread(target=_run_tasks, args=(address, periodic_tasks, over), daemon=True).start()
        try:
            yield held
        finally:
            over.set()


def every(seconds: float, action: PeriodicTask, at_once: bool = False) -> PeriodicTask:
    due = time.monotonic() + (0 if at_once else seconds)

    def periodic_task() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            action()

    return periodic_task


def on_change(path: Path, action: PeriodicTask) -> PeriodicTask:
    """Return a periodic task that runs `action` at once, and then whenever the file has changed."""
    seen: object = None

    def periodic_task() -> None:
        nonlocal seen
        try:
            status = os.stat(path)
        except FileNotFoundError:
            return
        if (now := (status.st_mtime_ns, status.st_size, status.st_ino)) != seen:
            seen = now
            action()

    return periodic_task


def conversation(address: str, agent: AgentAdapter) -> str | None:
    """Return the conversation that this agent last had at an address, if it still has it."""
    session = registry.read(address)
    if session is None or session.agent != agent.name:
        return None
    return next(filter(agent.has_conversation, reversed(history.of_launch(address, session, agent))), None)


def note_headless(held: LiveSession, agent: AgentAdapter, cwd: Path) -> None:
    """Record a headless session. The agent's last interactive conversation stays the one to reopen."""
    _note(held, Session(agent=agent.name, cwd=str(cwd), headless=True, conversation=conversation(held.address, agent)))


def resume_or_start(
    held: LiveSession,
    agent: AgentAdapter,
    fresh: bool,
    prepare: Callable[[bool], Launch],
    arguments: Sequence[str] = (),
) -> int:
    """Run the agent in this terminal until it exits, and return its exit code.

    It reopens its last conversation at this address, unless that is gone or `fresh` is set. `prepare` is told which
    of the two it is, and returns the launch. `arguments` are the user's own, for the agent's command line.
    """
    agent = agents.interactive(agent)
    earlier = None if fresh else conversation(held.address, agent)
    launch = replace(prepare(bool(earlier)), conversation=earlier or agent.new_conversation(), resume=bool(earlier))
    command = agent.interactive(launch)
    flags_end = command.argv.index("--") if "--" in command.argv else len(command.argv)
    command.argv[flags_end:flags_end] = arguments
    dialog_alert = on_change(registry.events_file(held.address), _dialog_alert(held))
    code = run_program(
        held,
        Session(agent=agent.name, cwd=str(launch.cwd), conversation=launch.conversation, context=launch.context),
        command,
        lambda pid: [wake.Waker(held.address, agent, launch, held.tab, pid).tick, dialog_alert],
    )
    if found := conversation(held.address, agent):
        with records.update(registry.record_file(held.address), Session) as session:
            session.conversation = found
    history.keep(held.address)
    return code


def run_program(
    held: LiveSession,
    session: Session,
    command: AgentCommand,
    periodic_tasks: Callable[[int], list[PeriodicTask]] = lambda pid: [],
) -> int:
    """Run any program as the session's own, and return its exit code."""
    _note(held, session)
    options = {"cwd": session.cwd, "env": agents.environment(command)}
    with _keys_go_to_the_child(), attached(command.argv, held.lock, **options) as child:
        before = len(held.periodic_tasks)
        held.periodic_tasks += periodic_tasks(child.pid)
        try:
            while os.WIFSTOPPED(status := os.waitpid(child.pid, os.WUNTRACED)[1]):
                _suspend_self()  # the shell watches only Relay
                child.send_signal(signal.SIGCONT)
        finally:
            del held.periodic_tasks[before:]
        child.returncode = os.waitstatus_to_exitcode(status)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def stop(address: str) -> bool:
    """End a session and wait until it is gone. False when none was alive."""
    if not registry.is_live(address):
        return False
    deadline, request = time.monotonic() + STOP_TIMEOUT, requests.folder(address) / "stop.json"
    while registry.is_live(address):
        if time.monotonic() > deadline:
            raise RelayError(f"the session {address} does not answer: if it is suspended, bring it back with fg")
        if not (request.exists() or request.with_suffix(".replies").exists()):  # a starting launcher clears them
            with suppress(FileNotFoundError):
                records.write_json(request, {"action": "stop", "arguments": {}})
        time.sleep(requests.POLL_SECONDS)
    return True


def _note(held: LiveSession, session: Session) -> None:
    held.tab = terminals.current().claim(held.address)
    session.in_own_tab = os.environ.pop("RELAY_TAB", None) == held.address
    session.started, session.tab = time.time(), held.tab
    history.keep(held.address)  # in case the last launcher was killed
    registry.events_file(held.address).unlink(missing_ok=True)
    records.write(registry.record_file(held.address), session)


def _dialog_alert(held: LiveSession) -> PeriodicTask:
    last = None

    def periodic_task() -> None:
        nonlocal last
        before, last = last, activity.state(held.address)
        if last == "dialog" != before:
            held.notify(f"is waiting {presence.dialog(held.address)}")

    return periodic_task


def _run_tasks(address: str, periodic_tasks: list[PeriodicTask], over: threading.Event) -> None:
    """Run the tasks at each tick. The terminal belongs to the agent, so a fault goes to a file, and only once."""
    told = set()
    while not over.wait(TICK_SECONDS):
        for periodic_task in list(periodic_tasks):
            try:
                periodic_task()
            except Exception as error:
                if repr(error) not in told:
                    told.add(repr(error))
                    with suppress(OSError):
                        logs.append(paths.session_dir(address) / "faults.jsonl", {"error": repr(error)})


def _stop_self(report: Progress) -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _suspend_self() -> None:
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)


@contextmanager
def _keys_go_to_the_child() -> Iterator[None]:
    """Leave Ctrl-C and Ctrl-Z to the child during the block.

    Ctrl-C and Ctrl-Z reach the whole process group. A handler, unlike ignoring the signal, is not inherited.
    """
    before = {key: signal.signal(key, lambda *_: None) for key in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP)}
    try:
        yield
    finally:
        for key, handler in before.items():
            signal.signal(key, handler)
