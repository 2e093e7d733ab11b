"""What a finding's command showed, and what follows from that."""

from typing import Literal, TypedDict

from pydantic import Field

from relay_cli.comparisons.model import Comparison, ComparisonView, SideResult, SideView
from relay_cli.config.models import Record
from relay_cli.findings.model import Finding

Label = Literal["regression", "reproduced", "not reproduced", "argued"]


class Replaced(Record):
    what: str
    reason: str


class Reproduction(Record):
    """Relay's own record of the command or page that showed a finding's fault."""

    command: str | None = None
    page: str | None = None
    scripts: str  # the name of the copy of the project's scripts that it runs with
    faulty_tree: str
    first: Comparison  # of the base and that tree
    latest_tree: str
    latest: SideResult
    replaced: list[Replaced] = Field(default_factory=list)

    @property
    def what(self) -> str:
        return self.command or f"GET {self.page}"


class ReplacedView(TypedDict):
    what: str
    reason: str


class ReproductionView(TypedDict):
    command: str | None
    page: str | None
    first: ComparisonView
    latest: SideView
    replaced: list[ReplacedView]


def label(seen: Comparison | None) -> Label:
    if seen is None:
        return "argued"
    if seen.is_regression:
        return "regression"
    return "not reproduced" if why_not(seen) else "reproduced"


def why_not(seen: Comparison) -> str | None:
    """Say why a comparison shows no fault, or return None if it shows one."""
    if seen.after.passed:
        return f"it passes on the change ({seen.after.gist}), and must fail while the fault is there"
    if not seen.is_steady:
        return "it passes on some runs and fails on others"
    if not (seen.after.started or seen.before.passed):
        return f"it fails only because it cannot start ({seen.after.gist})"
    return None


def is_rewritten(finding: Finding, known: Reproduction) -> bool:
    """Return whether a finding asks for another command than the one on record. Leaving it out asks for nothing."""
    if not (finding.command or finding.page):
        return False
    return (finding.command, finding.page) != (known.command, known.page) or has_new_reason(finding, known)


def has_new_reason(finding: Finding, known: Reproduction) -> bool:
    return bool(finding.command_reason) and all(each.reason != finding.command_reason for each in known.replaced)
