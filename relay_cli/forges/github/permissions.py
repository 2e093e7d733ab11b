"""Who may write to a repository. `authorAssociation` does not say: a member or collaborator may only read."""

import time
from urllib.parse import quote

from relay_cli.forges.github.client import GitHubApi, api_url
from relay_cli.forges.model import Repository

CACHE_SECONDS = 300

_known: dict[tuple[str, str], tuple[float, bool]] = {}


def can_write(client: GitHubApi, repository: Repository, login: str) -> bool:
    path = f"/repos/{repository.full_name}/collaborators/{quote(login, safe='')}/permission"
    key, now = (api_url(repository.host), path), time.time()  # the monotonic clock stops while a laptop sleeps
    if key not in _known or not 0 <= now - _known[key][0] < CACHE_SECONDS:
        _known[key] = now, _ask(client, path)
    return _known[key][1]


def _ask(client: GitHubApi, path: str) -> bool:
    found = client.get_if_allowed(path)  # GitHub tells only those who may push themselves
    return found is not None and found["permission"] in ("admin", "write")  # `maintain` comes as `write`
