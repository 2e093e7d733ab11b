"""Make and just: a repository's own word on how to test it."""

import re
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from relay_cli.ecosystems import lint_commands
from relay_cli.ecosystems.protocol import Files, join, resolved

FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_RULE = re.compile(r"^@?([^\s#:=][^:\n]*):(?!:?=)(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:export )?(\w+)\s*[:?]?=(.*)", re.MULTILINE)
_USE = re.compile(r"(?<!\$)\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}")


class EntryPoint(NamedTuple):
    program: str
    folder: str
    targets: tuple[str, ...]  # of lint, check and test
    recipe: str  # what its check and test targets run, with the targets and variables that they name
    script: str  # what all three run, for a shell

    @property
    def checks(self) -> tuple[str, ...]:
        return tuple(f"{self.program} {target}" for target in self.targets)

    @property
    def runs_tests(self) -> bool:
        only_lints = self.script and not lint_commands.strip(self.script).does_more
        return "test" in self.targets or ("check" in self.targets and not only_lints)

    def mentions(self, *words: str) -> bool:
        return any(re.search(rf"(?<![\w-]){re.escape(word)}(?!\w)", self.recipe) for word in words)

    @property
    def has_own_environment(self) -> bool:
        """Whether it needs a virtual environment that its author made by hand, and that no worktree has."""
        return (
            bool(re.search(r"(?<![\w.])(venv|env|\.env|virtualenv)/bin/", self.script)) and "-m venv" not in self.script
        )

    @property
    def is_optional(self) -> bool:
        """Whether it is a justfile on a machine without just. Its commands are then run directly."""
        return self.program == "just" and not shutil.which("just")

    @property
    def uses_containers(self) -> bool:
        return self.mentions("docker", "podman")


def find(files: Files, folder: str) -> list[EntryPoint]:
    """The folder's Makefile and justfile, where they have a target that checks something."""
    found = []
    for program in FILES:
        text = _text(files, folder, program)
        rules = _rules(program, text)
        if targets := tuple(target for target in ("lint", "check", "test") if target in rules):
            recipe = _expand(dict(_DEFINITION.findall(text)) | rules, {"check", "test"})
            found.append(EntryPoint(program, folder, targets, recipe, _script(program, text, targets)))
    return found


def recipes(files: Files, folder: str, program: str, arguments: Sequence[str]) -> list[tuple[str, str]]:
    """The folder and the shell script of what `make ARGUMENTS` or `just ARGUMENTS` runs, if that can be read."""
    if program not in FILES:
        return []
    if "-C" in arguments[:-1]:
        folder = resolved(folder, arguments[arguments.index("-C") + 1]).removeprefix(".")
    script = _script(program, _text(files, folder, program), lint_commands.operands_of(arguments))
    script = re.sub(r"(?m)^.*\bcd .*$", r"(\g<0>\n)", script)  # each line has a shell of its own
    return [(folder, script)] if script else []


def _text(files: Files, folder: str, program: str) -> str:
    return next((files.read(join(folder, name)) for name in FILES[program] if join(folder, name) in files.paths), "")


def _script(program: str, text: str, targets: Sequence[str]) -> str:
    """The recipes of these targets, each after those that it depends on, with the file's variables filled in."""
    rules = _rules(program, text)
    variables = {"MAKE": "make"} | {name: value.partition(" #")[0].strip() for name, value in _DEFINITION.findall(text)}

    def filled(part: str) -> str:
        for _ in range(3):
            part = _USE.sub(lambda use: variables.get(use[1] or use[2], "").strip("'\""), part)
        return part

    def of_target(name: str) -> str:
        needs, _, recipe = rules.pop(name, "").replace("\\\n", " ").partition("\n")
        own = re.sub(r"(?m)^\s*(@?-.*|[@+]*)", "", filled(recipe)).replace("$$", "$")  # a line after `-` may fail
        return "".join(map(of_target, filled(needs.partition("#")[0]).split())) + (f"{own}\n" if own.strip() else "")

    return "".join(map(of_target, targets))


def _rules(program: str, text: str) -> dict[str, str]:
    rules: dict[str, str] = {}
    for head, body in _RULE.findall(text):
        words = head.split()
        if program == "make":
            names = [] if "=" in head else words
        else:  # the other words are parameters, and each must be optional
            names = words[:1] if all("=" in word or word.startswith("*") for word in words[1:]) else []
        for name in names:
            rules[name] = rules.get(name, "") + body
    return rules


def _expand(definitions: dict[str, str], names: set[str]) -> str:
    """The text of these definitions, and of each that they mention in turn."""
    while True:
        text = "\n".join(body for name, body in definitions.items() if name in names)
        if not (more := {*re.findall(r"[\w./-]+", text)} & definitions.keys() - names):
            return text
        names |= more
