"""Read an issue and its comments."""

from itertools import count

from relay_cli.errors import RelayError
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github.client import Client
from relay_cli.forges.model import Issue, Repository
from relay_cli.forges.snapshots import Comment


def get(repository: Repository, number: int) -> Issue:
    name = f"{repository.full_name}#{number}"
    try:
        data = Client(repository.host).rest("GET", f"/repos/{repository.full_name}/issues/{number}")
    except ForgeError as error:
        if error.status != 404:
            raise
        raise ForgeError(f"issue {name} is not on {repository.host}, or the token has no access", status=404) from None
    if "pull_request" in data:  # the two share their numbers and this route
        raise RelayError(f"{name} is a pull request, not an issue")
    body = (data.get("body") or "").replace("\r\n", "\n")
    return Issue(data["number"], data["title"], body, data["html_url"], data["state"])


def comments(repository: Repository, number: int) -> list[Comment]:
    client, path = Client(repository.host), f"/repos/{repository.full_name}/issues/{number}/comments"
    found: list[Comment] = []
    for page in count(1):
        listed = client.rest("GET", path, params={"per_page": 100, "page": page})
        for data in listed:
            author, body = (data["user"] or {}).get("login"), (data.get("body") or "").replace("\r\n", "\n")
            found.append(Comment(data["id"], author, body, data["html_url"], data["created_at"]))
        if len(listed) < 100:
            break
    return found
