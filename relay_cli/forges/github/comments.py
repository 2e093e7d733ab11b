"""Write on a pull request. Each call is sent once: the caller looks for its result before trying again."""

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github.client import Client
from relay_cli.forges.model import PullId
from relay_cli.forges.snapshots import Thread

_RESOLVE = "mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"


def post(pull: PullId, body: str, thread: Thread | None = None) -> str:
    """Post a comment, or a reply to a thread's first comment, and return its URL."""
    number = pull.number
    place = f"pulls/{number}/comments/{thread.comments[0].id}/replies" if thread else f"issues/{number}/comments"
    posted = Client(pull.repository.host).rest("POST", f"/repos/{pull.repository.full_name}/{place}", {"body": body})
    return str(posted["html_url"])


def resolve(pull: PullId, thread: Thread) -> None:
    answer = Client(pull.repository.host).graphql(_RESOLVE, {"id": thread.id})
    if answer.errors:
        raise ForgeError(f"{pull.repository.host} refused: {answer.errors[0].get('message')}", status=200)
