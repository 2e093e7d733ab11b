"""Send a request again when its outcome is unknown. A refusal or a rate limit is never retried."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from relay_cli.forges.errors import ForgeError

if TYPE_CHECKING:
    from tenacity import Retrying

RETRY_PAUSES = (0.5, 2.0)

T = TypeVar("T")


def read(send: Callable[[], T]) -> T:
    """Send a request that is safe to repeat, retrying it after a temporary fault."""
    return _retrying().copy(reraise=True)(send)


def write_once(send: Callable[[], T], find_result: Callable[[], T | None]) -> T:
    """Send a write, and retry it only if `find_result` finds nothing: a forge may apply it and still answer 5xx."""
    from tenacity import RetryError

    try:
        for attempt in _retrying():
            if attempt.retry_state.attempt_number > 1 and (found := find_result()) is not None:
                return found
            with attempt:
                sent = send()
    except RetryError as error:
        if (found := find_result()) is None:
            error.reraise()
        return found
    return sent


def _retrying() -> "Retrying":
    import tenacity  # only commands that make a request pay for the import

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, ForgeError) and error.outcome_unknown),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, RETRY_PAUSES)),
        stop=tenacity.stop_after_attempt(len(RETRY_PAUSES) + 1),
    )
