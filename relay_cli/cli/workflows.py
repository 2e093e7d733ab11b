"""`relay workflows`."""

from pathlib import Path

import typer

from relay_cli.cli.output import JsonOption, emit_json, table
from relay_cli.projects import settings

app = typer.Typer()


@app.command()
def workflows(as_json: JsonOption = False) -> None:
    """List the workflows: Relay's own, and this repository's.

    Example: relay workflows --json
    """
    found = settings.workflows_at(Path.cwd())
    if as_json:
        return emit_json({"workflows": found})
    rows = [(f"{w['name']}{' (default)' * w['default']}", ", ".join(w["phases"]), w["source"]) for w in found]
    return table(("WORKFLOW", "PHASES", "FROM"), rows)
