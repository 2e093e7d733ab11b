"""The plain things that GitHub stores, and the way it refuses.

A person is a login. One that ends in `[bot]` is an app, and None is a deleted account.
"""

import time
from dataclasses import dataclass, field
from functools import wraps

BODY_LIMIT = 65_536
PASSING = ("SUCCESS", "NEUTRAL", "SKIPPED")


class Refusal(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        super().__init__(f"{status} {message} {errors or ''}".strip())
        self.status, self.headers = status, headers or {}
        self.payload = {"message": message, "status": str(status), **({"errors": errors} if errors else {})}


def invalid(message, resource="PullRequest"):
    return Refusal(422, "Validation Failed", [{"resource": resource, "code": "custom", "message": message}])


def invalid_field(name, code="invalid"):
    return Refusal(422, "Validation Failed", [{"resource": "PullRequest", "field": name, "code": code}])


def one(items, **wanted):
    """The first item with these attributes, or a 404."""
    for item in items:
        if all(getattr(item, name) == value for name, value in wanted.items()):
            return item
    raise Refusal(404, "Not Found")


def checked(body, may_be_blank=False):
    if len(body) > BODY_LIMIT:
        raise invalid(f"body is too long (maximum is {BODY_LIMIT} characters)")
    if not may_be_blank and not body.strip():
        raise invalid("Body cannot be blank")
    return body


def stamp(seconds):
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def atomic(method):
    """Keep requests, which other threads serve, from seeing the method's work half done."""

    @wraps(method)
    def locked(self, *args, **kwargs):
        with self.hub.lock:
            return method(self, *args, **kwargs)

    return locked


@dataclass
class Issue:
    number: int
    title: str
    body: str
    url: str
    state: str = "open"
    comments: list = field(default_factory=list)
    repo: object = None


@dataclass(eq=False)
class Comment:
    id: int
    author: str | None
    body: str
    created: float
    edited: float | None = None
    review: "Review | None" = None  # for an inline comment


@dataclass(eq=False, kw_only=True)
class Review(Comment):
    state: str
    commit: str
    submitted: float | None
    threads: list = field(default_factory=list)  # those that it began


@dataclass(eq=False)
class Thread:
    id: int
    commit: str
    path: str
    line: int
    side: str
    start_line: int | None
    start_side: str | None
    comments: list
    resolved: bool = False


@dataclass(eq=False)
class Check:
    """A check run, which is also an Actions job, or with `is_status` a commit status."""

    id: int
    name: str
    sha: str
    result: str | None  # None while it runs
    started: float
    log: str = ""
    workflow: str = "CI"
    is_status: bool = False
    app: str = "github-actions"
    summary: str | None = None  # or a status's description
    annotations: tuple = ()  # each a path, a line and a message


@dataclass(eq=False)
class Run:
    """A workflow's run on a commit, which is also a check suite. It may have no job."""

    id: int
    sha: str
    workflow: str
    started: float
    jobs: list = field(default_factory=list)
    status: str = "COMPLETED"
    conclusion: str | None = None


@dataclass
class Removal:
    """From the merge queue. `commit` is the queue's own, which had `head` in it."""

    id: int
    head: str
    commit: str | None
    reason: str
    time: float


@dataclass
class Protection:
    reviews: int = 0
    checks: tuple = ()
    up_to_date: bool = False
    resolved_threads: bool = False
    queue: bool = False
    signed_commits: bool = False  # which no commit here is
    ruleset: bool = False  # the same rules, but from a ruleset instead of branch protection
