"""The servers that host repositories and pull requests, one adapter each behind `protocol.Forge`."""

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relay_cli.forges.model import Repository
    from relay_cli.forges.protocol import Forge

USUAL_HOST = "github.com"
_ADAPTERS = ("github.forge:FORGE", "gitea.forge:FORGE", "gitlab.forge:FORGE")  # asked about a host in this order


def known() -> "Iterator[Forge]":
    """Yield every forge but plain git. An adapter is imported only when its turn comes."""
    return map(_load, _ADAPTERS)


@cache
def _load(adapter: str) -> "Forge":
    forge: Forge = resolve_name(f"{__name__}.{adapter}")
    return forge


def parse_repository(host: str, path: str) -> "Repository | None":
    """Return the repository at a remote's host and path, or None if no known forge has it."""
    if host == USUAL_HOST:  # `relay new` asks, and needs nothing else of the adapter
        found: Repository | None = resolve_name(f"{__name__}.github.addresses:parse_repository")(host, path)
        return found
    return next(filter(None, (forge.parse_repository(host, path) for forge in known())), None)


def at(host: str | None) -> "Forge":
    """Return the forge that a host runs, or else plain git."""
    from relay_cli.forges.plain import PlainGit

    return next((forge for forge in known() if host and forge.serves(host)), PlainGit())


def of(repository: "Repository") -> "Forge":
    """Return the forge that hosts a repository."""
    return at(repository.host)
