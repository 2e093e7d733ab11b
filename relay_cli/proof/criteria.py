"""Tie each numbered criterion in the requirements to what shows that it is met. No I/O."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from relay_cli.config.models import Record, Strict
from relay_cli.config.repo import Text, Texts
from relay_cli.errors import RelayError
from relay_cli.store import records
from relay_cli.text import plain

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


def numbered(requirements: str) -> dict[str, str]:
    """The items of the numbered list under a heading or label about criteria, or else of the first numbered list."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    lists: list[tuple[str, dict[str, str]]] = []
    label = ""
    text = plain(requirements).replace("\N{NO-BREAK SPACE}", " ")  # pasted text has these, and Markdown sees no list
    for block in SyntaxTreeNode(MarkdownIt().parse(text)).walk():
        if any(above.type == "ordered_list" for above in _ancestors(block)):
            continue
        if block.type == "heading" or (block.type == "paragraph" and len(_first_text(block)) < 40):
            label = _first_text(block)
        elif block.type == "ordered_list":
            first = int(block.attrs.get("start", 1))
            if first == 1 or not lists:
                lists.append((label, {}))
            lists[-1][1].update({str(number): _first_text(item) for number, item in enumerate(block.children, first)})
    named = [items for label, items in lists if re.search(r"criteri|acceptance", label, re.I)]
    return (named or [items for _, items in lists] or [{}])[0]


def _ancestors(node: Any) -> Iterator[Any]:
    while node := node.parent:
        yield node


def _first_text(node: Any) -> str:
    return next((" ".join(each.content.split()) for each in node.walk() if each.type == "inline"), "")


def claims(data: Mapping[str, Any], source: object) -> dict[str, Claim]:
    found = {}
    for key, value in data.items():
        if not (number := re.fullmatch(r"[A-Za-z#]{0,2}\s*(\d+)\.?", key.strip())):
            raise RelayError(
                f'{source}: {key!r} is not a criterion\'s number. Write {{"1": {{"tests": ["test_name"]}}}}'
            )
        found["T" * key.strip().lower().startswith("t") + number[1]] = records.validate(
            Claim, value, f"{source}: {key}"
        )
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
