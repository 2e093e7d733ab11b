"""Find what a member asks of Relay in the text of a finished turn."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Send:
    to: str
    body: str


@dataclass(frozen=True)
class Spawn:
    name: str
    agent: str
    task: str


@dataclass(frozen=True)
class Release:
    name: str


@dataclass(frozen=True)
class Malformed:
    problem: str  # a sentence for the sender


Directive = Send | Spawn | Release | Malformed

_ARROW, _OPEN, _CLOSE = "->relay:", "[[RELAY]]", "[[/RELAY]]"
# In Markdown a fence may open a list item, and backticks with another later in the line are inline code.
_FENCE = re.compile(r"( {0,3}(?:(?:[-+*]|\d{1,9}[.)]) {1,4})?)(`{3,}+(?!.*`)|~{3,})")
_STRING_OR_CLOSE = re.compile(r'"(?:[^"\\]|\\.)*+"?|' + re.escape(_CLOSE))
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'""")
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(text: str) -> list[Directive]:
    """Return the directives, in order. Each starts in the first column, which no quoted or indented line does."""
    found: list[Directive] = []
    lines = iter(re.split(r"\r?\n", text))  # splitlines() would also break at a form feed or U+2028 in a body
    for line in lines:
        if line.startswith(_ARROW):
            found.append(_arrow(line.removeprefix(_ARROW), lines))
        elif line.startswith(_OPEN):
            found.append(_json(line.removeprefix(_OPEN), lines))
        elif fence := _FENCE.match(line):
            code, closed = _code(fence, lines)
            if not closed:
                found += [_swallowed(lost) for lost in code if lost.startswith((_ARROW, _OPEN))]
    return found


def _code(fence: re.Match[str], lines: Iterator[str]) -> tuple[list[str], bool]:
    """Return the lines up to and with the closing fence, and whether there was one."""
    margin, marks = fence.groups()
    deepest = 3 + (len(margin) if margin.strip() else 0)
    code = []
    for line in lines:
        code.append(line)
        bare = line.lstrip(" ")
        if len(line) - len(bare) <= deepest and bare.startswith(marks) and not bare.lstrip(marks[0]).strip():
            return code, True
    return code, False


def _swallowed(line: str) -> Malformed:
    return Malformed(f"{_excerpt(line)} is inside a code fence that is never closed, so it was not acted on.")


def _arrow(rest: str, lines: Iterator[str]) -> Directive:
    shown = _excerpt(_ARROW + rest)
    head, opener, first = rest.partition("<<<")
    is_spawn = head.lower().split()[:1] == ["spawn"]
    count = 3 if is_spawn else 1
    words = rest.split(maxsplit=count)
    text = words.pop().strip() if len(words) > count else ""
    if opener and len(head.split()) <= count:
        words, body = head.split(), _block(first, lines)
    elif text.endswith(" <<<"):
        body = _block(text.removesuffix("<<<"), lines)
    elif is_spawn and text.startswith('"') and text.count('"') == 1:
        return Malformed(f"{shown} never closes its quote: put a task of several lines between <<< and >>>.")
    else:
        body = _unquoted(text) if is_spawn else text

    if body is None:
        return Malformed(
            f"{shown} is never closed, so nothing from there on was acted on: "
            "close any code fence in it, and end it with >>> on a line of its own."
        )
    if not words or rest[0].isspace():
        return Malformed(f"{shown} needs a name right after the colon: write {_ARROW}NAME TEXT.")
    if is_spawn:
        if len(words) < count or not body.strip() or words[2].startswith(('"', "'")):
            return Malformed(f'{shown} needs a name, an agent and a task: write {_ARROW}spawn NAME AGENT "TASK".')
        return Spawn(words[1], words[2], body)
    if words[0].lower() == "release":
        if len(body.split()) != 1:
            return Malformed(f"{shown} needs one name and nothing else: write {_ARROW}release NAME.")
        return Release(body.strip())
    return _send(words[0], body)


def _block(first: str, lines: Iterator[str]) -> str | None:
    """Return the text up to `>>>`; None if that never comes."""
    first = first.strip()
    if first.endswith(">>>"):
        return first.removesuffix(">>>").rstrip()
    body = [first] if first else []
    for line in lines:
        if line.rstrip() == ">>>":
            return "\n".join(body)
        body.append(line)
        if fence := _FENCE.match(line):  # a pasted Python session has lines of just >>>
            body += _code(fence, lines)[0]
    return None


def _unquoted(task: str) -> str:
    if not (quoted := _QUOTED.fullmatch(task)):
        return task
    return quoted[2] if quoted[1] is None else re.sub(r'\\(["\\])', r"\1", quoted[1])


def _json(first: str, lines: Iterator[str]) -> Directive:
    source = _json_source(first, lines)
    if source is None:
        return Malformed(f"A {_OPEN} is never closed by {_CLOSE}, so nothing from there on was acted on.")
    try:
        fields = json.loads(source, strict=False)  # models put real line breaks in strings
    except (ValueError, RecursionError) as error:
        return Malformed(f"The JSON after {_OPEN} is broken, so nothing up to {_CLOSE} was acted on: {error}.")
    if not isinstance(fields, dict):
        return Malformed(f'{_OPEN} needs a JSON object with "to", "type" and "body".')
    for field in ("to", "type", "body"):
        if not isinstance(fields.get(field), str) or _SURROGATE.search(fields[field]):
            return Malformed(f'The JSON after {_OPEN} needs "{field}", as a string of valid text.')
    if fields["type"] != "message":
        return Malformed(f'The type {_excerpt(fields["type"])} is unknown: use "message".')
    if not fields["to"].strip():
        return Malformed(f'The JSON after {_OPEN} needs a name in "to".')
    return _send(fields["to"].strip(), fields["body"])


def _json_source(first: str, lines: Iterator[str]) -> str | None:
    source = []
    line: str | None = first
    while line is not None:
        end = next((token.start() for token in _STRING_OR_CLOSE.finditer(line) if token[0] == _CLOSE), None)
        if end is None and line.rstrip().endswith(_CLOSE):  # a missing quote must not hide the end
            end = line.rindex(_CLOSE)
        source.append(line[:end])
        if end is not None:
            return "\n".join(source)
        line = next(lines, None)
    return None


def _send(to: str, body: str) -> Directive:
    return Send(to, body) if body.strip() else Malformed(f"The message to {_excerpt(to)} is empty, so it was not sent.")


def _excerpt(text: str) -> str:
    return repr(text.strip() if len(text) <= 60 else text[:60] + "…")
