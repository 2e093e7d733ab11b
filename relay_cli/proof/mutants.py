"""The pieces of a change, and the edits that undo or break them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

_DECIDES = re.compile(
    rb"\b(if|else|elif|for|while|match|case|return|raise|throw|except|catch|and|or|not)\b|[<>!=]=|&&|\|\|"
)


@dataclass(frozen=True)
class Mutant:
    path: str
    start: int  # in bytes, in the new file
    end: int
    replacement: bytes
    kind: Literal["undone", "emptied"]

    def apply(self, text: bytes) -> bytes:
        return text[: self.start] + self.replacement + text[self.end :]


@dataclass(frozen=True)
class Piece:
    path: str
    function: str | None
    lines: tuple[int, int]  # first and last, from 1, in the new file
    mutants: Sequence[Mutant]  # to try until one builds
    is_new: bool  # a new function or file, which is made to do nothing. Any other piece is undone
    content: str  # what the change did here, whatever its line numbers
    risk: int
    is_data: bool = False  # the whole edit of a file that is not code


def risk_of(code: bytes) -> int:
    return 3 * len(_DECIDES.findall(code)) + code.count(b"\n")


def content_of(old: bytes, new: bytes) -> str:
    return b" ".join([*old.split(), b"->", *new.split()]).decode(errors="replace")
