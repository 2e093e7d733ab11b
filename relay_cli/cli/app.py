"""The `relay` command: find the subcommand, load only its module, and show errors."""

import io
import os
import signal
import sys
from copy import copy
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from relay_cli import __version__
from relay_cli.cli import guesses
from relay_cli.cli.output import notice, say
from relay_cli.errors import NoSuchProject, RelayError, UsageError, Waiting

# By heading in `--help`: each command, and the module under `cli` that holds it.
COMMANDS = {
    "Every day": {
        "new": "start",
        "status": "status",
        "resume": "resume",
        "answer": "questions",
        "tell": "tell",
        "diff": "look",
        "prove": "prove",
        "compare": "compare",
        "try": "compare",
        "open": "look",
        "ui": "ui",
        "gc": "tidy",
    },
    "Follow and steer": {
        "adopt": "adopt",
        "attach": "sessions",
        "stop": "sessions",
        "log": "status",
        "path": "status",
        "conflicts": "conflicts",
        "cost": "cost",
        "limits": "cost",
        "archive": "tidy",
        "restore": "tidy",
        "list": "status",
        "ls": "status",
    },
    "Larger work": {"stack": "stack", "program": "program", "flow": "flow", "run": "run", "runs": "runs"},
    "Review others' work": {"review": "review", "voice": "voice"},
    "Inside a project": {"phase": "phase", "check": "check", "ask": "questions", "pr": "pr"},
    "Teams and mail": {"wrap": "sessions", "team": "team", "send": "mail", "inbox": "mail", "ack": "mail"},
    "Set up": {
        "init": "init",
        "workflows": "workflows",
        "setup": "setup",
        "config": "config",
        "doctor": "doctor",
        "hook": "sessions",
    },
}
_HOMES = {name: (heading, module) for heading, commands in COMMANDS.items() for name, module in commands.items()}
_OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


class LazyGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_HOMES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Import a command's module, and return the command.

        A module's `app` is a group named like the module, or else a set of top-level commands.
        """
        if cmd_name not in _HOMES:
            return None
        heading, module = _HOMES[cmd_name]
        commands = copy(import_module(f"relay_cli.cli.{module}").app)
        if own := [each for each in commands.registered_commands if (each.name or each.callback.__name__) == cmd_name]:
            commands.registered_commands = own  # typer takes a millisecond or two to build each
        group = typer.main.get_group(commands)
        command: Any = group.commands.get(cmd_name, group)
        command.name, command.rich_help_panel = cmd_name, heading
        return command

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _show_flags_bare(self, ctx)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            from relay_cli.cli import project_names  # it loads the records, which `--version` must not wait for

            _show_flags_bare(command, ctx)
            project_names.accept_either_way(command)
        return name, command, rest


def _show_flags_bare(command: Any, ctx: Any) -> None:
    """Show each flag in the help without a value.

    Typer's help puts `<bool>` after a flag, and a `true` typed on that advice would become part of a task.
    """
    for param in command.get_params(ctx):
        if getattr(param, "is_flag", False):
            param.metavar = ""
    for child in getattr(command, "commands", {}).values():
        _show_flags_bare(child, ctx)


app = typer.Typer(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"relay {__version__}")
        raise typer.Exit


@app.callback()
def relay(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn a sentence into a pull request, with the coding agent that you already have.

    \b
    relay "Add retry logic"     start a project, and launch your agent on it
    relay                       show every project, and what waits on you
    relay resume add-retry      go back to one
    """


def command_names() -> list[str]:
    return list(_HOMES)


def route(args: list[str]) -> list[str]:
    """Put the implied command first: `status` for bare `relay`, and `new` for words that name no command."""
    if set(args) <= {"--json", "--all", "-a"}:
        return ["status", *args]
    first = args[0]
    if args[:2] == ["flow", "resume"]:
        return args[1:]
    if first in _HOMES or first in _OWN_OPTIONS:
        return args
    if first == "help":
        return [*args[1:], "--help"]
    if command := guesses.misspelt(first, _HOMES):
        raise guesses.refusal([first], command)
    return ["new", *args]


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may not have every character
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that children end and records say so
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        args = route(sys.argv[1:]) if "_RELAY_COMPLETE" not in os.environ else []
        code = typer.main.get_command(app).main(
            args, "relay", standalone_mode=False, obj={"is_bare": args != sys.argv[1:]}
        )
    except typer.Abort:
        code = 1
    except Exception as error:
        if type(error).__name__ == "SchemaError" and "KeyboardInterrupt" in str(error):
            sys.exit(128 + signal.SIGINT)  # pydantic wraps a Ctrl-C that comes while it builds a validator
        if os.environ.get("RELAY_DEBUG") == "1":
            raise
        problem = _explain(error)
        notice(f"{'waiting' if problem.exit_code == Waiting.exit_code else 'error'}: {problem}")
        code = problem.exit_code
    sys.exit(code if isinstance(code, int) else 0)


def _explain(error: Exception) -> RelayError:
    if isinstance(error, RelayError):
        if isinstance(error, NoSuchProject) and sys.argv[1] in _HOMES and sys.argv[2:3] == [error.name]:
            return RelayError(f"{error.message}{'.' * (error.message[-1] != '?')} {guesses.if_a_task()}", error.fix)
        return error
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        if "extra argument" in error.format_message() and context and context.command_path.count(" ") == 1:
            return UsageError(f"{error.format_message()}. {guesses.if_a_task()}", f"{context.command_path} --help")
        return UsageError(error.format_message(), f"{context.command_path if context else 'relay'} --help")
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return RelayError(f"{where}{error.strerror or error}. Mend that, and run the same command again")
    return RelayError(f"unexpected {type(error).__name__}: {error}", "the same command with RELAY_DEBUG=1, for a trace")
