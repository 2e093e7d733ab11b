"""`RelayClient`: a Python program as a member of a team."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from relay_cli.mail import mailbox
from relay_cli.teams import post, roster

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Message:
    id: str
    sender: str
    to: str
    body: str
    time: str


class RelayClient:
    """Joins the team of `folder` (by default the current one) under `name`. Errors are `RelayError`s."""

    def __init__(self, name: str, folder: str | os.PathLike[str] | None = None) -> None:
        place = Path(folder or ".").resolve()
        self._team = roster.current() if folder is None else roster.of_folder(place)
        member = self._team.member(roster.check_name(name)) or self._team.join(name, "python", place)
        self._party = post.party_of(self._team, member)
        self._seen: set[str] = set()
        self._ahead: list[mailbox.Message] = []
        self.name = member.name

    def send(self, to: str, body: str, id: str | None = None) -> str:
        """Send to a name, or to `*`, and return the message's id. A repeated `id` is stored once."""
        return post.send(self._team, self._party, to, body, id)[0]

    def inbox(self) -> list[Message]:
        """Return all that has not been acknowledged, oldest first."""
        return [_public(message) for message in mailbox.waiting(self._party.address)]

    def receive(self, timeout: float | None = None) -> Message | None:
        """Wait for the next message. Until it is acknowledged, a restarted program gets it again."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self._ahead:
            self._ahead = mailbox.arrivals(self._party.address, self._seen)[::-1]
            if not self._ahead:
                if deadline is not None and time.monotonic() >= deadline:
                    return None
                time.sleep(POLL_SECONDS)
        return _public(self._ahead.pop())

    def ack(self, message: Message | str) -> None:
        if isinstance(message, str):
            mailbox.acknowledge(self._party.address, message)
        else:
            mailbox.acknowledge(self._party.address, message.id, message.sender)


def _public(message: "mailbox.Message") -> Message:
    return Message(message["id"], message["from"], message["to"], message["body"], message["time"])
