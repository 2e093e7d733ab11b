"""Commands about live sessions."""

from pathlib import Path
from typing import Annotated

import typer

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.cli.options import complete_slug
from relay_cli.cli.output import notice, say
from relay_cli.errors import RelayError
from relay_cli.hook import events as hooks
from relay_cli.programs import records as programs
from relay_cli.sessions import launcher, registry, tabs
from relay_cli.teams import post, roster
from relay_cli.teams import wrap as wrapping

app = typer.Typer()

NameArgument = Annotated[str, typer.Argument(help="A project or a team member.", autocompletion=complete_slug)]


@app.command()
def attach(name: NameArgument) -> None:
    """Go to a session's tab.

    Example: relay attach add-retry
    """
    address = post.resolve(roster.current(), name).address
    if address in programs.slugs("active") and not registry.is_live(address):
        raise RelayError(f"the lead of {address} is not running", f"relay program resume {address}")
    tabs.attach(address)


@app.command()
def stop(name: NameArgument) -> None:
    """End a session. Its work and its conversation stay.

    Example: relay stop add-retry
    """
    party = post.resolve(roster.current(), name)
    say(f"Stopped {party.name}." if launcher.stop(party.address) else f"{party.name} has no live session.")


@app.command()
def wrap(
    program: Annotated[
        str,
        typer.Argument(
            metavar="AGENT", help=f"{agents.names(for_terminal=True).replace(' or', ',')}, or any other program."
        ),
    ],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="Passed on to it.")] = None,
    name: Annotated[str | None, typer.Option("--name", "-n", help="Its name, and that of its role's file.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume this name's conversation.")] = False,
) -> None:
    """Run an agent here as a member of this repository's team.

    Example: relay wrap -n Lead claude -- --model opus
    """
    raise typer.Exit(wrapping.run(Path.cwd(), name, program, arguments or (), fresh, handlers.for_launcher(), notice))


@app.command()
def hook() -> None:
    """For agents: take one hook event as JSON on stdin, and answer it."""
    hooks.main()
