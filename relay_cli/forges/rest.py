"""Requests to Gitea's or GitLab's REST API."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from relay_cli.forges import errors, retries
from relay_cli.forges.sites import Site

if TYPE_CHECKING:
    from requests import Response

TIMEOUT = 30

Json = dict[str, Any]


class Picture(NamedTuple):
    """A request's body that is sent as a form with one file."""

    name: str
    content: bytes
    kind: str = "image/png"


Body = Json | Picture | None


class Api(ABC):
    """One site's API. A read is tried again after a passing fault; a write is sent once."""

    def __init__(self, site: Site, sign_in: str) -> None:
        self.site, self.sign_in = site, sign_in

    @abstractmethod
    def exchange(self, method: str, path: str, params: Json, body: Body) -> "Response":
        """Send one request with the token, and return the answer whatever its status."""

    @abstractmethod
    def pages(self, path: str, **params: Any) -> list[Json]:
        """Return every page of a list."""

    def get(self, path: str, **params: Any) -> Any:
        return self.read(path, params)[0]

    def get_if_allowed(self, path: str) -> Any:
        """Return what is at a path, or None if it is missing or the token may not read it."""
        with errors.unless_hidden():
            return self.get(path)
        return None

    def read(self, path: str, params: Json) -> tuple[Any, Mapping[str, str]]:
        def send() -> tuple[Any, Mapping[str, str]]:
            answer = self.request("GET", path, params)
            return self._decode(answer), answer.headers

        return retries.read(send)

    def write(self, method: str, path: str, body: Body = None) -> Any:
        return self._decode(self.request(method, path, {}, body))

    def request(self, method: str, path: str, params: Json, body: Body = None) -> "Response":
        try:
            answer = self.exchange(method, path, params, body)
        except OSError as error:  # the base of every error of `requests`
            raise errors.no_answer(self.site.url, error) from error
        if answer.status_code >= 300:
            raise errors.of_answer(self.site.host, answer.status_code, answer.headers, answer.content, self.sign_in)
        return answer

    def _decode(self, answer: "Response") -> Any:
        return errors.decode(self.site.url, answer.status_code, answer.content)


def text(body: str | None) -> str:
    """Return a description or a comment with `\\n` line ends. An edit in the browser saves CRLF."""
    return (body or "").replace("\r\n", "\n")
