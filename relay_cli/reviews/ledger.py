"""The findings across rounds: taking in the reviewer's `round.json`, and rendering the ledger for people."""

import re
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator, model_validator

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.findings.model import Severity
from relay_cli.reviews.records import PullFinding, PullReview, Remark, ReviewState, Status
from relay_cli.store import files, records

BODY_LIMIT = 20_000
_TAKEN_BACK = "The reviewer took it back."


class _Written(Record):
    """As a model or a person spells it. A misspelt key is refused, or its finding would land in the wrong place."""

    model_config = ConfigDict(extra="forbid")

    @field_validator("severity", "status", "side", mode="before", check_fields=False)
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        word = re.sub(r"[ _]", "-", value.strip()).lower()
        return word.upper() if word in ("left", "right") else word

    @field_validator("id", "head", "path", mode="before", check_fields=False)
    @classmethod
    def _trimmed(cls, value: Any) -> Any:
        return value.strip() or None if isinstance(value, str) else value


class FindingVerdict(_Written):
    id: str
    status: Status
    reason: str = Field(pattern=r"\S")
    line: int | None = Field(None, ge=1)  # where it is now, if it has moved


class NewFinding(_Written):
    id: str | None = None
    severity: Severity
    body: str = Field(pattern=r"\S", max_length=BODY_LIMIT)
    path: str | None = None  # none for a finding about the approach as a whole
    line: int | None = Field(None, ge=1)
    start_line: int | None = Field(None, ge=1)
    side: Literal["LEFT", "RIGHT"] = "RIGHT"

    @model_validator(mode="after")
    def _in_order(self) -> "NewFinding":
        if self.start_line and self.start_line > (self.line or 0):
            raise ValueError("start_line comes after line")
        if self.line and not self.path:
            raise ValueError("a line needs a path")
        return self


class RoundFile(_Written):
    head: str = Field(min_length=7)
    verdicts: list[FindingVerdict] = Field(default_factory=list)
    findings: list[NewFinding]


def awaiting_verdict(record: ReviewState) -> list[PullFinding]:
    return [finding for finding in record.findings if finding.is_open and finding.judged != record.rounds[-1].head]


def apply_round(review: PullReview, record: ReviewState) -> None:
    """Apply `round.json`. Doing it again on one head revises that round, and keeps the ids of what stays."""
    path, head = review.dir / "round.json", record.rounds[-1].head
    written = records.read(path, RoundFile)
    if written is None:
        raise RelayError(f"{path} is missing: write the round's verdicts and findings there")
    if not head.startswith(written.head.lower()):
        raise RelayError(f"{path}: head: this is about {written.head[:12]}, and the head to review is {head}")
    earlier = {finding.id: finding for finding in record.findings if finding.raised < len(record.rounds)}
    for verdict in written.verdicts:
        if (finding := earlier.get(verdict.id.upper())) is None:
            raise RelayError(f"{path}: verdicts: {verdict.id} is not a finding of an earlier round")
        if finding.status != "withdrawn":
            finding.status, finding.reason, finding.judged = verdict.status, verdict.reason.strip(), head
        if verdict.line and finding.path:
            finding.head, finding.line, finding.start_line = head, verdict.line, None
    if due := [finding.id for finding in awaiting_verdict(record)]:
        raise RelayError(f"{path}: verdicts: judge {', '.join(due)} from the code first; see {review.dir}/findings.md")
    _revise(record, written.findings, head)


def where(remark: Remark) -> str:
    lines = "-".join(str(number) for number in dict.fromkeys((remark.start_line, remark.line)) if number)
    return ":".join(filter(None, (remark.path, lines))) + (" (before the change)" if remark.side == "LEFT" else "")


def render(review: PullReview, record: ReviewState) -> None:
    findings = [f"# Findings on {record.url}"]
    for finding in record.findings:
        status = finding.status.replace("-", " ")
        findings.append(f"## {finding.id}: {status} ({finding.severity})")
        findings.append(f"{where(finding) or 'The approach as a whole'}, at {finding.head[:12]}.\n\n{finding.body}")
        if finding.reason:
            findings.append(f"Judged {status} at {finding.judged[:12]}: {finding.reason}")
    rounds = [f"# Rounds on {record.url}", ""]
    for past in record.rounds:
        rounds.append(
            f"- {past.head} ({past.prepared}): {past.outcome or 'not published'} {past.draft_url or ''}".strip()
        )
    files.write_text(review.dir / "findings.md", "\n\n".join(findings) + "\n")
    files.write_text(review.dir / "rounds.md", "\n".join(rounds) + "\n")


def _revise(record: ReviewState, written: list[NewFinding], head: str) -> None:
    number = len(record.rounds)
    unmatched = [finding for finding in record.findings if finding.raised == number]
    for new in written:
        new.path = new.path and new.path.removeprefix(f"{record.checkout}/").removeprefix("./")
        fields = new.model_dump(include={"severity", "body", "path", "line", "start_line", "side"})
        alike = [f for f in unmatched if f.id == new.id or (f.path, f.body) == (new.path, new.body)]
        alike += [f for f in unmatched if f.is_open and (f.path, f.line) == (new.path, new.line)]
        if alike:
            unmatched.remove(alike[0])
            for name, value in fields.items():
                setattr(alike[0], name, value)
            if alike[0].reason == _TAKEN_BACK:
                alike[0].status, alike[0].reason = "open", None
        else:
            record.findings.append(
                PullFinding(id=f"F{len(record.findings) + 1}", head=head, raised=number, judged=head, **fields)
            )
    for finding in unmatched:
        if finding.is_open and not finding.delivered:
            finding.status, finding.reason = "withdrawn", _TAKEN_BACK
