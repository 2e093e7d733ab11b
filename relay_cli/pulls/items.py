"""One thing on a pull request that needs attention."""

from typing import Literal, TypedDict

from pydantic import Field

from relay_cli.config.models import Record

Kind = Literal["check", "conflict", "behind", "thread", "comment", "review", "blocked", "closed", "person"]


class Quote(Record):
    author: str
    body: str | None  # None where an outsider's text is kept from the agent
    open: bool = True  # false for what is shown only as the rest of the thread


class DigestItem(Record):
    """One thing to attend to. The `id` of feedback is a hash of its text, so a reply names the text that was read."""

    id: str
    key: str
    kind: Kind
    summary: str
    url: str | None = None
    check: str | None = None
    job: int | None = None
    log: str | None = None
    no_log: str | None = None  # why there is none
    app_run: int | None = None  # the check run of an app other than the forge's own CI
    report: str | None = None  # what that app, or a commit status, says
    in_queue: bool = False  # it failed in the merge queue, not on the head
    thread: str | None = None
    quotes: list[Quote] = Field(default_factory=list)
    versions: list[str] = Field(default_factory=list)  # the comments that a reply answers


class QuoteView(TypedDict):
    author: str
    body: str | None
    open: bool


class DigestItemView(TypedDict):
    id: str
    key: str
    kind: Kind
    summary: str
    url: str | None
    check: str | None
    job: int | None
    log: str | None
    no_log: str | None
    app_run: int | None
    report: str | None
    in_queue: bool
    thread: str | None
    quotes: list[QuoteView]
    versions: list[str]
