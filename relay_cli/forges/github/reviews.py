"""Write and discard the user's pending review. Nothing here can submit one: no request carries an `event`."""

from collections.abc import Iterator, Sequence
from typing import Any

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import PullId, Repository

_PAGES_SEARCHED = 10
_REPLY = """mutation Reply($review: ID!, $thread: ID!, $body: String!) {
  addPullRequestReviewThreadReply(
    input: {pullRequestReviewId: $review, pullRequestReviewThreadId: $thread, body: $body}
  ) {
    comment { id }
  }
}"""


def create_pending(pull: PullId, commit: str, body: str, comments: Sequence[dict[str, Any]]) -> int:
    fields = {"commit_id": commit, "body": body, "comments": list(comments)}
    return int(GitHubApi(pull.repository.host).rest("POST", _path(pull), fields)["id"])


def add_pending_reply(pull: PullId, review_id: int, thread_id: str, body: str) -> None:
    """Add a reply to a pending review. REST can only post one at once, for everyone to see."""
    client = GitHubApi(pull.repository.host)
    review = client.rest("GET", f"{_path(pull)}/{review_id}")
    if review["state"] != "PENDING":
        raise ForgeError("the review was submitted meanwhile, so no reply was added", status=422)
    client.mutate(_REPLY, review=review["node_id"], thread=thread_id, body=body)


def state_of(pull: PullId, review_id: int) -> str | None:
    """Return PENDING or a submitted review's verdict, or None for one that was discarded."""
    try:
        return str(GitHubApi(pull.repository.host).rest("GET", f"{_path(pull)}/{review_id}")["state"])
    except ForgeError as error:
        if error.status != 404:
            raise
        return None


def delete_pending(pull: PullId, review_id: int) -> None:
    """Delete a pending review, if it still exists. GitHub refuses this for one that has been submitted."""
    try:
        GitHubApi(pull.repository.host).rest("DELETE", f"{_path(pull)}/{review_id}")
    except ForgeError as error:
        if error.status != 404:
            raise


def own_comments(repository: Repository) -> Iterator[str]:
    """Yield the user's inline comments among a repository's newest thousand."""
    client = GitHubApi(repository.host)
    login = client.rest("GET", "/user")["login"]
    for page in range(1, _PAGES_SEARCHED + 1):
        wanted = {"sort": "created", "direction": "desc", "per_page": 100, "page": page}
        comments = client.rest("GET", f"/repos/{repository.full_name}/pulls/comments", params=wanted)
        yield from (comment["body"] for comment in comments if (comment["user"] or {}).get("login") == login)
        if len(comments) < 100:
            return


def _path(pull: PullId) -> str:
    return f"/repos/{pull.repository.full_name}/pulls/{pull.number}/reviews"
