"""Run an agent again when its work is refused, and tell it why."""

from collections.abc import Callable
from typing import TypeVar

from relay_cli.errors import RelayError

ATTEMPTS = 3
Work = TypeVar("Work")
Accepted = TypeVar("Accepted")


def until_accepted(
    run: Callable[[RelayError | None], Work],
    check: Callable[[Work], Accepted],
    give_up: Callable[[RelayError], RelayError] = lambda refusal: refusal,
    final: tuple[type[RelayError], ...] = (),
) -> Accepted:
    """Call `run`, then `check` on its result, and return what `check` returns.

    `check` refuses by raising a `RelayError`, which the next `run` is given. After the last attempt, the error that
    `give_up` makes of it is raised. An error from `run`, or one of the `final` types, ends the attempts at once.
    """
    refusal = None
    for _ in range(ATTEMPTS):
        work = run(refusal)
        try:
            return check(work)
        except final:
            raise
        except RelayError as error:
            refusal = error
    assert refusal
    raise give_up(refusal)
