"""The commands, flags, JSON keys and Python names that there are now, and that the manual shows."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

from relay_cli.cli.app import app

FILE = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[2] / "docs"
SHOWN_AS_JSON = ("GET /v1/runs", "GET /v1/workflows/ID", "prove")
PUBLIC_MODULES = ("flows", "flows.step", "sdk", "sdk.builtin", "teams", "errors")


def present(printed):
    """`printed` is what `sample.furnish` returns."""
    keys = (line for label, value in printed.items() if label in SHOWN_AS_JSON for line in key_lines(label, value))
    manual = " ".join(page.read_text() for page in DOCS.glob("*.md") if page.name != "architecture.md")
    words = set(re.findall(r"\w+", manual))
    return {*command_lines(), *(line for line in (*python_lines(), *keys) if re.findall(r"\w+", line)[-1] in words)}


def commands(command=None, path="relay"):
    """Each command with its path, groups included, in the order of `--help`."""
    command = command or typer.main.get_command(app)
    yield path, command
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        if not (child := command.get_command(None, name)).hidden:
            yield from commands(child, f"{path} {name}")


def command_lines():
    for path, command in commands():
        yield path
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        yield from (f"{path} <argument {place}>" for place, _ in enumerate(arguments, 1))
        options = (param for param in command.params if param not in arguments)
        yield from (f"{path} {flag}" for option in options for flag in (*option.opts, *option.secondary_opts))


def python_lines():
    for module in (import_module(f"relay_cli.{name}") for name in PUBLIC_MODULES):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", own):
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))
    for kind, model in import_module("relay_cli.flows.kinds").KINDS.items():
        yield from (f"relay_cli.flows.step.{kind}({name}=)" for name in model.model_fields if name != "id")


def key_lines(label, value, path=""):
    """The path of each key in a command's JSON."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"{label}: {path}.{key}"
        yield from key_lines(label, inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from key_lines(label, inner, f"{path}[]")


def _members(path, value):
    if path.rpartition(".")[2].startswith("_"):
        return
    yield path
    if inspect.isclass(value):
        yield from (f"{path}.{name}" for name in getattr(value, "__dataclass_fields__", ()))
        for name, method in vars(value).items():
            if inspect.isfunction(method) and not (name == "__init__" and hasattr(value, "__dataclass_fields__")):
                yield from _members(path if name == "__init__" else f"{path}.{name}", method)
    elif inspect.isfunction(value):
        for place, parameter in enumerate(p for p in inspect.signature(value).parameters.values() if p.name != "self"):
            if parameter.kind is not parameter.VAR_KEYWORD:
                yield f"{path}({'' if parameter.kind is parameter.KEYWORD_ONLY else f'{place}: '}{parameter.name}=)"
