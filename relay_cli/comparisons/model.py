"""What a comparison saw, as data."""

from typing import Literal, TypedDict

from relay_cli import credentials
from relay_cli.config.models import Record
from relay_cli.text import one_line

Result = Literal["same", "differs", "varies"]
KEPT_CHARACTERS = 1500
_SEARCHED_CHARACTERS = 25_000  # a private key is known only by its heading, which may be far from what is kept


class SideResult(Record):
    """How a command ended on one side, or what a page showed there."""

    exit_code: int | None  # None when it ran out of time
    output: str  # both streams, or the page's visible text
    seconds: float
    started: bool = True  # false if it failed for want of a program, a file or a module
    status: int | None = None  # a page's, from HTTP
    picture: str | None = None  # the file with a page's screenshot

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and (self.status or 0) < 400

    @property
    def ending(self) -> str:
        if self.status:
            return f"status {self.status}"
        return "timed out" if self.exit_code is None else f"exit {self.exit_code}"

    @property
    def gist(self) -> str:
        """The ending, and the line that most likely says why: a page's first, or a command's last."""
        lines = self.output.strip().splitlines() or [""]
        return f"{self.ending}: {one_line(lines[0 if self.status else -1], 200)}".removesuffix(": ")

    def shortened(self) -> "SideResult":
        """Return it with only as much output as a record should hold. Secrets go first, as a part of one is missed."""
        searched = self.output[:_SEARCHED_CHARACTERS] if self.status else self.output[-_SEARCHED_CHARACTERS:]
        kept = credentials.hide(searched)
        if len(kept) > KEPT_CHARACTERS and self.status:
            mark = credentials.HIDDEN if credentials.HIDDEN in kept else ""  # the screenshot may still show it
            kept = f"{kept[:KEPT_CHARACTERS]}…{mark}"
        elif len(kept) > KEPT_CHARACTERS:
            kept = f"…{kept[-KEPT_CHARACTERS:]}"
        return self.model_copy(update={"output": kept})


class Comparison(Record):
    result: Result
    before: SideResult
    after: SideResult
    is_steady: bool = True  # each side ended in the same way every time

    @property
    def is_regression(self) -> bool:
        return self.is_steady and self.before.passed and not self.after.passed

    def shortened(self) -> "Comparison":
        return self.model_copy(update={"before": self.before.shortened(), "after": self.after.shortened()})


class SideView(TypedDict):
    exit_code: int | None
    output: str
    seconds: float
    started: bool
    status: int | None
    picture: str | None


class ComparisonView(TypedDict):
    result: Result
    before: SideView
    after: SideView
