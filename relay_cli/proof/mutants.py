"""The ways in which a change is undone or broken."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from relay_cli.proof.observations import MutationKind

_DECIDES = re.compile(
    rb"\b(if|else|elif|for|while|match|case|return|raise|throw|except|catch|and|or|not)\b|[<>!=]=|&&|\|\|"
)


@dataclass(frozen=True)
class Mutant:
    path: str
    start: int  # in bytes, in the new file
    end: int
    replacement: bytes

    def apply(self, text: bytes) -> bytes:
        return text[: self.start] + self.replacement + text[self.end :]

    def overlaps(self, other: "Mutant") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end


@dataclass(frozen=True)
class Mutation:
    """One thing to get wrong, with the mutants that do so."""

    path: str
    function: str | None
    lines: tuple[int, int]  # first and last, from 1, in the new file
    mutants: Sequence[Mutant]  # to try until one builds
    kind: MutationKind
    content: str  # what it is about, whatever its line numbers
    risk: int = 0
    old: str = ""  # what stood there before the change, or what a mutant breaks
    new: str = ""
    is_new: bool = False  # in a new function or file
    is_data: bool = False  # in a file that is not code
    probe: int | None = None  # the tests that reach this one are those that can notice it


def applied(text: bytes, mutants: Iterable[Mutant]) -> bytes:
    """Apply mutants that do not overlap. Those that insert at one place keep their order."""
    parts, position = [], 0
    for mutant in sorted(mutants, key=lambda each: (each.start, each.end)):
        parts += [text[position : mutant.start], mutant.replacement]
        position = max(position, mutant.end)
    return b"".join([*parts, text[position:]])


def joined(text: bytes, mutants: Sequence[Mutant]) -> Mutant:
    """One mutant that does what these do together."""
    start, end = min(each.start for each in mutants), max(each.end for each in mutants)
    return Mutant(mutants[0].path, start, end, applied(text[:end], mutants)[start:])


def risk_of(code: bytes) -> int:
    return 3 * len(_DECIDES.findall(code)) + code.count(b"\n")


def content_of(old: bytes, new: bytes) -> str:
    return b" ".join([*old.split(), b"->", *new.split()]).decode(errors="replace")
