"""`relay run`."""

import os
import sys
from typing import Annotated

import typer

from relay_cli.cli import guesses
from relay_cli.errors import UsageError

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: Annotated[str, typer.Argument(metavar="SCRIPT.py", help="A script that imports relay_cli.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="For the script.", show_default=False)] = None,
) -> None:
    """Run a Python script in Relay's own environment, where it can import the SDK.

    Example: relay run triage.py --limit 5
    """
    if not os.path.isfile(script):
        raise UsageError(f"there is no script {script}. {guesses.if_a_task()}", "relay run SCRIPT.py")
    os.execv(sys.executable, [sys.executable, os.path.abspath(script), *(arguments or ())])
