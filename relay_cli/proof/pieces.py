"""Cut a change into pieces, each with the edits that undo or break it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Literal

from relay_cli.languages import syntax
from relay_cli.languages.protocol import text_of
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof import undoing
from relay_cli.proof.behaviour import Sources
from relay_cli.proof.mutants import Mutant, Piece, content_of, risk_of
from relay_cli.proof.versions import Texts, Versions

__all__ = ["Cut", "Mutant", "Piece", "of"]

Side = Literal["old", "new"]
_DOES_NOTHING = re.compile(
    r"[{\s]*(return( (None|nil|undefined|false|0|\"\"))?|raise NotImplementedError.*)?[;}\s]*", re.S
)


@dataclass(frozen=True)
class Cut:
    pieces: list[Piece]  # riskiest first, one of each function before a second of any, and data last
    uncut: list[str]  # the files that were not reached, or not finished, in time


class _OutOfTime(Exception):
    pass


def of(versions: Versions, is_in_time: Callable[[], bool]) -> Cut:
    def check_time() -> None:
        if not is_in_time():
            raise _OutOfTime

    cutter = _Cutter(versions.parsed, check_time)
    code: list[Piece] = []
    data: list[Piece] = []
    waiting = dict.fromkeys([*(path for path, texts in versions.sources.items() if texts.new), *versions.data])
    try:
        for path in list(waiting):
            check_time()
            if path in versions.data:
                data.append(_of_data(path, versions.data[path]))
            else:
                code += list(cutter.of_file(path))
            del waiting[path]
    except _OutOfTime:
        pass
    return Cut([*_ranked(code, versions.test_text), *sorted(data, key=lambda piece: -piece.risk)], list(waiting))


def _ranked(found: Sequence[Piece], test_text: bytes) -> list[Piece]:
    """A function that the changed tests do not mention is the likeliest to be untested."""
    test_words = b" ".join(set(re.findall(rb"\w+", test_text)))

    @cache
    def is_mentioned(function: str) -> bool:
        name = function.rpartition(".")[2].encode()
        return name in (test_words if re.fullmatch(rb"\w+", name) else test_text)

    def rank(piece: Piece) -> tuple[bool, int]:
        return bool(piece.function and is_mentioned(piece.function)), -piece.risk

    groups = defaultdict(list)
    for piece in found:
        groups[piece.path, piece.function].append(piece)
    rounds = defaultdict(list)
    for group in groups.values():
        for place, piece in enumerate(sorted(group, key=rank)):
            rounds[place].append(piece)
    return [piece for each in rounds.values() for piece in sorted(each, key=rank)]


class _Cutter:
    """Cuts source files. Code that the change only moved gives no piece."""

    def __init__(self, sources: Sources, check_time: Callable[[], None]) -> None:
        self._sources, self._check_time = sources, check_time
        self._files, self._bodies = cache(self._count_files), cache(self._count_bodies)

    def of_file(self, path: str) -> Iterator[Piece]:
        old, new = self._sources[path]
        if new.meaning == old.meaning or (not old.meaning and self._is_moved_file(new.meaning)):
            return
        added = {each.name: each for each in undoing.only_in(new, old) if each.is_function}
        for name, function in added.items():
            self._check_time()
            is_nested = any(name[: dot.start()] in added for dot in re.finditer(r"\.", name))
            if not is_nested and (mutants := _emptying(new, function)):
                yield from self._new_function(new, function, mutants)
        if old.text:
            for piece in undoing.EditedFile(old, new).pieces():
                self._check_time()
                if piece:
                    yield piece
        elif not added and not self._has_moved(new.meaning):
            mutant = Mutant(path, 0, len(new.text), b"", "emptied")
            yield Piece(path, None, (1, len(new.lines)), [mutant], True, new.meaning, risk_of(new.text))

    def _new_function(self, source: Source, function: Definition, mutants: list[Mutant]) -> Iterator[Piece]:
        if not self._has_moved(meaning := source.body_meaning(function)):
            span = (function.node.start_point.row + 1, function.lines.stop)
            body = function.node.child_by_field_name("body")
            yield Piece(source.path, function.name, span, mutants, True, meaning, risk_of(text_of(body).encode()))

    def _is_moved_file(self, meaning: str) -> bool:
        return 0 < self._files("new")[meaning] <= self._files("old")[meaning]

    def _has_moved(self, meaning: str) -> bool:
        """Whether the old side has this code, and as often. A copy is new code, which no test may have met."""
        before = self._files("old")[meaning] + self._bodies("old")[meaning]
        return before > 0 and self._files("new")[meaning] + self._bodies("new")[meaning] <= before

    def _count_files(self, side: Side) -> Counter[str]:
        return Counter(source.meaning for source in self._sources_on(side))

    def _count_bodies(self, side: Side) -> Counter[str]:
        functions = ((source, each) for source in self._sources_on(side) for each in source.definitions)
        return Counter(source.body_meaning(each) for source, each in functions if each.is_function)

    def _sources_on(self, side: Side) -> Iterator[Source]:
        for pair in self._sources.values():
            self._check_time()
            yield pair.old if side == "old" else pair.new


def _emptying(source: Source, function: Definition) -> list[Mutant]:
    """Make a function return at once. Unlike a raised error, that fails only a test that looks at what it does."""
    language, body = source.language, function.node.child_by_field_name("body")
    if language is None or body is None:
        return []
    statements = [each for each in body.named_children if any(syntax.words_of(language, each))]
    if _DOES_NOTHING.fullmatch(" ".join(map(text_of, statements)) if statements else text_of(body)):
        return []
    if (edit := language.empty(function.node, body, statements)) is None:
        return []
    return [Mutant(source.path, edit.start, edit.end, text.encode(), "emptied") for text in edit.replacements]


def _of_data(path: str, texts: Texts) -> Piece:
    old, new = texts.old.splitlines(keepends=True), texts.new.splitlines(keepends=True)
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    before, after = b"".join(old[head : len(old) - tail]), b"".join(new[head : len(new) - tail])
    start = sum(map(len, new[:head]))
    mutant = Mutant(path, start, start + len(after), before, "undone" if old else "emptied")
    first = max(1, min(head + 1, len(new)))
    span = (first, max(first, len(new) - tail))
    return Piece(path, None, span, [mutant], not old, content_of(before, after), risk_of(before + after), is_data=True)


def _shared_start(old: Sequence[bytes], new: Sequence[bytes]) -> int:
    return next((number for number, (one, other) in enumerate(zip_longest(old, new)) if one != other), len(old))
