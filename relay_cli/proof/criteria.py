"""Tie each numbered criterion in the requirements to what shows that it is met. No I/O."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from relay_cli.comparisons.model import Comparison
from relay_cli.config.models import Record, Strict, Text, Texts
from relay_cli.errors import RelayError
from relay_cli.store import records
from relay_cli.text import listed

Status = Literal["proved", "passed", "unconfirmed", "explained", "unchecked", "failed"]


class Claim(Strict):
    """One entry of `criteria.json`."""

    tests: Texts = Field(default_factory=list)
    command: Text | None = None
    page: Text | None = None  # of the application
    reason: Text | None = None  # why none of those can show it

    @model_validator(mode="after")
    def _says_something(self) -> "Claim":
        if not (self.tests or self.command or self.page or self.reason):
            raise ValueError("give tests, a command, a page or a reason")
        if self.page and (self.command or not self.page.startswith("/")):
            raise ValueError("page: give either a command, or a path that starts with /")
        return self


class Criterion(Record):
    """A criterion, and what Relay saw of its claim."""

    number: str
    text: str
    status: Status
    detail: str = ""
    compared: Comparison | None = None  # what its command or page showed
    claim: str | None = None  # a hash of its text and its entry, if that names evidence
    is_confirmed: bool = False  # a reviewer agrees that this evidence shows it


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


def judge_comparison(claim: Claim, seen: Comparison) -> tuple[Status, str]:
    """Return a criterion's status and detail, from what its command or page did on each side."""
    what = f"`{claim.command or claim.page}`"
    if not seen.after.passed:
        return "failed", f"{what} {'passed before, and now ' * seen.is_regression}fails with {seen.after.gist}"
    if not seen.is_steady:
        return "unconfirmed", f"{what} passes on some runs and fails on others"
    if not seen.before.started:
        return "passed", f"{what} passes, and could not start before"
    if not seen.before.passed:
        return "proved", f"{what} passes, and failed before"
    changed = " Its output differs" if seen.result == "differs" else ""
    return "passed", f"{what} passed before too, which shows only that nothing broke.{changed}".removesuffix(".")


def shared_tests(claims: Mapping[str, Claim], names: Mapping[str, str]) -> dict[str, str]:
    """Return a warning for each criterion with a test that carries others too, however they spell its name."""
    tests = {
        number: {name for wanted in claim.tests for name in matching(wanted, names) or [wanted]}
        for number, claim in claims.items()
    }
    others = {number: [n for n in tests if n != number and tests[n] & own] for number, own in tests.items()}
    return {number: f"the same test also carries {listed(found)}" for number, found in others.items() if found}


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
