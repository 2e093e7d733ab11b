"""`relay doctor`."""

from typing import Annotated

import typer

from relay_cli.cli.output import JsonOption, emit_json, notice, say, table
from relay_cli.doctor import examinations

app = typer.Typer()

_STYLES = {"ok": "green", "fixed": "green", "warning": "yellow", "error": "red"}


@app.command()
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Mend what is safe to mend.")] = False, as_json: JsonOption = False
) -> None:
    """Check git, the agents, skills, hooks, the token and the records. Exits 1 on an error.

    Example: relay doctor --fix
    """
    found = list(examinations.examine(notice, fix))
    healthy = all(finding.status != "error" for finding in found)
    if as_json:
        checks = [{"subject": f.subject, "status": f.status, "detail": f.detail, "fix": f.fix} for f in found]
        emit_json({"ok": healthy, "checks": checks})
    else:
        rows = (
            ((f.status, _STYLES[f.status]), f.subject, f"{f.detail}\nrun: {f.fix}" if f.fix else f.detail)
            for f in found
        )
        table(("STATUS", "SUBJECT", "DETAIL"), rows)
        if any(finding.mend for finding in found):
            say("\nRelay can mend some of this itself: relay doctor --fix")
    raise typer.Exit(0 if healthy else 1)
