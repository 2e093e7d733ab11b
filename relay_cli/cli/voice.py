"""`relay voice`."""

from pathlib import Path
from typing import Annotated

import typer

from relay_cli.cli.output import JsonOption, emit_json, notice, say
from relay_cli.reviews import reference, voice
from relay_cli.store import paths
from relay_cli.text import counted

app = typer.Typer(help="The profile that makes comments sound like you.\n\nExample: relay voice samples acme/widgets")


@app.command()
def show(as_json: JsonOption = False) -> None:
    """Print the profile, and where it is kept."""
    profile = voice.profile()
    if as_json:
        return emit_json({"path": str(paths.voice()), "profile": profile})
    return say(
        f"From {paths.voice()}:\n\n{profile}" if profile else f"No profile at {paths.voice()}: be plain and brief."
    )


@app.command()
def samples(
    repositories: Annotated[list[str] | None, typer.Argument(help="owner/repo; by default this clone's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print your own past review comments, to build a profile from."""
    names: list[str | None] = [*repositories] if repositories else [None]
    found = voice.samples([reference.repository_named(name, Path.cwd()) for name in names])
    if as_json:
        return emit_json(found)
    notice(f"Found {counted(len(found), 'recent review comment')} of yours.")
    return say("\n\n-----\n\n".join(found))
