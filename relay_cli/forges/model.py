"""Repositories, pull requests and issues, in terms that every forge shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict


@dataclass(frozen=True)
class Repository:
    host: str
    owner: str  # holds slashes where a forge nests its groups
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"


@dataclass(frozen=True)
class PullId:
    repository: Repository
    number: int

    def __str__(self) -> str:
        return f"{self.repository.full_name}#{self.number}"


@dataclass(frozen=True)
class Destination:
    repository: Repository  # where the pull request opens
    source: Repository  # where the branch is pushed


class Reference(NamedTuple):
    """The issue or pull request that a URL points to."""

    repository: Repository
    kind: Literal["issue", "pull"]
    number: int


class PullRequest(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    base: str
    head_sha: str
    merge_sha: str | None
    head_branch: str
    source: Repository | None  # where `head_branch` is; None once that fork is deleted
    author: str | None  # None for a deleted account


class PullChanges(TypedDict, total=False):
    title: str
    body: str
    base: str
    state: Literal["open", "closed"]


class Issue(NamedTuple):
    number: int
    title: str
    body: str
    url: str
    state: Literal["open", "closed"]


def newest(pulls: Sequence[PullRequest]) -> PullRequest | None:
    """Return the open pull request, or else the newest."""
    return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)
