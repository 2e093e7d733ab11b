"""List the reviews, and clear those of closed pull requests."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from relay_cli.config.models import fields_of
from relay_cli.errors import RelayError
from relay_cli.findings.model import BaseFindingFields
from relay_cli.forges.github import pulls, reviews
from relay_cli.projects.archive import SweepResult
from relay_cli.reviews import checkouts, records
from relay_cli.reviews.records import PullReview
from relay_cli.sessions import presence, registry
from relay_cli.text import listed


class RoundView(TypedDict):
    head: str
    base: str
    prepared: str
    outcome: str | None
    draft_url: str | None
    focus: str | None
    objections: list[str]


class PullFindingView(BaseFindingFields):
    body: str
    head: str
    start_line: int | None
    side: str
    raised: int
    judged: str
    delivered: bool
    reworded: bool


class ReviewFields(TypedDict):
    number: int
    url: str
    title: str
    checkout: str
    rounds: list[RoundView]
    findings: list[PullFindingView]
    awaits_user: bool


class ReviewView(ReviewFields):
    pull: str
    dir: str
    address: str
    session: str
    open: int
    outcome: str | None


def view(review: PullReview) -> ReviewView:
    record = review.require()
    return {
        **fields_of(ReviewFields, record),
        "pull": str(review.pull),
        "dir": str(review.dir),
        "address": review.address,
        "session": presence.state(review.address),
        "open": sum(finding.is_open for finding in record.findings),
        "outcome": record.rounds[-1].outcome,
    }


def catch_up(review: PullReview) -> None:
    """Ask GitHub what has become of a draft that was waiting for the user."""
    with review.alone():
        record = review.require()
        if not (record.awaits_user and record.draft and record.draft.id):
            return
        if (state := reviews.state_of(review.pull, record.draft.id)) != "PENDING":
            pulls.get(review.pull.repository, review.pull.number)  # a token that lost access also finds no draft
            record.rounds[-1].outcome = f"You {'submitted' if state else 'discarded'} its draft."
            review.save(record)


def sweep(dry_run: bool) -> Iterator[SweepResult]:
    for review in records.every():
        name = f"the review of {review.pull}"
        try:
            record, state = review.require(), pulls.get(review.pull.repository, review.pull.number).state
            with review.alone(), checkouts.inert_git(record.host):
                if state == "open" or registry.is_live(review.address):
                    yield SweepResult(
                        name, False, "still open" if state == "open" else f"{state}, but it has a live session"
                    )
                elif edited := checkouts.edits(Path(record.checkout), [past.head for past in record.rounds]):
                    yield SweepResult(
                        name, False, f"{state}, but its checkout has been edited: {', '.join(edited[:5])}"
                    )
                elif unseen := checkouts.unseen_work(Path(record.checkout)):
                    yield SweepResult(name, False, f"{state}, but {record.checkout} holds {listed(unseen)}")
                else:
                    if not dry_run:
                        checkouts.remove(review.pull, Path(record.clone), Path(record.checkout))
                        shutil.rmtree(review.dir)
                    yield SweepResult(name, True, state)
        except (RelayError, OSError) as error:
            yield SweepResult(name, False, getattr(error, "message", str(error)))
