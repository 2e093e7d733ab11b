"""The servers that host repositories and pull requests, one adapter each behind `protocol.Forge`."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from relay_cli.forges.model import PullId, PullRequest, Repository
from relay_cli.forges.plain import PlainGit

if TYPE_CHECKING:
    from relay_cli.forges.protocol import Forge

USUAL_HOST = "github.com"


@cache
def every() -> tuple[Forge, ...]:
    """In the order in which they are asked about a host. Imported late, as most commands need none."""
    from relay_cli.forges.gitea.forge import Gitea
    from relay_cli.forges.github.forge import GitHub
    from relay_cli.forges.gitlab.forge import GitLab

    return GitHub(), Gitea(), GitLab()


def parse_repository(host: str, path: str) -> Repository | None:
    """Return the repository at a remote's host and path, or None if no known forge has it."""
    return next(filter(None, (forge.parse_repository(host, path) for forge in every())), None)


def at(host: str | None) -> Forge:
    """Return the forge that a host runs, or else plain git."""
    return next((forge for forge in every() if host and forge.serves(host)), PlainGit())


def of(repository: Repository) -> Forge:
    """Return the forge that hosts a repository."""
    return at(repository.host)


def get_pull(pull: PullId) -> PullRequest:
    return of(pull.repository).get_pull(pull.repository, pull.number)


def update_pull(pull: PullId, **changes: Any) -> PullRequest:
    """Change a pull request, as `Forge.update_pull` does."""
    return of(pull.repository).update_pull(pull.repository, pull.number, **changes)
