"""Send requests to GitLab through python-gitlab, and read its paged lists."""

import threading
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin

from relay_cli import __version__
from relay_cli.forges.model import PullId, Repository
from relay_cli.forges.rest import TIMEOUT, Api, Body, Json, Picture

if TYPE_CHECKING:
    from gitlab import Gitlab
    from requests import Response


def project_path(repository: Repository) -> str:
    return f"/projects/{quote(repository.full_name, safe='')}"


def pull_path(pull: PullId) -> str:
    return f"{project_path(pull.repository)}/merge_requests/{pull.number}"


class _Refused(Exception):
    """Carries an answer past python-gitlab, whose own errors drop the headers that say how long to wait."""

    def __init__(self, answer: "Response") -> None:
        self.answer = answer


class GitLabApi(Api):
    def exchange(self, method: str, path: str, params: Json, body: Body) -> "Response":
        connection = _connection(self.site.url, self.site.token, threading.get_ident())
        try:
            if isinstance(body, Picture):
                return connection.http_request(method, path, files={"file": body})
            return connection.http_request(method, path, query_data=params, post_data=body)
        except _Refused as refused:
            return refused.answer

    def pages(self, path: str, **params: Any) -> list[Json]:
        found: list[Json] = []
        for page in count(1):
            listed, headers = self.read(path, {**params, "per_page": 100, "page": page})
            found += listed
            if not (listed and headers.get("x-next-page")):
                break
        return found


@lru_cache(maxsize=16)
def _connection(url: str, token: str, thread: int) -> "Gitlab":
    """Return a thread's open connection to a site."""
    from gitlab import Gitlab

    def check(answer: "Response", **_: object) -> None:
        stays = urljoin(url, answer.headers.get("location", "")).startswith(f"{url}/api/v4/")
        if answer.status_code >= 300 and not (answer.is_redirect and stays and answer.request.method == "GET"):
            raise _Refused(answer)

    # As a bearer token, GitLab takes a personal one as well as one from a sign-in in the browser.
    connection = Gitlab(url, oauth_token=token, timeout=TIMEOUT, user_agent=f"relay/{__version__}")
    connection.session.hooks["response"].append(check)
    return connection
