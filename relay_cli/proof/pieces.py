"""Cut a change into pieces, and make for each a version of its file with that piece undone or broken. No I/O."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from tree_sitter import Node

from relay_cli.proof import languages, syntax
from relay_cli.proof.languages import Language, text_of
from relay_cli.proof.syntax import Definition

_DECIDES = re.compile(
    rb"\b(if|else|elif|for|while|match|case|return|raise|throw|except|catch|and|or|not)\b|[<>!=]=|&&|\|\|"
)
_DOES_NOTHING = re.compile(
    r"[{\s]*(return( (None|nil|undefined|false|0|\"\"))?|raise NotImplementedError.*)?[;}\s]*", re.S
)

Sources = Mapping[str, tuple[bytes, bytes]]  # each changed file before and after; empty where it is not there


@dataclass(frozen=True)
class Piece:
    path: str
    function: str | None
    lines: tuple[int, int]  # first and last, from 1, in the new file
    versions: Sequence[bytes]  # of the file, to try until one builds
    is_new: bool  # a new function or file, which is made to do nothing. Any other piece is undone
    content: str  # what the change did here, whatever its line numbers
    risk: int


@dataclass(frozen=True)
class _Hunk:
    old: Sequence[bytes]
    new: Sequence[int]  # line numbers, from 0
    at: int  # where the old lines go back in


def changes_behaviour(sources: Sources) -> bool:
    """Whether there is more to a change than comments, layout, annotations, versions and files that moved."""
    sides = ([syntax.meaning(path, texts[side]) for path, texts in sources.items()] for side in (0, 1))
    old, new = (sorted(filter(None, meanings)) for meanings in sides)
    return old != new or any(
        syntax.imports_in_use(path, before) != syntax.imports_in_use(path, after)
        for path, (before, after) in sources.items()
        if before and after
    )


def of(sources: Sources, test_text: bytes) -> list[Piece]:
    """The pieces, riskiest first, and one of each function before a second of any.

    A function that the changed tests, `test_text`, do not mention is the likeliest to be untested.
    """
    known = {body for path, (old, _) in sources.items() for body in _bodies(path, old)}
    known |= {syntax.meaning(path, old) for path, (old, _) in sources.items()}
    groups = defaultdict(list)
    for path, (old, new) in sources.items():
        if new and syntax.meaning(path, new) not in known:
            for piece in _of_file(path, old, new, known):
                groups[path, piece.function].append(piece)

    def rank(piece: Piece) -> tuple[bool, int]:
        return bool(piece.function and piece.function.rpartition(".")[2].encode() in test_text), -piece.risk

    rounds = zip_longest(*(sorted(group, key=rank) for group in groups.values()))
    return [piece for each in rounds for piece in sorted(filter(None, each), key=rank)]


def _of_file(path: str, old: bytes, new: bytes, known: set[str]) -> Iterator[Piece]:
    language, lines = languages.of(path), new.splitlines(keepends=True)
    before, after = (syntax.definitions(language, language.parse(text)) if language else [] for text in (old, new))
    added, removed = _missing_from(before, after), _missing_from(after, before)
    functions = [each for each in added if each.is_function]
    for function in functions:
        is_nested = any(function.name.startswith(f"{outer.name}.") for outer in functions)
        if language and not is_nested and _body(language, function) not in known:
            yield from _emptied(path, language, new, function)
    if not old:
        if not functions and syntax.meaning(path, new):
            yield Piece(path, None, (1, len(lines)), [b""], True, syntax.meaning(path, new), _risk(new))
        return
    old_lines = _without(path, old, removed)
    by_function = defaultdict(list)
    for hunk in _hunks(old.splitlines(keepends=True), old_lines, lines, _without(path, new, added)):
        line = hunk.new[0] if hunk.new else hunk.at - 1
        holders = [each.name for each in after if each.is_function and line in each.lines and each not in added]
        by_function[holders[-1] if holders else None].append(hunk)
    present = syntax.meaning(path, new)
    for name, hunks in by_function.items():
        if syntax.meaning(path, _undo(lines, hunks)) == present:
            continue
        # A hunk that opens a block cannot be undone without the one that closes it.
        alone = [hunk for hunk in hunks if _parses(language, new, _undo(lines, [hunk]))]
        for part in (*([hunk] for hunk in alone), *([hunks] if len(alone) < len(hunks) else [])):
            if _parses(language, new, undone := _undo(lines, part)) and syntax.meaning(path, undone) != present:
                yield _undone(path, name, lines, part, [undone, _undo(lines, hunks)])


def _missing_from(others: Sequence[Definition], definitions: Sequence[Definition]) -> list[Definition]:
    names = {other.name for other in others}
    return [definition for definition in definitions if definition.name not in names]


def _without(path: str, source: bytes, definitions: Sequence[Definition]) -> list[int]:
    """The numbers of the lines that are in none of these definitions, and in no test."""
    left_out = syntax.test_lines(path, source).union(*(definition.lines for definition in definitions))
    return [number for number in range(len(source.splitlines())) if number not in left_out]


def _hunks(old: Sequence[bytes], of_old: Sequence[int], new: Sequence[bytes], of_new: Sequence[int]) -> list[_Hunk]:
    """Compare the numbered lines. Blank ones are not matched, as they would cut one edit into meaningless parts."""

    def with_blanks(numbers: Sequence[int], among: Sequence[int]) -> Sequence[int]:
        return among[bisect_left(among, numbers[0]) : bisect_right(among, numbers[-1])] if numbers else []

    before, after = [n for n in of_old if old[n].strip()], [n for n in of_new if new[n].strip()]
    matcher = SequenceMatcher(None, [old[n].rstrip() for n in before], [new[n].rstrip() for n in after], autojunk=False)
    return [
        _Hunk(
            [old[n] for n in with_blanks(before[i:i_end], of_old)],
            with_blanks(after[j:j_end], of_new),
            after[j] if j < j_end else j and after[j - 1] + 1,
        )
        for tag, i, i_end, j, j_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def _undo(lines: Sequence[bytes], hunks: Sequence[_Hunk]) -> bytes:
    edited = [*(line if line.endswith(b"\n") else line + b"\n" for line in lines), b""]
    for hunk in hunks:
        for number in hunk.new:
            edited[number] = b""
        edited[hunk.at] = b"".join(line.removesuffix(b"\n") + b"\n" for line in hunk.old) + edited[hunk.at]
    return b"".join(edited)


def _parses(language: Language | None, original: bytes, edited: bytes) -> bool:
    """A grammar that cannot read the original has no say."""
    return language is None or not language.parse(edited).has_error or language.parse(original).has_error


def _undone(
    path: str, function: str | None, lines: Sequence[bytes], hunks: Sequence[_Hunk], versions: Sequence[bytes]
) -> Piece:
    written = [number for hunk in hunks for number in hunk.new if lines[number].strip()]
    numbers = written or [min(hunks[0].at, len(lines) - 1)]
    old, new = b"".join(line for hunk in hunks for line in hunk.old), b"".join(lines[number] for number in written)
    content = b" ".join([*old.split(), b"->", *new.split()]).decode(errors="replace")
    span = (numbers[0] + 1, numbers[-1] + 1)
    return Piece(path, function, span, list(dict.fromkeys(versions)), False, content, _risk(old + new))


def _emptied(path: str, language: Language, source: bytes, function: Definition) -> Iterator[Piece]:
    """Make a function return at once. Unlike a raised error, that fails only a test that looks at what it does."""
    body = function.node.child_by_field_name("body")
    statements = [each for each in body.named_children if syntax.meaning_of(language, each)] if body else []
    if body is None or _DOES_NOTHING.fullmatch(" ".join(map(text_of, statements)) if statements else text_of(body)):
        return
    if function.node.type == "function_definition":  # Python's has no braces
        if not statements:
            return
        start, end, shape = statements[0].start_byte, body.end_byte, "{}"
        if any(each.type == "yield" for each in _descendants(body)):
            shape = "{}; yield"
    elif text_of(body).startswith("{"):
        start, end, shape = body.start_byte + 1, body.start_byte + 1, " {} "
    else:  # an arrow function's expression
        start, end, shape = body.start_byte, body.end_byte, "{{ {} }}"
    returns = language.early_returns(function.node)
    versions = [source[:start] + shape.format(statement).encode() + source[end:] for statement in returns]
    span = (function.node.start_point.row + 1, function.lines.stop)
    yield Piece(path, function.name, span, versions, True, _body(language, function), _risk(body.text or b""))


def _descendants(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type != "function_definition":
            yield child
            yield from _descendants(child)


def _bodies(path: str, source: bytes) -> list[str]:
    language = languages.of(path)
    found = syntax.definitions(language, language.parse(source)) if language else []
    return [_body(language, each) for each in found if language and each.is_function]


def _body(language: Language, function: Definition) -> str:
    return syntax.meaning_of(language, function.node.child_by_field_name("body") or function.node)


def _risk(code: bytes) -> int:
    return 3 * len(_DECIDES.findall(code)) + code.count(b"\n")
