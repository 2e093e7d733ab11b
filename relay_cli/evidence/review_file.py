"""`review.json`: reading it, and telling which change and requirements it is about."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import Field, field_validator, model_validator

from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.findings import rules
from relay_cli.findings.model import Finding, SeenFinding, blockers, describe
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.git.repository import commit_of, split_paths
from relay_cli.git.run import query
from relay_cli.projects import workspace
from relay_cli.projects.records import REQUIREMENTS, Evidence, Project, ReviewRecord
from relay_cli.proof.reasons import Pairing
from relay_cli.proof.roles import Roles
from relay_cli.proof.versions import Versions
from relay_cli.store import records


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
        self.command, self.page = (self.command or "").strip() or None, self.page or None
        if self.page and (self.command or not self.page.startswith("/")):
            raise ValueError(f"page: give {self.id} either a command, or a path that starts with /")
        return self


class ReviewFile(Record):
    head: str
    findings: list[WrittenFinding]
    pairings: dict[str, Pairing] = Field(default_factory=dict)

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
    review = records.read(path, ReviewFile)
    if review is None:
        raise RelayError(f"{path} is missing: the change has not been reviewed")
    head = commit_of(project.repo, review.head)
    if head is None:
        raise RelayError(f"{path}: head: {review.head} is not a commit of this repository")
    evidence = project.state().evidence
    known = evidence.last_reviewed  # its base may have been rewritten since
    change = known if known and known.head == head else workspace.change(project, head)
    findings = [Finding(**finding.model_dump()) for finding in review.findings]
    return ReviewRecord(
        pairings=review.pairings, change=change, findings=findings, requirements=_held_to(project, evidence.review)
    )


def written_findings(project: Project) -> list[Finding]:
    """Return the file's findings, or none if it is missing or not valid, which the review's gate will say."""
    try:
        return read(project).findings
    except RelayError:
        return []


def covers(project: Project, record: ReviewRecord | None, present: Change) -> bool:
    """Whether a review is of the present change and the present requirements."""
    if record is None or project.has_new_requirements(record.requirements):
        return False
    return changes.same(project.repo, record.change, present)


def record_findings(project: Project, record: ReviewRecord) -> Evidence:
    """Add a review's findings to Relay's own record, and return the evidence as it then is."""
    with project.edit() as state:
        evidence = state.evidence
        evidence.last_reviewed = record.change
        evidence.seen_open = rules.record(evidence.seen_open, record.findings, record.change)
        evidence.unsettled |= {finding.id: describe(finding) for finding in blockers(record.findings)}
    return evidence


def unfounded_fixes(project: Project, findings: Sequence[Finding], present: Change) -> list[Finding]:
    """Return the argued findings that are marked fixed, though the code is as it was when they were open."""
    evidence = project.state().evidence
    seen = {name: each for name, each in evidence.seen_open.items() if name not in evidence.reproductions}
    fixed = (finding for finding in findings if finding.status == "fixed" and finding.id in seen)
    return [each for each in fixed if seen[each.id].is_open and not _may_be_fixed(project, seen[each.id], present)]


def _may_be_fixed(project: Project, finding: SeenFinding, present: Change) -> bool:
    """Any edit may fix a lesser finding. A critical one takes more than a new comment or an unrelated file."""
    then = finding.change or Change(present.base, present.head, finding.tree)
    if (earlier := changes.comparable(project.repo, then, present)) is None:
        return True  # that tree is gone, so the present one is another
    edits = Versions(project.repo, Change(earlier, present.head, present.tree), Roles())
    if finding.severity != "critical":
        return bool(edits.changed) or _left_the_history(project, finding, then, present)
    if edits.changes_behaviour or _left_the_history(project, finding, then, present):
        return True
    if any(edits.changed[path].old for path in edits.others):  # a setting or a dependency
        return True
    if not finding.path:
        return bool(edits.others or edits.tests or edits.has_inline_tests)
    if own := edits.sources.get(finding.path):
        return not set(own.old.text.split()) <= set(own.new.text.split())  # a comment may itself be the fault
    return finding.path in edits.changed


def _left_the_history(project: Project, finding: SeenFinding, then: Change, present: Change) -> bool:
    """Whether the commits were rewritten without a file that they had added and then removed."""

    def touched(change: Change) -> set[str]:
        names = query(project.repo, "log", "-z", "--format=", "--name-only", f"{change.base}..{change.head}")
        return set(split_paths(names or ""))

    gone = touched(then) - touched(present)
    return finding.path in gone if finding.path else bool(gone)


def late_findings(project: Project) -> str | None:
    """Describe the blocking findings added after the review passed. Only another review can settle them."""
    evidence = project.state().evidence
    with suppress(RelayError):  # the review that passed is on record, whatever has become of its file
        record = read(project)
        if blockers(record.findings) or any(finding.id not in evidence.seen_open for finding in record.findings):
            evidence = record_findings(project, record)
    return f"review.json has open findings: {'; '.join(evidence.unsettled.values())}" if evidence.unsettled else None


def _held_to(project: Project, passed: ReviewRecord | None) -> str:
    """The hash of the requirements that review.json judged by. If they were saved later, that is not known."""
    paths = [path for name in REQUIREMENTS if (path := project.dir / name).exists()]
    if any(path.stat().st_mtime_ns > (project.dir / "review.json").stat().st_mtime_ns for path in paths):
        return (passed.requirements or project.requirements()) if passed else "earlier"
    return project.requirements()
