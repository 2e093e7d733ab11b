"""Arguments that several commands share."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from relay_cli.cli.output import has_terminal, notice
from relay_cli.errors import RelayError, UsageError
from relay_cli.git.run import query
from relay_cli.projects import catalog
from relay_cli.store import caller, files, paths


def complete_slug(incomplete: str) -> list[str]:
    return [slug for slug in catalog.slugs("active") if slug.startswith(incomplete)]


def complete_program(incomplete: str) -> list[str]:
    return [slug for slug in files.names_in(paths.programs() / "active") if slug.startswith(incomplete)]


def complete_slug_or_program(incomplete: str) -> list[str]:
    return [*complete_slug(incomplete), *(slug for slug in _programs() if slug.startswith(incomplete))]


def program_named(name: str) -> str | None:
    """Return the program that a name stands for. A project's whole slug comes first."""
    if not (programs := [slug for slug in _programs() if name and slug.startswith(name)]):
        return None
    projects = [slug for status in catalog.STATUSES for slug in catalog.slugs(status) if slug.startswith(name)]
    if name in programs:
        return None if name in projects else name
    is_only_one = len(programs) == 1 and all(slug.startswith(f"{programs[0]}-w") for slug in projects)
    return programs[0] if is_only_one else None


def is_run(name: str) -> bool:
    """Whether a name is a run's id, or the start of one."""
    return bool(re.match(r"\d{8}-\d", name)) and name not in catalog.slugs("active")


def _programs() -> list[str]:
    return [folder.name for folder in paths.programs().glob("*/[!.]*")]


def complete_archived(incomplete: str) -> list[str]:
    return [slug for slug in catalog.slugs("archived") if slug.startswith(incomplete)]


def complete_branch(incomplete: str) -> list[str]:
    names = query(os.getcwd(), "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads") or ""
    return [name for name in names.split() if name.startswith(incomplete)]


SlugArgument = Annotated[
    str, typer.Argument(metavar="SLUG", help="A project, or the start of its name.", autocompletion=complete_slug)
]
SlugOrHere = Annotated[
    str | None, typer.Argument(help="The project; by default the one that you are in.", autocompletion=complete_slug)
]
WorkArgument = Annotated[
    str,
    typer.Argument(
        metavar="SLUG", help="A project, a program or a flow's run.", autocompletion=complete_slug_or_program
    ),
]
ProgramArgument = Annotated[
    str, typer.Argument(metavar="PROGRAM", help="The program.", autocompletion=complete_program)
]
ItemArgument = Annotated[str, typer.Argument(metavar="ITEM", help="w1, w2 and so on.")]
ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        metavar="SLUG",
        help="The project, which may also come first, with no -p. By default the one whose worktree you are in.",
        autocompletion=complete_slug,
    ),
]
HeadlessOption = Annotated[bool, typer.Option("--headless", help="Run every phase without a terminal.")]
WaitOption = Annotated[
    bool | None,
    typer.Option(
        "--wait/--no-wait",
        help="At a usage limit, wait for its reset. By default, only with a terminal.",
        show_default=False,
    ),
]
BudgetOption = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Stop headless work and ask at 5 (dollars) or 2M (tokens).")
]
DetachOption = Annotated[bool, typer.Option("--detach", "-d", help="Start the session in a tab, and return.")]
AnswerOption = Annotated[list[str] | None, typer.Option("--answer", metavar="K=V", help="For an ask step of a flow.")]
BranchOption = Annotated[str | None, typer.Option(metavar="NAME", help="The branch's whole name, with no prefix.")]
WorkflowOption = Annotated[str | None, typer.Option(help="One that `relay workflows` lists, such as quick.")]
BaseOption = Annotated[str | None, typer.Option(metavar="REF", help="Its base, if not the default branch.")]
NameOption = Annotated[str | None, typer.Option("--name", "-n", help="The project's name.")]
NoLaunchOption = Annotated[bool, typer.Option("--no-launch", help="Only create the project.")]
TrustOption = Annotated[bool, typer.Option("--trust", help="Agree to run other people's commits here.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Allow the commands that prepare a worktree.")]


def text_or_stdin(text: str, limit: int) -> str:
    """Return the text, or stdin for `-`. `limit` is in bytes."""
    return text_within(sys.stdin.buffer.read(limit + 1) if text == "-" else os.fsencode(text), limit, "the text")


def text_within(data: bytes, limit: int, source: str) -> str:
    if len(data) > limit:
        size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
        raise RelayError(f"{source} is over {size}: put the material in a file, and name the file instead")
    return files.decode(data, source)


def file_or_stdin(file: str, limit: int) -> str:
    """Return the file's text, or stdin for `-`."""
    text = text_or_stdin(file, limit) if file == "-" else files.read_text(file)
    if text is None:
        raise RelayError(f"{file} does not exist")
    return text


def can_ask_person() -> bool:
    return has_terminal() and caller.is_person()  # an agent may have a terminal too


def confirm_setup(yes: bool) -> Callable[[Sequence[str]], bool]:
    """Return the way to get consent to a worktree's set-up commands: from --yes, or by asking."""

    def confirm(commands: Sequence[str]) -> bool:
        if yes and not caller.is_person():
            notice("warning: --yes does not count here: only a person can allow set-up commands")
            return False
        if yes or not can_ask_person():
            return yes
        shown = "\n".join(f"  {line if line.isprintable() else repr(line)}" for line in commands)
        notice(f"To make each new worktree of this repository ready, Relay would run:\n{shown}")
        return typer.confirm("Allow these commands?", err=True)

    return confirm


def confirm_trust(whose: str, trust: bool) -> bool:
    if trust:
        caller.require_person("agree to run other people's code")
    if trust or not can_ask_person():
        return trust
    notice(f"{whose}. Preparing and checking it runs their code on this machine.")
    return typer.confirm("Go on?", err=True)


def check_way(as_json: bool, **ways: bool) -> None:
    flags = ", ".join(f"--{way.replace('_', '-')}" for way in ways)
    if sum(ways.values()) > 1:
        raise UsageError(f"choose one of {flags}")
    if as_json and not any(ways.values()):
        raise UsageError(f"--json cannot share the terminal with an agent: add one of {flags}")
