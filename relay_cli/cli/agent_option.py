"""The `--agent` option. Its help loads every adapter, so it is kept from the options that `relay status` imports."""

from typing import Annotated

import typer

from relay_cli import agents

AgentOption = Annotated[str | None, typer.Option("--agent", metavar="AGENT", help=f"{agents.names()}.")]
