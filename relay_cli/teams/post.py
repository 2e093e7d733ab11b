"""Who a name stands for, and sending to them within the team's limits."""

import re
import time
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from relay_cli import agents
from relay_cli.config import user
from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.mail import mailbox
from relay_cli.projects import catalog
from relay_cli.store import caller, paths, records
from relay_cli.teams.roster import Member, Team
from relay_cli.terminals import notifications


@dataclass(frozen=True)
class Party:
    """One end of a message."""

    name: str
    address: str
    is_agent: bool = False


PERSON = Party(mailbox.PERSON, mailbox.PERSON_ADDRESS)
RELAY = Party(mailbox.RELAY, "@relay")


class Traffic(Record):
    """When two parties last wrote to each other."""

    times: list[float] = Field(default_factory=list)


def party_of(team: Team, member: Member) -> Party:
    return Party(member.name, team.address(member.name), member.agent in agents.NAMES)


def me(team: Team) -> Party:
    """Return the member, project or person who runs this command."""
    return at(team, caller.session() or PERSON.address)


def at(team: Team, address: str) -> Party:
    if address == PERSON.address:
        return PERSON
    member = team.members().get(address.partition("@")[0]) if "@" in address else None
    return party_of(team, member) if member else Party(address, address, is_agent=True)


def resolve(team: Team, name: str) -> Party:
    """Return who a name stands for: a member of this team, the user, a project, or any other past session."""
    if name.lower() == PERSON.name:
        return PERSON
    if member := team.member(name):
        return party_of(team, member)
    if name.lower() in team.members():
        raise RelayError(f"{name} has been released", "relay team status")
    active = catalog.slugs("active")
    matches = [slug for slug in active if slug.lower() == name.lower()]
    if not matches and re.fullmatch(r"\w[\w.-]*", name) and name not in catalog.slugs("archived"):
        known = paths.session_dir(name).is_dir() or mailbox.folder(name).is_dir()
        matches = [name] if known else [slug for slug in active if slug.startswith(name)]
    if len(matches) == 1:
        return Party(matches[0], matches[0], is_agent=True)
    names = [member.name for member in team.members().values() if not member.released]
    raise RelayError(f"nobody is named {name}: the team is {', '.join(names) or 'empty'}", "relay team status")


def send(team: Team, sender: Party, to: str, body: str, message_id: str | None = None) -> tuple[str, list[str]]:
    """Send a message, and return its id and who got it. With `*`, a recipient over the limit holds up no other."""
    if message_id is not None and not re.fullmatch(r"\w[\w.:-]{0,99}", message_id):
        raise RelayError(f"{message_id!r} cannot be an id: use up to 100 letters, digits and .:_-")
    if to == "*":
        everyone = (party_of(team, member) for member in team.members().values() if not member.released)
        recipients = [party for party in everyone if party != sender]
        if not recipients:
            raise RelayError("nobody else is in this team", "relay team status")
    else:
        recipients = [resolve(team, to)]
    message_id, refusals = message_id or mailbox.new_id(), []
    for recipient in recipients:
        try:
            deliver(sender, recipient, body, message_id, "*" if to == "*" else recipient.name)
        except RelayError as error:
            refusals.append(error.message)
    if refusals:
        raise RelayError("; ".join(dict.fromkeys(refusals)))
    return message_id, [recipient.name for recipient in recipients]


def deliver(sender: Party, recipient: Party, body: str, message_id: str, to: str) -> None:
    if mailbox.find(recipient.address, sender.name, message_id):
        return
    if (sender.is_agent or recipient.is_agent) and sender != PERSON:
        _count(sender, recipient)
    mailbox.post(recipient.address, sender.name, body, message_id, to)
    if recipient == PERSON:
        notifications.send(sender.name, body)


def conversation(team: Team, seen: dict[str, set[str]]) -> list[dict[str, Any]]:
    """Return all that the members sent and received, in order. `seen` remembers what has been returned before."""
    members = team.members()
    own = [team.address(name) for name in members]
    projects = [slug for slug in mailbox.addresses() if "@" not in slug and _is_in(team, slug)]
    messages = [
        message
        for address in (*own, *projects, PERSON.address)
        for message in mailbox.history(address, seen.setdefault(address, set()))
        if address in own or message["from"].lower() in members
    ]
    broadcasts, shown = seen.setdefault("*", set()), []
    for message in sorted(messages, key=lambda message: message["seq"]):
        key = f"{message['from']} {message['id']}"
        if message["to"] != "*" or key not in broadcasts:
            shown.append(message)
        if message["to"] == "*":
            broadcasts.add(key)
    return shown


def _is_in(team: Team, slug: str) -> bool:
    try:
        return catalog.get(slug).repo == team.root
    except RelayError:
        return False


def _count(sender: Party, recipient: Party) -> None:
    """Count a message against the limit between two members, and raise past it.

    Each message wakes an agent and costs tokens, so two of them must not thank each other for ever.
    """
    cap, now = user.load().team_messages_per_minute, time.time()
    pair = "+".join(sorted((sender.address, recipient.address)))
    with records.update(paths.traffic() / f"{pair}.json", Traffic, Traffic()) as traffic:
        traffic.times = [moment for moment in traffic.times if abs(now - moment) < 60]
        if len(traffic.times) >= cap:
            raise RelayError(
                f"not sent: {sender.name} and {recipient.name} have exchanged {cap} messages in a minute, which is the "
                "limit (team_messages_per_minute in config.json). Write again only if it is needed"
            )
        traffic.times.append(now)
