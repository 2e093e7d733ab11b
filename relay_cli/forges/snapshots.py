"""A pull request's state at one moment."""

import hashlib
import json
import time
from dataclasses import dataclass
from typing import Literal

from relay_cli.forges.model import PullId

CheckState = Literal["pending", "held", "passed", "failed"]  # one that is held waits for a person


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Allowance:
    """The user's rate limit, in the forge's own units. `reset` is in seconds since the epoch."""

    limit: int
    remaining: int
    reset: float


def no_limit() -> Allowance:
    """Return an allowance that is never spent, for a server that has no hourly one."""
    return Allowance(5000, 5000, time.time() + 3600)


@dataclass(frozen=True)
class Pulse:
    """A quick look at many pull requests. Each one that was asked for is in either `signatures` or `errors`."""

    signatures: dict[PullId, str]
    errors: dict[PullId, str]
    allowance: Allowance


@dataclass(frozen=True)
class Comment:
    """A comment at the top level or in a thread, or the body of a review."""

    id: int
    author: str | None  # an app's ends in `[bot]`; None is a deleted account
    body: str
    url: str = ""
    created: str = ""
    edited: str | None = None
    mine: bool = False  # by the token's user, by hand or through Relay
    hidden: bool = False
    verdict: str | None = None  # a review's: APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED

    @property
    def by_bot(self) -> bool:
        return (self.author or "").endswith("[bot]")

    @property
    def version(self) -> str:
        """An id for this comment's present text. Edit times are too coarse to tell two edits apart."""
        return f"{self.id}@{fingerprint(self.body)[:12]}"


@dataclass(frozen=True)
class Thread:
    id: str
    path: str
    line: int | None
    comments: tuple[Comment, ...]
    resolved: bool = False
    outdated: bool = False


@dataclass(frozen=True)
class PendingComment:
    """A comment in an unsubmitted review. Its lines are those of the commit that was reviewed."""

    body: str
    path: str
    line: int | None
    start_line: int | None
    side: Literal["LEFT", "RIGHT"]
    is_reply: bool


@dataclass(frozen=True)
class Pending:
    """The user's unsubmitted review, which only they can see."""

    id: int
    body: str
    comments: tuple[PendingComment, ...]


@dataclass(frozen=True)
class CiCheck:
    """The newest run of a check, or a commit status."""

    name: str
    state: CheckState
    run: str  # differs for each attempt
    source: str = ""  # the workflow or app
    event: str = ""
    result: str = ""  # in capitals, such as FAILURE or TIMED_OUT; CANCELLED and STALE give no verdict
    url: str | None = None
    job: int | None = None  # a job of the forge's own CI, which has a log and can be rerun
    app_run: int | None = None  # another app's check run, which has a summary instead
    description: str | None = None  # a commit status has only this

    @property
    def is_hidden(self) -> bool:
        """Whether it stands for all the checks that the token cannot read."""
        return self.result.startswith("HIDDEN_")


@dataclass(frozen=True)
class Ejection:
    """The merge queue dropped the present head. `checks` ran on the queue's own commit."""

    id: str
    reason: str | None
    checks: tuple[CiCheck, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PullSnapshot:
    url: str
    state: Literal["open", "closed", "merged"]
    head: str
    base: str  # the branch's name
    signature: str  # changes when the pull request does
    viewer: str  # the login of the token's user
    allowance: Allowance
    title: str = ""
    body: str = ""
    author: str | None = None
    pending: Pending | None = None
    draft: bool = False
    in_queue: bool = False
    closed_at: str | None = None
    mergeable: Literal["MERGEABLE", "CONFLICTING", "UNKNOWN"] = "MERGEABLE"
    merge_state: str = "CLEAN"  # Relay acts on BEHIND, BLOCKED and UNKNOWN
    review_decision: Literal["APPROVED", "CHANGES_REQUESTED", "REVIEW_REQUIRED"] | None = None
    required_approvals: int = 0
    required_checks: frozenset[str] = frozenset()
    must_resolve_threads: bool = False
    checks: tuple[CiCheck, ...] = ()
    has_ci: bool = False  # whether there is reason to expect checks
    hides_checks: bool = False  # the token cannot read the check runs of other apps
    ejection: Ejection | None = None
    comments: tuple[Comment, ...] = ()
    reviews: tuple[Comment, ...] = ()
    threads: tuple[Thread, ...] = ()
    awaited: tuple[str, ...] = ()  # why it cannot merge yet, where only time or a person can change that
    writers: frozenset[str] = frozenset()  # those reviewers and authors of open feedback who have write access

    @property
    def settled(self) -> bool:
        """Whether it is known if this can merge. A forge works that out in the background, while it is open."""
        return self.state != "open" or "UNKNOWN" not in (self.mergeable, self.merge_state)

    @property
    def verdicts(self) -> list[str | None]:
        """The latest verdict of each reviewer with write access. A plain comment does not change it."""
        return list({r.author: r.verdict for r in self.reviews if _is_opinion(r, self.writers)}.values())

    @property
    def approved(self) -> bool:
        return self.review_decision == "APPROVED" or "APPROVED" in self.verdicts

    @property
    def unreported(self) -> list[str]:
        """The required checks that have not appeared. One that the token cannot read may have."""
        if self.hides_checks and (self.merge_state != "BLOCKED" or self.review_decision not in (None, "APPROVED")):
            return []
        return sorted(self.required_checks - {check.name for check in self.checks})

    @property
    def checks_state(self) -> Literal["none", "pending", "passed", "failed"]:
        states = {check.state for check in self.checks}
        if "failed" in states or any(c.result in ("HIDDEN_FAILURE", "HIDDEN_ERROR") for c in self.checks):
            return "failed"
        if states - {"passed"} or self.unreported:
            return "pending"
        return "passed" if states else "none"


def _is_opinion(review: Comment, writers: frozenset[str]) -> bool:
    return review.verdict != "COMMENTED" and review.author in writers
