"""A change, and all that it takes to prove it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from relay_cli import __version__
from relay_cli.checkouts import consent
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checks.planning import Planned
from relay_cli.config.repo import RepoConfig
from relay_cli.git.changes import Change
from relay_cli.git.repository import tree_of
from relay_cli.proof.model import Report, digest
from relay_cli.text import Progress

ENGINE = 7  # raise it when the same change could get another report, so that stored ones are made again


@dataclass(frozen=True)
class Request:
    checkout: Checkout  # where it was made. Nothing runs there, and the experiments get no more access than it has
    change: Change
    checks: Sequence[Planned]
    config: RepoConfig
    trunk: str
    report: Progress
    passed: Mapping[str, float] = field(default_factory=dict)  # the checks that have in `checkout`, with their times
    confirm: Confirm = consent.nobody_to_ask
    earlier: Report | None = None  # on the same edits, perhaps from before a rebase
    retries: bool = True  # go on with what an earlier run left untried

    def key(self, files: Iterable[str], has_network: bool, sandbox: str) -> str:
        """Return a hash of all that decides the results. `files` describe the changed files that matter."""
        base, access = tree_of(self.checkout.repo, self.change.base), f"{has_network} {sandbox}"
        return digest(__version__, str(ENGINE), base, *files, conditions(self.checks, self.config), access)[:12]


def conditions(checks: Sequence[Planned], config: RepoConfig) -> str:
    """Hash the checks and settings that decide what experiments show. The budget decides only how many are run."""
    return digest(
        *(entry.check.model_dump_json(exclude={"paths"}) for entry in checks if entry.applies),
        config.proof.model_dump_json(include={"tests", "side_effects", "writable"}),
        config.worktree.model_dump_json(include={"copy_", "setup"}, exclude_unset=True),
    )[:16]
