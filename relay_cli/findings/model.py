"""A review's finding."""

from collections.abc import Sequence
from typing import Literal

from relay_cli.config.models import Record

SEVERITIES = ("suggestion", "important", "critical")


class Finding(Record):
    id: str
    severity: Literal["critical", "important", "suggestion"]
    status: Literal["open", "fixed", "dismissed"]
    path: str | None = None
    line: int | None = None
    summary: str
    reason: str | None = None


class SeenFinding(Finding):
    """Relay's own record of a finding: its first summary, its worst severity, and whether it was ever open."""

    tree: str  # the last that it was open on


def blockers(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status == "open" and finding.severity != "suggestion"]


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def describe(finding: Finding) -> str:
    return f"{finding.id} ({', '.join(filter(None, (finding.severity, place(finding))))}): {finding.summary}"
