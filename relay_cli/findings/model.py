"""What a review finds, whether of a project's own change or of someone else's pull request."""

from collections.abc import Sequence
from typing import Literal, TypedDict, get_args

from relay_cli.config.models import Record
from relay_cli.git.changes import Change

Severity = Literal["critical", "important", "suggestion"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)[::-1]  # least first


class BaseFinding(Record):
    """The fields that every finding has. Each kind of review stores its own statuses and text."""

    id: str
    severity: Severity
    status: str
    path: str | None = None
    line: int | None = None
    reason: str | None = None  # for its status

    @property
    def is_open(self) -> bool:
        return self.status in ("open", "partly-addressed")


class Finding(BaseFinding):
    """A finding on a project's own change."""

    status: Literal["open", "fixed", "dismissed"]
    summary: str
    command: str | None = None  # fails while the fault is there
    page: str | None = None  # or the application's page that does
    command_reason: str | None = None  # why a reviewer replaced the first one


class SeenFinding(Finding):
    """Relay's own record of a finding: its first summary, its worst severity, and whether it was ever open."""

    tree: str  # the last that it was open on
    change: Change | None = None  # which had that tree


class BaseFindingFields(TypedDict):
    id: str
    severity: str
    status: str
    path: str | None
    line: int | None
    reason: str | None


class FindingFields(BaseFindingFields):
    summary: str
    command: str | None
    page: str | None
    command_reason: str | None


def blockers(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.is_open and finding.severity != "suggestion"]


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def describe(finding: Finding) -> str:
    return f"{finding.id} ({', '.join(filter(None, (finding.severity, place(finding))))}): {finding.summary}"
