"""Arguments and output that the `relay program` commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from relay_cli.cli import options
from relay_cli.cli.output import emit_json, say
from relay_cli.errors import RelayError
from relay_cli.programs import records
from relay_cli.store import files

TEXT_LIMIT = 256 << 10


def _complete(incomplete: str) -> list[str]:
    return [slug for slug in records.slugs("active") if slug.startswith(incomplete)]


ProgramArgument = Annotated[str, typer.Argument(metavar="PROGRAM", help="The program.", autocompletion=_complete)]
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="w1, w2 and so on.")]


def text_of(file: str) -> str:
    """`-` stands for stdin."""
    text = options.text_or_stdin("-", TEXT_LIMIT) if file == "-" else files.read_text(Path(file))
    if text is None:
        raise RelayError(f"{file} does not exist")
    return text


def show(data: Any, words: str, as_json: bool) -> None:
    emit_json(data) if as_json else say(words)
