"""Requests to GitHub's REST and GraphQL APIs."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from relay_cli import __version__
from relay_cli.errors import RelayError
from relay_cli.forges import errors, retries, sites
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github import auth

if TYPE_CHECKING:
    from github.Requester import Requester

TIMEOUT = 20  # GitHub itself gives up on a request after ten seconds
API_VERSION = "2022-11-28"  # the next, 2026-03-10, drops `merge_commit_sha` from a pull request


@dataclass(frozen=True)
class Answer:
    """A GraphQL answer. Each error's `path` names a part of `data` that is null; the rest is good."""

    data: dict[str, Any]
    errors: list[dict[str, Any]]


def api_url(host: str) -> str:
    if (setting := sites.setting_of(host)) and setting.api_url:
        if not setting.api_url.startswith(("https://", "http://")):
            raise RelayError(f"forges in config.json: the api_url of {host} must start with https://")
        return setting.api_url.rstrip("/")
    return f"https://api.{host}" if auth.is_cloud(host) else f"https://{host}/api/v3"


class GitHubApi:
    """One host's API. A read is tried again after a passing fault; a write is sent once."""

    def __init__(self, host: str) -> None:
        token = auth.token(host)
        if token is None:
            raise auth.missing_token(host)
        sites.check_token(token, "GitHub", host, auth.sign_in(host))
        self.host = host
        self._token = token
        self._url = api_url(host)

    def rest(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, params: Mapping[str, Any] | None = None
    ) -> Any:
        """Send a REST request, and return the decoded answer, or None if it is empty."""

        def send() -> Any:
            return self._request(method, path, body, params)[0]

        return retries.read(send) if method == "GET" else send()

    def get_if_allowed(self, path: str, **params: Any) -> Any:
        """Return what is at a path, or None if it is missing or the token may not read it."""
        with errors.unless_hidden():
            return self.rest("GET", path, params=params)
        return None

    def mutate(self, mutation: str, **variables: str) -> None:
        if problems := self.graphql(mutation, variables).errors:
            raise ForgeError(f"{self.host} refused: {problems[0].get('message')}", status=200)

    def location(self, path: str) -> str:
        """Return the address that a download redirects to, without following it."""
        return str(retries.read(lambda: self._request("GET", path, None, redirects=True))[1].get("location", ""))

    def graphql(self, query: str, variables: Mapping[str, Any] | None = None) -> Answer:
        """Run a query or a mutation. An answer with no data at all is an error."""
        url = self._url.removesuffix("/v3") + "/graphql"

        def send() -> Answer:
            payload, headers = self._request("POST", url, {"query": query, "variables": dict(variables or {})})
            data, problems = (payload or {}).get("data"), (payload or {}).get("errors") or []
            if any(str(problem.get("type")).startswith("RATE_LIMIT") for problem in problems):  # comes with status 200
                raise errors.rate_limited(self.host, 200, headers)
            if data is None:
                reason = "; ".join(problem["message"] for problem in problems[:3]) or "an empty answer"
                gave_up = not problems or "something went wrong" in reason.lower()  # its words for a timeout
                raise ForgeError(f"{self.host} did not run the query: {reason}", status=200, transient=gave_up)
            return Answer(data, problems)

        return retries.read(send) if query.lstrip().startswith(("query", "{")) else send()

    def _request(
        self,
        method: str,
        url: str,
        body: Mapping[str, Any] | None,
        params: Mapping[str, Any] | None = None,
        redirects: bool = False,
    ) -> tuple[Any, dict[str, Any]]:
        send = _requester(self._url, self._token, TIMEOUT, threading.get_ident()).requestJson
        version = {"X-GitHub-Api-Version": API_VERSION}
        try:
            status, headers, text = send(method, url, dict(params or {}), dict(version), body)
            if status == 307:  # a write to a renamed repository; PyGithub follows only the 301 of a read
                status, headers, text = send(method, headers["location"], None, dict(version), body)
        except OSError as error:  # the base of every error of `requests`
            raise errors.no_answer(self._url, error) from error
        except RuntimeError as error:  # a redirect to another host, which must not get the token
            raise errors.redirected(self.host, 301) from error
        if redirects and status == 302:
            return None, headers
        if status >= 300:
            raise errors.of_answer(self.host, status, headers, text or "", auth.sign_in(self.host))
        return errors.decode(self._url, status, text or "null"), headers


@lru_cache(maxsize=16)
def _requester(url: str, token: str, timeout: int, thread: int) -> "Requester":
    """Return the open connection to an API. Each thread gets its own, since PyGithub's is not thread-safe."""
    from github import Auth, Github  # costs over 250 ms, which commands that make no request must not pay

    # By default PyGithub sleeps between requests, sends a failed write again, and waits out a rate limit.
    return Github(
        auth=Auth.Token(token),
        base_url=url,
        user_agent=f"relay/{__version__}",
        timeout=timeout,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester
