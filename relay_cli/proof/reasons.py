"""What a person or an agent says of a doubt, or of a criterion's evidence. A project's records hold these."""

from pydantic import model_validator

from relay_cli.config.models import Record


class Explanation(Record):
    reason: str
    by: str  # "the agent", "a person", "a commit" or "the settings"
    time: float = 0
    is_reviewed: bool | None = None  # None where there has been no review
    branch: str | None = None  # set where the doubt's id does not tell one change from another


class Pairing(Record):
    """A reviewer's judgement of whether a criterion's evidence shows it."""

    holds: bool
    reason: str | None = None
    claim: str | None = None  # the `Criterion.claim` that was judged, which Relay fills in

    @model_validator(mode="after")
    def _has_reason(self) -> "Pairing":
        if not (self.holds or (self.reason or "").strip()):
            raise ValueError("reason: rejecting a pairing needs one")
        return self
