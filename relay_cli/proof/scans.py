"""Read a change's commits for what should not be in them. This runs no test."""

from collections.abc import Collection
from pathlib import Path

from relay_cli.git.changes import Change
from relay_cli.proof import leftovers, secrets
from relay_cli.proof.model import Doubt


def doubts(repo: Path, change: Change, not_secrets: Collection[str]) -> list[Doubt]:
    found = (doubt for doubt in secrets.scan(repo, change) if doubt.id not in not_secrets)
    return [*found, *leftovers.scan(repo, change)]
