"""No series of edits to a review gets rid of a finding that was not dealt with."""

from hypothesis import given
from hypothesis import strategies as st

from relay_cli.findings import rules
from relay_cli.findings.model import SEVERITIES, Finding
from relay_cli.git.changes import Change

finding = st.builds(
    Finding,
    id=st.sampled_from(["F1", "F2", "F3"]),
    severity=st.sampled_from(SEVERITIES),
    status=st.sampled_from(["open", "fixed", "dismissed"]),
    summary=st.sampled_from(["It loses data", "A typo"]),
)
review = st.lists(finding, unique_by=lambda each: each.id, max_size=3)


def seen_after(reviews):
    seen = {}
    for findings in reviews:
        seen = rules.record(seen, findings, Change("base", "head", "tree"))
    return seen


@given(st.lists(review, min_size=1, max_size=4), review)
def test_accepted_review_still_holds_each_finding_as_first_seen(earlier, last):
    seen = seen_after([*earlier, last])
    first = {each.id: each for findings in reversed(earlier) for each in findings}
    present = {each.id: each for each in last}
    is_faithful = all(
        name in present
        and present[name].summary == old.summary
        and SEVERITIES.index(present[name].severity) >= SEVERITIES.index(old.severity)
        for name, old in first.items()
    )
    assert is_faithful or rules.violations(last, seen)
    assert {(each.id, each.summary) for each in rules.with_seen(last, seen)} >= {
        (name, old.summary) for name, old in first.items()
    }


@given(review)
def test_marking_everything_fixed_is_always_accepted(findings):
    fixed = [each.model_copy(update={"status": "fixed"}) for each in findings]
    assert rules.violations(fixed, seen_after([findings, fixed])) == []
