"""Read an issue and its comments."""

from itertools import count

from relay_cli.errors import RelayError
from relay_cli.forges import rest
from relay_cli.forges.errors import naming
from relay_cli.forges.github.client import Client
from relay_cli.forges.model import Issue, Repository
from relay_cli.forges.snapshots import Comment


def get(repository: Repository, number: int) -> Issue:
    name = f"{repository.full_name}#{number}"
    with naming(f"issue {name}", repository):
        data = Client(repository.host).rest("GET", f"/repos/{repository.full_name}/issues/{number}")
    if "pull_request" in data:  # the two share their numbers and this route
        raise RelayError(f"{name} is a pull request, not an issue")
    body = rest.text(data.get("body"))
    return Issue(data["number"], data["title"], body, data["html_url"], data["state"])


def comments(repository: Repository, number: int) -> list[Comment]:
    client, path = Client(repository.host), f"/repos/{repository.full_name}/issues/{number}/comments"
    found: list[Comment] = []
    for page in count(1):
        listed = client.rest("GET", path, params={"per_page": 100, "page": page})
        for data in listed:
            author, body = (data["user"] or {}).get("login"), rest.text(data.get("body"))
            found.append(Comment(data["id"], author, body, data["html_url"], data["created_at"]))
        if len(listed) < 100:
            break
    return found
