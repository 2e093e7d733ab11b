"""Read an issue, and read and write the comments on an issue or a pull request."""

from itertools import count

from relay_cli.errors import RelayError
from relay_cli.forges import rest
from relay_cli.forges.errors import naming
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import Issue, PullId, Repository
from relay_cli.forges.snapshots import Comment, Thread

_RESOLVE = "mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"


def get(repository: Repository, number: int) -> Issue:
    name = f"{repository.full_name}#{number}"
    with naming(f"issue {name}", repository):
        data = GitHubApi(repository.host).rest("GET", f"/repos/{repository.full_name}/issues/{number}")
    if "pull_request" in data:  # the two share their numbers and this route
        raise RelayError(f"{name} is a pull request, not an issue")
    body = rest.text(data.get("body"))
    return Issue(data["number"], data["title"], body, data["html_url"], data["state"])


def comments(repository: Repository, number: int) -> list[Comment]:
    client, path = GitHubApi(repository.host), f"/repos/{repository.full_name}/issues/{number}/comments"
    found: list[Comment] = []
    for page in count(1):
        listed = client.rest("GET", path, params={"per_page": 100, "page": page})
        for data in listed:
            author, body = (data["user"] or {}).get("login"), rest.text(data.get("body"))
            found.append(Comment(data["id"], author, body, data["html_url"], data["created_at"]))
        if len(listed) < 100:
            break
    return found


def post_comment(pull: PullId, body: str, thread: Thread | None = None) -> str:
    """Post a comment, or a reply to a thread's first comment, and return its URL. It is sent only once."""
    number = pull.number
    place = f"pulls/{number}/comments/{thread.comments[0].id}/replies" if thread else f"issues/{number}/comments"
    posted = GitHubApi(pull.repository.host).rest("POST", f"/repos/{pull.repository.full_name}/{place}", {"body": body})
    return str(posted["html_url"])


def resolve_thread(pull: PullId, thread: Thread) -> None:
    GitHubApi(pull.repository.host).mutate(_RESOLVE, id=thread.id)
