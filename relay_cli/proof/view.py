"""A verdict as `--json` and the page show it."""

from typing import Any, TypedDict

from relay_cli.comparisons.model import ComparisonView
from relay_cli.config.models import fields_of
from relay_cli.proof.verdict import Verdict


class LineView(TypedDict):
    path: str
    line: int
    state: str
    tests: list[str]
    test_count: int
    is_removal: bool


class ExplanationView(TypedDict):
    reason: str
    by: str
    time: float
    is_reviewed: bool | None


class DoubtFields(TypedDict):
    id: str
    kind: str
    text: str
    remedy: str
    path: str | None
    lines: list[tuple[int, int]]
    shown: list[str]
    tests: list[str]
    blocks: bool
    cause: str | None
    is_lasting: bool
    log: str | None


class DoubtView(DoubtFields):
    open: bool
    explanation: ExplanationView | None


class CriterionView(TypedDict):
    number: str
    text: str
    status: str
    detail: str
    compared: ComparisonView | None
    is_confirmed: bool


class ReportFields(TypedDict):
    proved: list[str]
    notes: list[str]
    not_tried: list[str]
    lines: list[LineView]
    leads: list[str]
    interface: list[str]
    runs: int
    seconds: dict[str, float]


class ProofView(ReportFields):
    verdict: str
    headline: str
    holds: bool
    tally: str
    to_read: list[dict[str, Any]]
    doubts: list[DoubtView]
    criteria: list[CriterionView]
    observations: list[dict[str, Any]]  # the facts, with the keys that `observations.py` gives each kind


def of(verdict: Verdict) -> ProofView:
    report, still_open = verdict.report, verdict.open
    doubts: list[DoubtView] = []
    for doubt in report.doubts:
        given = verdict.explanations.get(doubt.id)
        explanation = fields_of(ExplanationView, given) if given else None
        doubts.append({**fields_of(DoubtFields, doubt), "open": doubt in still_open, "explanation": explanation})
    facts = [fact for fact in report.observations if fact.fact != "lines"]
    return {
        "verdict": verdict.word,
        "headline": verdict.headline,
        "holds": verdict.holds,
        **fields_of(ReportFields, report),
        "tally": verdict.tally,
        "to_read": [place._asdict() for place in verdict.to_read],
        "doubts": doubts,
        "criteria": [fields_of(CriterionView, criterion) for criterion in verdict.criteria or ()],
        "observations": [
            fact.model_dump(mode="json", exclude={"content", *(fact.model_extra or ())}) for fact in facts
        ],
    }
