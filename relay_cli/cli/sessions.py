"""Commands about live sessions."""

import typer

from relay_cli.cli.options import SlugArgument
from relay_cli.cli.output import say
from relay_cli.projects import catalog
from relay_cli.sessions import hook as hooks
from relay_cli.sessions import launcher

app = typer.Typer()


@app.command()
def stop(slug: SlugArgument) -> None:
    """End a project's session. Its work and its conversation stay.

    Example: relay stop add-retry
    """
    address = catalog.find(slug).slug
    say(f"Stopped {address}." if launcher.stop(address) else f"{address} has no live session.")


@app.command()
def hook() -> None:
    """For agents: take one hook event as JSON on stdin, and answer it."""
    hooks.main()
