"""Make and just: a repository's own word on how to test it."""

import re
from typing import NamedTuple

from relay_cli.ecosystems.protocol import Files, join

FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_RULE = re.compile(r"^@?([^\s#:=][^:\n]*):(?!:?=)(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


class EntryPoint(NamedTuple):
    program: str
    folder: str
    targets: tuple[str, ...]  # of lint, check and test
    recipe: str  # what its check and test targets run, with the targets and variables that they name

    @property
    def checks(self) -> tuple[str, ...]:
        return tuple(f"{self.program} {target}" for target in self.targets)

    @property
    def runs_tests(self) -> bool:
        return bool({"check", "test"} & {*self.targets})

    def mentions(self, *words: str) -> bool:
        return any(re.search(rf"(?<![\w-]){re.escape(word)}(?!\w)", self.recipe) for word in words)

    @property
    def uses_containers(self) -> bool:
        return self.mentions("docker", "podman")


def find(files: Files, folder: str) -> list[EntryPoint]:
    """The folder's Makefile and justfile, where they have a target that checks something."""
    found = []
    for program, names in FILES.items():
        text = next((files.read(join(folder, name)) for name in names if join(folder, name) in files.paths), "")
        rules = _rules(program, text)
        if targets := tuple(target for target in ("lint", "check", "test") if target in rules):
            definitions = dict(re.findall(r"^(?:export )?(\w+)\s*[:?]?=(.*)", text, re.MULTILINE)) | rules
            found.append(EntryPoint(program, folder, targets, _expand(definitions, {"check", "test"})))
    return found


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
