"""Arguments that the `relay program` commands share."""

from typing import Annotated

import typer

from relay_cli.programs import records

TEXT_LIMIT = 256 << 10


def _complete(incomplete: str) -> list[str]:
    return [slug for slug in records.slugs("active") if slug.startswith(incomplete)]


ProgramArgument = Annotated[str, typer.Argument(metavar="PROGRAM", help="The program.", autocompletion=_complete)]
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="w1, w2 and so on.")]
