"""`criteria.json`: what the agent says shows each criterion, and what Relay saw of that."""

import hashlib
from collections.abc import Mapping, Sequence

from relay_cli.comparisons import sides
from relay_cli.comparisons.model import Comparison
from relay_cli.comparisons.sides import CommandOrPage
from relay_cli.errors import RelayError
from relay_cli.git.changes import Change
from relay_cli.projects import checks, comparing
from relay_cli.projects.records import Project, ReviewRecord
from relay_cli.proof import criteria, requirements
from relay_cli.proof.criteria import Claim, Criterion
from relay_cli.store import records
from relay_cli.text import Progress, listed

NAME = "criteria.json"


def read(project: Project) -> dict[str, Claim]:
    path = project.dir / NAME
    return criteria.claims(records.read_json(path) or {}, path, wanted(project)) if project.text(NAME) else {}


def wanted(project: Project) -> dict[str, str]:
    """The criteria by number: those in the requirements, then what the person has told the project since."""
    told = {amendment.id: amendment.text for amendment in project.state().amendments}
    return requirements.criteria(project.text("requirements.md")) | told


def fingerprint(project: Project) -> str:
    return hashlib.sha256(f"{project.requirements()}{project.text(NAME)}".encode(errors="replace")).hexdigest()


def may_change(judged: Sequence[Criterion] | None) -> bool:
    """Whether judging the same claims again could give a better result, as after the checks have run."""
    return any(criterion.status in ("failed", "unconfirmed") for criterion in judged or ())


def judge(
    project: Project, present: Change, before: Mapping[str, str] | None, report: Progress
) -> list[Criterion] | None:
    """Each numbered criterion with its evidence. None where the workflow writes no requirements."""
    claims, judged = read(project), []
    if not (project.text("requirements.md") or wanted(project)):
        return None
    now = checks.test_results(project, present.tree) if any(claim.tests for claim in claims.values()) else None
    shared, pairs = criteria.shared_tests(claims, now or {}), paired(project)
    for number, text in wanted(project).items():
        criterion = Criterion(number=number, text=text, status="unchecked", claim=pairs.get(number))
        judged.append(criterion)
        if (claim := claims.get(number)) is None:
            continue
        criterion.status, criterion.detail = "explained", claim.reason or ""
        if claim.tests:
            criterion.status, detail = criteria.judge_tests(claim, now, before)
            criterion.detail = "; ".join(filter(None, (detail, shared.get(number))))
        if (claim.command or claim.page) and criterion.status != "failed":
            report(f"Trying criterion {number} before and after")
            criterion.compared = _compare(project, present, claim, report)
            status, detail = criteria.judge_comparison(claim, criterion.compared)
            criterion.detail = f"{criterion.detail}; {detail}" if claim.tests else detail
            if not claim.tests or status in ("failed", "proved"):
                criterion.status = status
    return judged


def _compare(project: Project, present: Change, claim: Claim, report: Progress) -> Comparison:
    trial = CommandOrPage(claim.command, claim.page, variables={comparing.SCRIPTS: str(comparing.scripts(project))})
    with sides.opened(comparing.request(project, present.base, present.tree, report)) as both:
        return both.compare(trial).shortened()


def paired(project: Project) -> dict[str, str]:
    """Return a hash of each criterion and its evidence, for those that the author has tied to some."""
    try:
        texts, claims = wanted(project), read(project)
    except RelayError:  # the gates of implement and validate say what is wrong
        return {}
    return {
        number: hashlib.sha256(ascii((texts[number], claim.tests, claim.command, claim.page)).encode()).hexdigest()[:16]
        for number, claim in claims.items()
        if claim.tests or claim.command or claim.page
    }


def judge_pairings(project: Project, review: ReviewRecord, is_due: bool) -> list[str]:
    """Note in a review which claims it judged, and describe those that it rejects. If `is_due`, it must judge all."""
    pairs = paired(project)
    rejected = [
        f"Criterion {number} is not shown by its evidence: {pairing.reason}"
        for number, pairing in review.pairings.items()
        if number in pairs and not pairing.holds
    ]
    if is_due and not rejected and (missing := [number for number in pairs if number not in review.pairings]):
        raise RelayError(
            f"review.json: the reviewer must say whether the evidence in {NAME} shows criterion {listed(missing, 30)}, "
            'as in "pairings": {"1": {"holds": true}, "2": {"holds": false, "reason": "WHY"}}'
        )
    is_seen = pairs and (project.dir / NAME).stat().st_mtime_ns <= (project.dir / "review.json").stat().st_mtime_ns
    for number, pairing in review.pairings.items():
        pairing.claim = pairs.get(number) if is_seen else None
    return rejected


def with_pairings(judged: Sequence[Criterion] | None, review: ReviewRecord | None) -> list[Criterion] | None:
    """Mark the criteria whose present evidence a review has confirmed."""
    confirmed = {(n, each.claim) for n, each in review.pairings.items() if each.holds and each.claim} if review else ()
    if judged is None:
        return None
    return [each.model_copy(update={"is_confirmed": (each.number, each.claim) in confirmed}) for each in judged]
