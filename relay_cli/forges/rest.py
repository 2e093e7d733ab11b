"""Requests to Gitea's or GitLab's REST API, and what their failures mean."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from relay_cli.forges import retries
from relay_cli.forges.errors import ForgeError
from relay_cli.forges.sites import Site
from relay_cli.text import one_line

if TYPE_CHECKING:
    from requests import Response

TIMEOUT = 30

Json = dict[str, Any]


class Api(ABC):
    """One site's API. A read is tried again after a passing fault; a write is sent once."""

    def __init__(self, site: Site, sign_in: str) -> None:
        self.site, self.sign_in = site, sign_in

    @abstractmethod
    def exchange(self, method: str, path: str, params: Json, body: Json | None) -> "Response":
        """Send one request with the token, and return the answer whatever its status."""

    @abstractmethod
    def pages(self, path: str, **params: Any) -> list[Json]:
        """Return every page of a list."""

    def get(self, path: str, **params: Any) -> Any:
        return self.read(path, params)[0]

    def get_if_allowed(self, path: str) -> Any:
        """Return what is at a path, or None if it is missing or the token may not read it."""
        try:
            return self.get(path)
        except ForgeError as error:
            if error.transient or error.status not in (403, 404):
                raise
            return None

    def read(self, path: str, params: Json) -> tuple[Any, Mapping[str, str]]:
        def send() -> tuple[Any, Mapping[str, str]]:
            answer = self.request("GET", path, params)
            return self._decode(answer), answer.headers

        return retries.read(send)

    def write(self, method: str, path: str, body: Json | None = None) -> Any:
        return self._decode(self.request(method, path, {}, body))

    def request(self, method: str, path: str, params: Json, body: Json | None = None) -> "Response":
        try:
            answer = self.exchange(method, path, params, body)
        except OSError as error:  # the base of every error of `requests`
            raise ForgeError(f"no answer from {self.site.url} ({type(error).__name__})", transient=True) from error
        if answer.status_code >= 300:
            raise self._failure(answer)
        return answer

    def _decode(self, answer: "Response") -> Any:
        try:
            return json.loads(answer.content)
        except ValueError:
            message = f"the answer from {self.site.url} is not JSON"
            raise ForgeError(message, status=answer.status_code, transient=True) from None

    def _failure(self, answer: "Response") -> ForgeError:
        host, status, wait = self.site.host, answer.status_code, answer.headers.get("retry-after", "")
        if status == 429:
            retry_at = time.time() + (int(wait) if wait.isdigit() else 60)
            message = (
                f"the rate limit of {host} is reached; it resets at {time.strftime('%X', time.localtime(retry_at))}"
            )
            return ForgeError(message, status=status, transient=True, retry_at=retry_at)
        if status == 401:
            return ForgeError(f"{host} refused the token, which is wrong or has expired", self.sign_in, status=status)
        if status < 400:
            message = f"{self.site.url} redirects elsewhere: correct the remote, or `forges` in config.json"
            return ForgeError(message, status=status)
        return ForgeError(f"{host} answered {status}: {_reason(answer)}", status=status, transient=status >= 500)


def _reason(answer: "Response") -> str:
    try:
        payload = json.loads(answer.content)
        reason = payload.get("message") or payload.get("error_description") or payload["error"]
    except (ValueError, AttributeError, KeyError):
        return "no reason given"
    return one_line("; ".join(map(str, reason)) if isinstance(reason, list) else str(reason))


def text(body: str | None) -> str:
    """Return a description or a comment with `\\n` line ends. An edit in the browser saves CRLF."""
    return (body or "").replace("\r\n", "\n")
