"""`criteria.json`: what the agent says shows each criterion, and what Relay saw of that."""

import hashlib
from collections.abc import Mapping, Sequence

from relay_cli.git.changes import Change
from relay_cli.projects import checks
from relay_cli.projects.records import Project
from relay_cli.proof import criteria, requirements
from relay_cli.proof.criteria import Claim, Criterion
from relay_cli.store import records
from relay_cli.text import Progress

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
    for number, text in wanted(project).items():
        criterion = Criterion(number=number, text=text, status="unchecked")
        judged.append(criterion)
        if (claim := claims.get(number)) is None:
            continue
        criterion.status, criterion.detail = "explained", claim.reason or ""
        if claim.tests:
            now = checks.test_results(project, present.tree)
            criterion.status, criterion.detail = criteria.judge_tests(claim, now, before)
        if claim.command and criterion.status != "failed":
            result = checks.run_command(project, claim.command, report)
            ran = f"`{claim.command}` {checks.describe(result)}"
            criterion.detail = f"{criterion.detail}; {ran}" if claim.tests else ran
            if not result.passed:
                criterion.status = "failed"
            elif not claim.tests:
                criterion.status = "passed"
    return judged
