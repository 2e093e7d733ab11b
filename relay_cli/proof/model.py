"""What the experiments on a change showed."""

import hashlib
from typing import Literal

from pydantic import Field

from relay_cli.config.models import Record

Kind = Literal["unclean", "unproved", "breaks", "disabled", "untested", "secret", "leftover"]


class Doubt(Record):
    """A question about a change, which a better test or a reason settles."""

    id: str  # a hash of what it is about, so it outlasts moved lines and not an edit
    kind: Kind
    text: str
    remedy: str
    path: str | None = None
    lines: list[tuple[int, int]] = Field(default_factory=list)  # first and last
    tests: list[str] = Field(default_factory=list)
    blocks: bool = True

    @property
    def place(self) -> str:
        spans = ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.lines)
        return f"{self.path}:{spans}" if spans else self.path or ""


class Explanation(Record):
    reason: str
    by: str  # "the agent", "a person" or "a commit"
    time: float = 0
    is_reviewed: bool | None = None  # None where there has been no review


class Proof(Record):
    proved: list[str] = Field(default_factory=list)  # a sentence for each experiment that came out as it should
    notes: list[str] = Field(default_factory=list)  # what was seen, and is neither proof nor doubt
    not_tried: list[str] = Field(default_factory=list)
    doubts: list[Doubt] = Field(default_factory=list)
    # Each test that ran on the old code: "failed", "passed", or "could not run" for want of the new code
    before: dict[str, str] = Field(default_factory=dict)
    is_complete: bool = True  # false if the tests could not run, so that another try may get further
    runs: int = 0
    seconds: dict[str, float] = Field(default_factory=dict)  # by experiment


def doubt_id(kind: Kind, *about: str) -> str:
    digest = hashlib.sha256("\0".join(about).encode(errors="replace")).hexdigest()
    return f"{kind}-{digest[:6]}"
