"""`relay hook --wait`: an agent runs it in the background, and starts a turn with its stderr if it exits with 2."""

import os
import sys
import time
from pathlib import Path

from relay_cli.hook import activity
from relay_cli.mail import mailbox
from relay_cli.store import files, locks, paths

POLL_SECONDS = 0.2


def main() -> None:
    sys.stdin.buffer.read()
    address = os.environ.get("RELAY_SESSION")
    if address and not os.environ.get("RELAY_PHASE") and (mail := _wait(address)):
        print(mail, file=sys.stderr)
        sys.exit(2)


def is_waiting(address: str) -> bool:
    return locks.is_held(_lock(address))


def _wait(address: str) -> str | None:
    """Wait until the agent is idle with mail, and return that. None if a newer waiter starts or the agent exits."""
    agent, newest, me = os.getppid(), paths.session_dir(address) / "waiter", str(os.getpid())
    if not locks.is_held(paths.session_dir(address) / "lock"):
        return None
    files.write_text(newest, me)
    with locks.locked(_lock(address)):
        watch = MailboxPoller(address)
        while os.getppid() == agent != 1 and files.read_text(newest) == me:
            if watch.unshown() and activity.state(address) == "idle" and (messages := mailbox.take(address)):
                activity.record(address, "Woken", "working")
                return mailbox.render(messages)
            time.sleep(POLL_SECONDS)
    return None


class MailboxPoller:
    """Looks into a mailbox only when it has changed, or now and then while mail waits."""

    def __init__(self, address: str) -> None:
        self._address, self._version, self._newest = address, -1, 0
        self._settled, self._again = 0.0, 0.0

    def unshown(self) -> int:
        """Return the `seq` of the newest message that the agent has not been shown, or 0."""
        version, now = mailbox.version(self._address), time.monotonic()
        if version != self._version:
            # A folder's time is coarse, so a second change can hide behind the first.
            self._settled, self._again = now + 1, 0.0
        if now >= self._again:
            self._version = version
            self._newest = max((message["seq"] for message in mailbox.unshown(self._address)), default=0)
            self._again = now if now < self._settled else now + 1 if self._newest else float("inf")
        return self._newest


def _lock(address: str) -> Path:
    return paths.session_dir(address) / "waiter.lock"
