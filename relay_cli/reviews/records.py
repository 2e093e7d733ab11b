"""What a review keeps in `reviews/<host>/<owner>/<repo>/<number>/review.json`."""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from relay_cli.config.choices import Choice
from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.findings.model import BaseFinding
from relay_cli.forges.model import PullId, Repository
from relay_cli.store import paths, records
from relay_cli.store.locks import locked

PENDING = "A pending review"  # how the outcome of a round with a draft begins
Status = Literal["open", "partly-addressed", "addressed", "withdrawn"]


class Remark(Record):
    """Words about a place in the diff at `head`."""

    body: str
    head: str
    path: str | None = None
    line: int | None = None
    start_line: int | None = None
    side: Literal["LEFT", "RIGHT"] = "RIGHT"


class PullFinding(Remark, BaseFinding):
    """A finding on someone else's pull request, followed from round to round."""

    raised: int  # in which round; a head can come back, so its hash would not tell
    judged: str  # the head that its status is about
    status: Status = "open"
    delivered: bool = False  # the user has submitted it
    reworded: bool = False  # the user has edited it, and their words stand in for it


class Draft(Record):
    """A pending review exactly as Relay sent it, which tells the user's edits from its own words."""

    nonce: str
    head: str
    body: str
    own_body: str = ""  # the user's words at the start of `body`
    comments: dict[str, str] = Field(default_factory=dict)  # by finding
    places: dict[str, tuple[str, int]] = Field(default_factory=dict)  # each comment's path and line, by finding
    in_body: list[str] = Field(default_factory=list)  # the findings that have no inline comment
    replies: dict[str, tuple[str, str]] = Field(default_factory=dict)  # by finding: its thread, and the words
    replied: list[str] = Field(default_factory=list)  # the findings whose reply has been sent
    id: int | None = None


class Round(Record):
    head: str
    base: str  # where the head forks from the base branch
    prepared: str
    outcome: str | None = None
    draft_url: str | None = None
    focus: str | None = None  # what the user wants looked at
    objections: list[str] = Field(default_factory=list)  # see `objections`, as of the last read


class ReviewState(Record):
    host: str
    owner: str
    name: str
    number: int
    url: str = ""
    title: str = ""
    clone: str = ""
    checkout: str = ""
    choices: dict[str, Choice] = Field(default_factory=dict)  # by agent
    rounds: list[Round] = Field(default_factory=list)
    findings: list[PullFinding] = Field(default_factory=list)
    draft: Draft | None = None
    sending: Draft | None = None  # noted before the old draft is deleted, and cleared once this one is on GitHub
    own_remarks: list[Remark] = Field(default_factory=list)  # the user's, rescued from the draft being replaced
    own_body: str = ""

    @property
    def awaits_user(self) -> bool:
        """Whether a draft is waiting to be submitted, as far as Relay knows."""
        return bool(self.rounds) and (self.rounds[-1].outcome or "").startswith(PENDING)


@dataclass(frozen=True)
class PullReview:
    pull: PullId

    @property
    def dir(self) -> Path:
        repository = self.pull.repository
        return paths.reviews() / repository.host / repository.full_name.lower() / str(self.pull.number)

    @property
    def address(self) -> str:
        """Return the address of the review's session."""
        return (
            f"review-{self.pull.repository.name.lower()}-{self.pull.number}-{zlib.crc32(bytes(self.dir)) & 0xFFFF:04x}"
        )

    def read(self) -> ReviewState | None:
        return records.read(self.dir / "review.json", ReviewState)

    def require(self) -> ReviewState:
        if (record := self.read()) is None or not record.rounds:
            raise RelayError(f"{self.pull} has not been prepared for review", f"relay review {self.pull} --no-launch")
        return record

    def save(self, record: ReviewState) -> None:
        records.write(self.dir / "review.json", record)

    def alone(self) -> AbstractContextManager[int]:
        """Hold the review's lock. Publishing saves several times on its way, so one lock covers a whole command."""
        return locked(paths.lock_file(self.address))


def every() -> Iterator[PullReview]:
    for path in sorted(paths.reviews().glob("*/*/*/[0-9]*/review.json")):
        host, owner, name, number = path.parent.relative_to(paths.reviews()).parts
        yield PullReview(PullId(Repository(host, owner, name), int(number)))
