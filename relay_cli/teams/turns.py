"""Carry out the directives in a member's finished turns, each once."""

import hashlib
from contextlib import suppress
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.hook import turns as replies
from relay_cli.store import files, logs
from relay_cli.store.locks import locked
from relay_cli.teams import directives, members, post
from relay_cli.teams.directives import Directive, Malformed, Release, Send, Spawn
from relay_cli.teams.roster import Member, Team
from relay_cli.text import silent


def forget(address: str) -> None:
    for path in (replies.file(address), replies.file(address).with_suffix(".done")):
        path.unlink(missing_ok=True)


def carry_out(team: Team, member: Member) -> None:
    """Carry out the directives in a member's new turns.

    Each directive has an id of its own, so the one that a crash interrupts is finished and not repeated.
    """
    sender = post.party_of(team, member)
    log = replies.file(sender.address)
    place = log.with_suffix(".done")
    with locked(log.with_suffix(".lock")):
        offset, done = map(int, (files.read_text(place) or "0 0").split())
        turns, end = logs.read_from(log, offset)
        found = [
            (hashlib.sha256(f"{turn['turn']} {index}".encode()).hexdigest()[:10], directive)
            for turn in turns
            for index, directive in enumerate(directives.parse(turn["text"] or ""))
        ]
        for count, (key, directive) in enumerate(found[done:], done + 1):
            try:
                _obey(team, member, directive, key)
            except RelayError as error:
                with suppress(RelayError):  # the limit on messages also ends a loop of mistakes and corrections
                    post.deliver(post.RELAY, sender, f"A line of your reply failed: {error.message}", key, member.name)
            files.write_text(place, f"{offset} {count}")
        if end != offset:
            files.write_text(place, f"{end} 0")


def _obey(team: Team, member: Member, directive: Directive, key: str) -> None:
    sender = post.party_of(team, member)
    match directive:
        case Send(to, body):
            post.send(team, sender, to, body, key)
        case Spawn(name, agent, task):
            members.spawn(team, sender, name, agent, task, Path(member.cwd), silent, origin=key)
        case Release(name):
            members.release(team, sender, name)
        case Malformed(problem):
            raise RelayError(problem)
