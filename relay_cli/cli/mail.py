"""`relay send`, `relay inbox` and `relay ack`."""

import os
from typing import Annotated

import typer

from relay_cli.cli import options
from relay_cli.cli.output import JsonOption, emit_json, say
from relay_cli.mail import mailbox
from relay_cli.projects import catalog
from relay_cli.store import caller
from relay_cli.teams import post, roster

app = typer.Typer()

OwnerOption = Annotated[
    str | None,
    typer.Option("--name", "-n", "-p", help="Whose inbox, a member's or a project's; by default your own."),
]


@app.command()
def send(
    to: Annotated[str, typer.Argument(help="A member, a project, user, or * for the whole team.")],
    text: Annotated[str, typer.Argument(help="The message; - reads it from stdin.")],
    message_id: Annotated[str | None, typer.Option("--id", help="A message with this id is stored only once.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Send a message. It waits for an absent recipient, and wakes an idle one.

    Example: relay send Reviewer "The branch is ready"
    """
    team = roster.current()
    sent, names = post.send(team, post.me(team), to, options.text_or_stdin(text, mailbox.BODY_LIMIT), message_id)
    emit_json({"id": sent, "to": names}) if as_json else say(f"Sent {sent} to {', '.join(names)}.")


@app.command()
def inbox(owner: OwnerOption = None, as_json: JsonOption = False) -> None:
    """Show the messages that have not been acknowledged.

    Example: relay inbox --json
    """
    address = _address(owner)
    if address == caller.session() and not os.environ.get("RELAY_PHASE"):
        mailbox.take(address, limit=None)
    messages = mailbox.waiting(address)
    if as_json:
        return emit_json(messages)
    return say(mailbox.render(messages, limit=None) if messages else "No mail.")


@app.command()
def ack(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The messages that you have dealt with.")],
    owner: OwnerOption = None,
) -> None:
    """Take messages out of the inbox.

    Example: relay ack 3f2a9c01d4
    """
    address = _address(owner)
    for message_id in ids:
        mailbox.acknowledge(address, message_id)
    say(f"Acknowledged {', '.join(ids)}.")


def _address(owner: str | None) -> str:
    if owner is not None:
        return post.resolve(roster.current(), owner).address
    if session := caller.session():
        return session
    return project.slug if (project := catalog.here()) else mailbox.PERSON_ADDRESS
