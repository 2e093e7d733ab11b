"""Requests to GitHub's REST and GraphQL APIs, and what their failures mean."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from relay_cli import __version__
from relay_cli.errors import RelayError
from relay_cli.forges import retries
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
    if url := auth.configured_url(host):
        if not url.startswith(("https://", "http://")):
            raise RelayError(f"github_api_urls in config.json: the address for {host} must start with https://")
        return url.rstrip("/")
    return f"https://api.{host}" if auth.is_cloud(host) else f"https://{host}/api/v3"


class Client:
    """One host's API. A read is tried again after a passing fault; a write is sent once."""

    def __init__(self, host: str) -> None:
        token = auth.token(host)
        if token is None:
            raise auth.missing_token(host)
        if not (token.isascii() and token.isprintable()):  # `requests` would quote it in its complaint
            raise RelayError(f"the GitHub token for {host} holds a character that no token has", auth.sign_in(host))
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

    def location(self, path: str) -> str:
        """Return the address that a download redirects to, without following it."""
        return str(retries.read(lambda: self._request("GET", path, None, redirects=True))[1].get("location", ""))

    def graphql(self, query: str, variables: Mapping[str, Any] | None = None) -> Answer:
        """Run a query or a mutation. An answer with no data at all is an error."""
        url = self._url.removesuffix("/v3") + "/graphql"

        def send() -> Answer:
            payload, headers = self._request("POST", url, {"query": query, "variables": dict(variables or {})})
            data, errors = (payload or {}).get("data"), (payload or {}).get("errors") or []
            if any(str(error.get("type")).startswith("RATE_LIMIT") for error in errors):  # comes with status 200
                raise self._rate_limited(200, headers)
            if data is None:
                reason = "; ".join(error["message"] for error in errors[:3]) or "an empty answer"
                gave_up = not errors or "something went wrong" in reason.lower()  # its words for a timeout
                raise ForgeError(f"{self.host} did not run the query: {reason}", status=200, transient=gave_up)
            return Answer(data, errors)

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
            raise ForgeError(f"no answer from {self._url} ({type(error).__name__})", transient=True) from error
        except RuntimeError as error:  # a redirect to another host, which must not get the token
            raise ForgeError(f"{self._url} redirects elsewhere: correct github_api_urls", status=301) from error
        try:
            payload = json.loads(text or "null")
        except ValueError:
            if status < 300:
                raise ForgeError(f"the answer from {self._url} is not JSON", status=status, transient=True) from None
            payload = None
        if status >= 300 and not (redirects and status == 302):
            raise self._failure(status, headers, payload)
        return payload, headers

    def _failure(self, status: int, headers: Mapping[str, str], payload: Any) -> ForgeError:
        reason = _reason(payload)
        limited = "retry-after" in headers or "rate limit" in reason.lower()
        if status == 429 or (status == 403 and limited):
            return self._rate_limited(status, headers)
        if status == 401:
            message = f"{self.host} refused the token, which is wrong or has expired"
            return ForgeError(message, auth.sign_in(self.host), status=status)
        return ForgeError(f"{self.host} answered {status}: {reason}", status=status, transient=status >= 500)

    def _rate_limited(self, status: int, headers: Mapping[str, str]) -> ForgeError:
        if headers.get("retry-after", "").isdigit():
            retry_at = time.time() + int(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            retry_at = float(headers["x-ratelimit-reset"])
        else:
            retry_at = time.time() + 60  # what GitHub asks for when it names no time
        message = (
            f"the rate limit of {self.host} is reached; it resets at {time.strftime('%X', time.localtime(retry_at))}"
        )
        return ForgeError(message, status=status, transient=True, retry_at=retry_at)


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


def _reason(payload: Any) -> str:
    """Return why a request failed. For a 422 the cause is in `errors`, as text, a message, or a field and a code."""
    if not isinstance(payload, dict):
        return "no reason given"
    causes = [
        (error.get("message") or f"{error.get('field')} is {error.get('code')}") if isinstance(error, dict) else error
        for error in payload.get("errors") or []
    ]
    return " ".join(("; ".join(map(str, causes)) or str(payload.get("message", "no reason given"))).split())
