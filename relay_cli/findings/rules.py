"""Once Relay has seen a finding, it can only be fixed or dismissed: never deleted, lowered or written over."""

import re
from collections.abc import Mapping, Sequence

from relay_cli.findings.model import SEVERITIES, Finding, SeenFinding
from relay_cli.git.changes import Change

Seen = Mapping[str, SeenFinding]


def record(seen: Seen, findings: Sequence[Finding], change: Change) -> dict[str, SeenFinding]:
    """Return `seen` with the findings of one more review, of `change`."""
    known = dict(seen)
    for finding in findings:
        latest = SeenFinding(**finding.model_dump() | {"tree": change.tree, "change": change})
        if (earlier := seen.get(finding.id)) is None:
            known[finding.id] = latest
        elif finding.status == "open" and _is_same(finding, earlier) and not _is_lower(finding, earlier):
            known[finding.id] = latest.model_copy(update={"summary": earlier.summary})
    return known


def violations(findings: Sequence[Finding], seen: Seen) -> list[str]:
    """Describe each way in which a review gets rid of a finding without dealing with it."""
    present = {finding.id for finding in findings}
    problems = [
        f"{name} ({old.severity}: {old.summary}) was {old.status} and has vanished: put it back, as fixed or dismissed"
        for name, old in seen.items()
        if name not in present
    ]
    for finding in findings:
        old = seen.get(finding.id)
        if old and not _is_same(finding, old):
            problems.append(
                f'{finding.id} is the {old.severity} finding "{old.summary}": keep that summary, put any news in its '
                "reason, and give a new finding a new id"
            )
        elif old and _is_lower(finding, old):
            problems.append(f"{finding.id} was {old.severity} and cannot be lowered to {finding.severity}")
        elif finding.severity == "critical" and finding.status == "dismissed":
            problems.append(f"{finding.id} is critical, which only a person can dismiss (with --override)")
    return problems


def with_seen(findings: Sequence[Finding], seen: Seen) -> list[Finding]:
    """Return a review's findings, with Relay's record in place of any that it dropped, lowered or wrote over."""
    kept = {f.id: f for f in findings if f.id not in seen or (_is_same(f, seen[f.id]) and not _is_lower(f, seen[f.id]))}
    return list({**seen, **kept}.values())


def _is_same(finding: Finding, earlier: Finding) -> bool:
    return re.findall(r"\w+", finding.summary.casefold()) == re.findall(r"\w+", earlier.summary.casefold())


def _is_lower(finding: Finding, earlier: Finding) -> bool:
    return SEVERITIES.index(finding.severity) < SEVERITIES.index(earlier.severity)
