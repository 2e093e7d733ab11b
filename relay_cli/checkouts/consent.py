"""What the user has allowed Relay to run in a repository's checkouts."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field

from relay_cli.config.models import Record
from relay_cli.config.repo import WorktreeConfig
from relay_cli.store import paths, records

Confirm = Callable[[Sequence[str]], bool]  # may these commands run?


class KeptChecks(Record):
    """Checks that an agent named, and that a person has kept for the repository's later projects."""

    commands: list[str] = Field(default_factory=list)
    replaced: list[str] = Field(default_factory=list)  # the detected checks that could not run


class Approvals(Record):
    setup: dict[str, list[str]] = Field(default_factory=dict)  # by repository, the commands of its `setup` key
    prepare: list[str] = Field(default_factory=list)  # the repositories whose package managers Relay may run
    checks: dict[str, KeptChecks] = Field(default_factory=dict)  # by repository


def nobody_to_ask(commands: Sequence[str]) -> bool:
    """The `Confirm` for unattended work: only what the user has allowed before may run."""
    return False


def obtain(repo: Path, config: WorktreeConfig, commands: Sequence[str], confirm: Confirm) -> bool:
    """Whether the commands may run. The user is asked once a repository, and again when its `setup` key changes."""
    if not commands:
        return True
    given = records.read(paths.consents(), Approvals) or Approvals()
    if str(repo) in given.prepare if config.is_automatic else given.setup.get(str(repo)) == config.setup:
        return True
    if not confirm(commands):
        return False
    with records.update(paths.consents(), Approvals, Approvals()) as approvals:
        if config.is_automatic:
            approvals.prepare.append(str(repo))
        else:
            approvals.setup[str(repo)] = config.setup
    return True


def kept_checks(repo: Path) -> KeptChecks:
    return (records.read(paths.consents(), Approvals) or Approvals()).checks.get(str(repo)) or KeptChecks()


def keep_checks(repo: Path, checks: KeptChecks) -> None:
    with records.update(paths.consents(), Approvals, Approvals()) as approvals:
        approvals.checks[str(repo)] = checks
