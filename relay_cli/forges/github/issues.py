"""Read an issue."""

from dataclasses import dataclass
from typing import Literal

from relay_cli.errors import RelayError
from relay_cli.forges.github.client import Client, GitHubError
from relay_cli.forges.github.remotes import Repository


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    url: str
    state: Literal["open", "closed"]


def get(repository: Repository, number: int) -> Issue:
    name = f"{repository.full_name}#{number}"
    try:
        data = Client(repository.host).rest("GET", f"/repos/{repository.full_name}/issues/{number}")
    except GitHubError as error:
        if error.status != 404:
            raise
        raise GitHubError(f"issue {name} is not on {repository.host}, or the token has no access", status=404) from None
    if "pull_request" in data:  # the two share their numbers and this route
        raise RelayError(f"{name} is a pull request, not an issue")
    body = (data.get("body") or "").replace("\r\n", "\n")
    return Issue(data["number"], data["title"], body, data["html_url"], data["state"])
