"""The process that stays as an agent's parent: it holds the session's lock and serves its requests."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.errors import RelayError
from relay_cli.sessions import registry, requests
from relay_cli.sessions.registry import Session
from relay_cli.sessions.requests import Handler
from relay_cli.store import locks, logs, records
from relay_cli.store.processes import attached

TICK_SECONDS = 0.2
STOP_TIMEOUT = 30


def already_live(address: str) -> RelayError:
    return RelayError(f"{address} already has a live session: use that one, or end it first", f"relay stop {address}")


@contextmanager
def hold(address: str, handlers: Mapping[str, Handler]) -> Iterator[int]:
    """Be the one session at an address. Yields its lock."""
    with locks.locked(registry.lock_file(address), busy=already_live(address)) as lock:
        requests.clear(address)
        over = threading.Event()
        waiting, served = requests.folder(address), {**handlers, "stop": _stop_self}

        def serve() -> None:
            while not over.wait(TICK_SECONDS):
                requests.serve(waiting, served)

        server = threading.Thread(target=serve, daemon=True)
        server.start()
        try:
            yield lock
        finally:
            over.set()
            server.join()


def conversation(address: str, agent: Agent) -> str | None:
    """The conversation that this agent last had at an address, if it still has it."""
    session = registry.read(address)
    if session is None or session.agent != agent.name:
        return None
    # `/clear` begins another conversation, and only a hook tells of that.
    prompted = [event for event in logs.read(registry.events_file(address)) if event["event"] == "SessionStart"]
    candidates = [*(event.get("conversation") for event in reversed(prompted)), session.conversation]
    if not any(candidates) and not session.headless:
        launched = Launch(Path(session.cwd), "", agent.modes[0], registry.record_file(address).parent / "scratch")
        candidates.append(agent.find_conversation(launched, session.started))
    return next((known for known in candidates if known and agent.has_conversation(known)), None)


def note_headless(address: str, agent: Agent, cwd: Path) -> None:
    """Record a headless session. The agent's last interactive conversation stays the one to reopen."""
    _note(address, Session(agent=agent.name, cwd=str(cwd), headless=True, conversation=conversation(address, agent)))


def converse(address: str, lock: int, agent: Agent, launch: Launch) -> int:
    """Leave the terminal to the agent until it exits, and return its exit code."""
    agents.require(agent.name)
    if not launch.resume:
        launch = replace(launch, conversation=agent.new_conversation())
    command = agent.interactive(launch)
    _note(address, Session(agent=agent.name, cwd=str(launch.cwd), conversation=launch.conversation))
    with _keys_go_to_the_agent(), attached(command.argv, lock, cwd=launch.cwd, env=command.environment()) as child:
        while os.WIFSTOPPED(status := os.waitpid(child.pid, os.WUNTRACED)[1]):
            os.kill(os.getpid(), signal.SIGTSTP)  # the agent suspended itself, and the shell watches only Relay
            child.send_signal(signal.SIGCONT)
        child.returncode = os.waitstatus_to_exitcode(status)
    if found := conversation(address, agent):
        with records.update(registry.record_file(address), Session) as session:
            session.conversation = found
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def stop(address: str) -> bool:
    """End a session and wait until it is gone. False when none was alive."""
    if not registry.is_live(address):
        return False
    records.write_json(requests.folder(address) / "stop.json", {"action": "stop", "arguments": {}})
    deadline = time.monotonic() + STOP_TIMEOUT
    while registry.is_live(address):
        if time.monotonic() > deadline:
            raise RelayError(f"the session {address} does not answer: if it is suspended, bring it back with fg")
        time.sleep(requests.POLL_SECONDS)
    return True


def _note(address: str, session: Session) -> None:
    session.started = time.time()
    records.write(registry.record_file(address), session)
    registry.events_file(address).unlink(missing_ok=True)


def _stop_self(report: requests.Report) -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


@contextmanager
def _keys_go_to_the_agent() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. A handler, unlike ignoring the signal, is not inherited."""
    before = {key: signal.signal(key, lambda *_: None) for key in (signal.SIGINT, signal.SIGQUIT)}
    try:
        yield
    finally:
        for key, handler in before.items():
            signal.signal(key, handler)
