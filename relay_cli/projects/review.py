"""`review.json`: reading it, and the rules that its findings must meet."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import field_validator, model_validator

from relay_cli.config.shapes import Shape
from relay_cli.errors import RelayError
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.git.repository import commit_of
from relay_cli.projects import workspace
from relay_cli.projects.records import Finding, Project, ReviewRecord, SeenFinding
from relay_cli.store import records

SEVERITIES = ("suggestion", "important", "critical")


class WrittenFinding(Finding):
    """A finding as a person or a model spells it."""

    @field_validator("severity", "status", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("id", mode="before")
    @classmethod
    def _number_or_text(cls, value: Any) -> Any:
        return str(value).strip() if isinstance(value, int | str) else value

    @model_validator(mode="after")
    def _complete(self) -> "WrittenFinding":
        if not self.id or not self.summary.strip():
            raise ValueError("id and summary must not be empty")
        if self.status == "dismissed" and not (self.reason or "").strip():
            raise ValueError(f"reason: dismissing {self.id} needs one")
        return self


class Review(Shape):
    head: str
    findings: list[WrittenFinding]

    @field_validator("head")
    @classmethod
    def _a_hash(cls, head: str) -> str:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", head.strip()):  # a name such as HEAD would cover every later edit
            raise ValueError("must be the hash of the reviewed commit")
        return head.strip().lower()

    @field_validator("findings")
    @classmethod
    def _distinct(cls, findings: list[WrittenFinding]) -> list[WrittenFinding]:
        ids = [finding.id for finding in findings]
        if repeated := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f"the id {repeated} is used twice")
        return findings


def read(project: Project) -> ReviewRecord:
    """The findings, and the change that they are about."""
    path = project.dir / "review.json"
    review = records.read(path, Review)
    if review is None:
        raise RelayError(f"{path} is missing: the change has not been reviewed")
    head = commit_of(project.repo, review.head)
    if head is None:
        raise RelayError(f"{path}: head: {review.head} is not a commit of this repository")
    known = project.state().evidence.last_reviewed  # its base may have been rewritten since
    change = known if known and known.head == head else workspace.remember(workspace.change(project, head))
    return ReviewRecord(change=change, findings=[Finding(**finding.model_dump()) for finding in review.findings])


def covers(project: Project, record: ReviewRecord | None, present: Change) -> bool:
    return record is not None and changes.same(project.repo, workspace.recall(record.change), present)


def witness(project: Project, record: ReviewRecord) -> None:
    """Remember what is open, at its worst severity, so that it cannot later vanish or shrink."""
    with project.edit() as state:
        state.evidence.last_reviewed = record.change
        for finding in record.findings:
            earlier = state.evidence.seen_open.get(finding.id)
            if finding.status == "open" and not (earlier and _lowered(finding, earlier)):
                state.evidence.seen_open[finding.id] = SeenFinding(
                    **finding.model_dump() | {"tree": record.change.tree}
                )


def irregularities(findings: Sequence[Finding], seen: Mapping[str, SeenFinding]) -> list[str]:
    """The ways of getting rid of a finding other than dealing with it."""
    present = {finding.id for finding in findings}
    problems = [
        f"{name} ({old.severity}: {old.summary}) was open and has vanished: put it back, as fixed or dismissed"
        for name, old in seen.items()
        if name not in present
    ]
    for finding in findings:
        old = seen.get(finding.id)
        if old and finding.status != "fixed" and _lowered(finding, old):
            problems.append(f"{finding.id} was {old.severity} and cannot be lowered to {finding.severity}")
        elif finding.severity == "critical" and finding.status == "dismissed":
            problems.append(f"{finding.id} is critical, which only a person can dismiss (with --override)")
    return problems


def blockers(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status == "open" and finding.severity != "suggestion"]


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def describe(finding: Finding) -> str:
    return f"{finding.id} ({', '.join(filter(None, (finding.severity, place(finding))))}): {finding.summary}"


def _lowered(finding: Finding, earlier: Finding) -> bool:
    return SEVERITIES.index(finding.severity) < SEVERITIES.index(earlier.severity)
