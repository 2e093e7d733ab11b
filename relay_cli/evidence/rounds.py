"""Send a change back for more work, and ask the person when the same matter has held it up for too many rounds."""

from collections.abc import Iterable

from relay_cli.errors import RelayError
from relay_cli.projects import workspace
from relay_cli.projects.records import Project, State

# For each kind of matter: the round in which the person is asked
LIMITS = {"review": 3, "checks": 3, "doubt": 2, "challenge": 2}


class Rework(RelayError):
    """A gate found the change wanting, so the code must be worked on again. `headline` says why in short."""

    def __init__(
        self, message: str, fix: str | None = None, headline: str | None = None, counts_itself: bool = False
    ) -> None:
        super().__init__(message, fix)
        self.headline = headline or message
        self.counts_itself = counts_itself  # whoever raises it asks the person after too many rounds


def count(project: Project, kind: str, names: Iterable[str] = ("",)) -> list[str]:
    """Count this round against each named matter, and return those that have had all their rounds.

    Trying a gate again is not a new round. An edit is, and so is going back to the code.
    """
    tree, spent = workspace.change(project).tree, []
    with project.edit() as state:
        entry = state.phases.get("implement")
        this_round = f"{tree}:{entry.starts if entry else 0}"
        for name in names:
            rounds = state.evidence.rounds.setdefault(f"{kind} {name}".strip(), [])
            if this_round not in rounds:
                rounds.append(this_round)
            if len(rounds) >= LIMITS[kind]:
                spent.append(name)
    return spent


def forget(state: State, kind: str) -> None:
    state.evidence.rounds = {key: each for key, each in state.evidence.rounds.items() if key.split()[0] != kind}
