"""Tie each numbered criterion in the requirements to what shows that it is met. No I/O."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from relay_cli.config.models import Record, Strict
from relay_cli.config.repo import Text, Texts
from relay_cli.errors import RelayError
from relay_cli.store import records
from relay_cli.text import listed

Status = Literal["proved", "passed", "unconfirmed", "explained", "unchecked", "failed"]


class Claim(Strict):
    """One entry of `criteria.json`."""

    tests: Texts = Field(default_factory=list)
    command: Text | None = None
    reason: Text | None = None  # why neither can show it

    @model_validator(mode="after")
    def _says_something(self) -> "Claim":
        if not (self.tests or self.command or self.reason):
            raise ValueError("give tests, a command or a reason")
        return self


class Criterion(Record):
    """A criterion, and what Relay saw of its claim."""

    number: str
    text: str
    status: Status
    detail: str = ""


def claims(data: Mapping[str, Any], source: object, numbers: Collection[str]) -> dict[str, Claim]:
    """Return each claim by the number of its criterion, which must be one of `numbers`."""
    found = {}
    for key, value in data.items():
        if not (written := re.fullmatch(r"[A-Za-z#]{0,2}[\s-]*(\d{1,9})\.?", key.strip())):
            example = '{"1": {"tests": ["test_name"]}}'
            raise RelayError(f"{source}: {key!r} is not a criterion's number. Write {example}")
        number = f"{'T' if key.strip().lower().startswith('t') else ''}{int(written[1])}"
        if number in found:
            raise RelayError(f"{source}: criterion {number} has two entries: make them one")
        if number not in numbers:
            there = f"the criteria are {listed(list(numbers), 30)}" if numbers else "there is no list of criteria"
            raise RelayError(
                f"{source}: {key!r} matches no criterion: {there}. Mend the entry, or the numbered list under "
                '"Acceptance criteria" in requirements.md'
            )
        found[number] = records.validate(Claim, value, f"{source}: {key}")
    return found


def matching(wanted: str, names: Mapping[str, str]) -> list[str]:
    """The tests that a name stands for, however its file and class are spelt."""
    words = _words(wanted)
    return [name for name in names if words and (words in _words(name) or _in_order(words, name))]


def judge_tests(claim: Claim, now: Mapping[str, str] | None, before: Mapping[str, str] | None) -> tuple[Status, str]:
    """Return a criterion's status and detail, from each test's result now and on the old code.

    `now` is None if the runner names no tests, and `before` if the run on the old code gave no result.
    """
    if now is None:
        return "unconfirmed", f"{', '.join(claim.tests)}: the test runner names no tests, so Relay cannot confirm these"
    details, statuses = [], []
    for wanted in claim.tests:
        names = matching(wanted, now)
        if not any(now[name] == "passed" for name in names) or any(now[name] == "failed" for name in names):
            return "failed", f"{wanted} {'did not pass' if names else 'is not a test that the checks run'}"
        if before is None:
            continue
        earlier = {before.get(name) for name in names}
        statuses.append("failed" in earlier)
        details.append(f"{wanted} passes, and {_on_old_code(earlier)}")
    if before is None:
        return "unconfirmed", f"{', '.join(claim.tests)}: passing now, but the run on the old code gave no result"
    return "proved" if any(statuses) else "passed", "; ".join(details)


def _on_old_code(results: set[str | None]) -> str:
    if "failed" in results:
        return "failed before"
    if "passed" in results:
        return "passed before too"
    return "could not run before" if "could not run" in results else "was not run on the old code"


def _words(name: str) -> str:
    bare = re.sub(r"\.(py|[cm]?[jt]sx?|go|rs)\b", " ", name)
    return "".join(f" {word} " for word in re.findall(r"\w+", bare))


def _in_order(words: str, name: str) -> bool:
    """Whether the name has the wanted words in order, and ends with the last. A class or suite may be left out."""
    have = iter(_words(name).split())
    return all(word in have for word in words.split()) and _words(re.sub(r"\[.*", "", name)).endswith(
        f" {words.split()[-1]} "
    )
