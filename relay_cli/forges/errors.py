"""The ways in which a request to a forge fails, and which of them an answer stands for."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.forges.model import Repository
from relay_cli.text import one_line


class ForgeError(RelayError):
    """A request failed.

    `status` is None when no answer came. `transient` says that the same request may work later, and
    `retry_at`, set only by a rate limit, says when, in seconds since the epoch.
    """

    def __init__(
        self,
        message: str,
        fix: str | None = None,
        *,
        status: int | None = None,
        transient: bool = False,
        retry_at: float | None = None,
    ) -> None:
        super().__init__(message, fix)
        self.status = status
        self.transient = transient
        self.retry_at = retry_at

    @property
    def outcome_unknown(self) -> bool:
        """Whether the forge neither confirmed nor refused the request, so that a write may have been applied."""
        return self.transient and self.retry_at is None


class BaseLocked(ForgeError):
    """The forge manages this pull request's base branch itself, and refuses to change it."""


def of_answer(host: str, status: int, headers: Mapping[str, str], body: str | bytes, sign_in: str) -> ForgeError:
    """Return the error that an answer with a status of 300 or more stands for."""
    reason = _reason(status, body)
    names_limit = "retry-after" in headers or "rate limit" in reason.lower()
    if status == 429 or (status == 403 and names_limit):
        return rate_limited(host, status, headers)
    if status == 401:
        return ForgeError(f"{host} refused the token, which is wrong or has expired", sign_in, status=status)
    if status < 400:
        return redirected(host, status)
    return ForgeError(f"{host} answered {status}: {reason}", status=status, transient=status >= 500)


def rate_limited(host: str, status: int, headers: Mapping[str, str]) -> ForgeError:
    if headers.get("retry-after", "").isdigit():
        retry_at = time.time() + int(headers["retry-after"])
    elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        retry_at = float(headers["x-ratelimit-reset"])
    else:
        retry_at = time.time() + 60  # what GitHub asks for when it names no time
    message = f"the rate limit of {host} is reached; it resets at {time.strftime('%X', time.localtime(retry_at))}"
    return ForgeError(message, status=status, transient=True, retry_at=retry_at)


def redirected(host: str, status: int) -> ForgeError:
    return ForgeError(f"{host} redirects elsewhere: correct the remote, or `forges` in config.json", status=status)


def no_answer(url: str, cause: OSError) -> ForgeError:
    return ForgeError(f"no answer from {url} ({type(cause).__name__})", transient=True)


def decode(url: str, status: int, body: str | bytes) -> Any:
    """Return the JSON of a successful answer. A proxy's page in its place is a passing fault."""
    try:
        return json.loads(body)
    except ValueError:
        raise ForgeError(f"the answer from {url} is not JSON", status=status, transient=True) from None


@contextmanager
def naming(what: str, repository: Repository) -> Iterator[None]:
    """Turn a 404 into an error that says what is missing."""
    try:
        yield
    except ForgeError as error:
        if error.status != 404:
            raise
        raise ForgeError(f"{what} is not on {repository.host}, or the token has no access", status=404) from None


@contextmanager
def unless_hidden() -> Iterator[None]:
    """Leave the block quietly if what it asks for is missing, or the token may not read it."""
    try:
        yield
    except ForgeError as error:
        if error.transient or error.status not in (403, 404):
            raise


def _reason(status: int, body: str | bytes) -> str:
    """Return why a request failed. GitHub lists the causes in `errors`; Gitea's 404 has only internals there."""
    try:
        payload = json.loads(body)
        listed = payload.get("errors") if status != 404 else None
        reason = listed or payload.get("message") or payload.get("error_description") or payload["error"]
    except (ValueError, AttributeError, KeyError):
        return "no reason given"
    return one_line("; ".join(map(_cause, reason)) if isinstance(reason, list) else str(reason))


def _cause(cause: Any) -> str:
    if isinstance(cause, dict):
        return str(cause.get("message") or f"{cause.get('field')} is {cause.get('code')}")
    return str(cause)
