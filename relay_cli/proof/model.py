"""The report on a change: its facts, its doubts, and how much of it is proved."""

import hashlib
from typing import Literal

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.proof.lines import ChangedLine
from relay_cli.proof.observations import Observation
from relay_cli.proof.reasons import Explanation

Kind = Literal["untried", "unclean", "unproved", "breaks", "disabled", "untested", "secret", "leftover"]
Extent = Literal["proved", "partly proved", "nothing to prove", "no tests"]
PERSONS_KINDS = ("untried", "unclean", "secret")  # the doubts that no agent and no commit can explain


class Doubt(Record):
    """A question about a change, which a better test or a reason settles."""

    id: str  # a hash of what it is about, so it outlasts moved lines and not an edit
    kind: Kind
    text: str
    remedy: str
    path: str | None = None
    lines: list[tuple[int, int]] = Field(default_factory=list)  # first and last
    shown: list[str] = Field(default_factory=list)  # those lines, after `+`, and what they replaced, after `-`
    tests: list[str] = Field(default_factory=list)
    blocks: bool = True
    cause: str | None = None  # why something was not tried
    is_lasting: bool = False  # it is about the repository, so one explanation settles it for every change
    log: str | None = None

    @property
    def place(self) -> str:
        spans = ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.lines)
        return f"{self.path}:{spans}" if spans else self.path or ""

    @property
    def needs_network(self) -> bool:
        return self.cause in ("network", "maybe network", "stateful")


class Report(Record):
    observations: list[Observation] = Field(default_factory=list)
    doubts: list[Doubt] = Field(default_factory=list)
    extent: Extent = "partly proved"  # the verdict, if no doubt stands in its way
    gaps: str = ""  # how much is proved, and why no more
    proved: list[str] = Field(default_factory=list)  # a sentence for each experiment that came out as it should
    notes: list[str] = Field(default_factory=list)  # what was seen, and is neither proof nor doubt
    not_tried: list[str] = Field(default_factory=list)
    lines: list[ChangedLine] = Field(default_factory=list)  # each changed line of source
    leads: list[str] = Field(default_factory=list)  # the surviving mutants that raise no doubt
    interface: list[str] = Field(default_factory=list)  # the public names and parameters that are gone or changed
    trailers: dict[str, Explanation] = Field(default_factory=dict)  # the explanations in its commits
    commits: str = ""  # a hash of those that were scanned, by their dates and messages, which a rebase keeps
    engine: int = 0
    conditions: str = ""  # a hash of the checks and settings
    is_final: bool = False  # another try could get no further
    runs: int = 0
    seconds: dict[str, float] = Field(default_factory=dict)  # by experiment


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def doubt_id(kind: Kind, fingerprint: str) -> str:
    return f"{kind}-{fingerprint[:6]}"
