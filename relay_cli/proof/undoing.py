"""Cut the edits to a file's existing code into hunks, and undo each. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from relay_cli.languages.excerpts import Excerpts
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof import hunks
from relay_cli.proof.hunks import Edit, Hunk
from relay_cli.proof.mutants import Mutant, Mutation, content_of, joined, risk_of
from relay_cli.proof.restoring import Removed, Restorer
from relay_cli.text import one_line

MOST_DATA_HUNKS = 10  # of one file; more are undone together


class _Effect(NamedTuple):
    """What undoing some hunks does to the file."""

    parses: bool
    alters: bool


class EditedFile:
    def __init__(self, old: Source, new: Source) -> None:
        self._old, self._new, self._excerpts = old, new, Excerpts(new)
        self._definitions = {definition.name: definition for definition in new.definitions}
        self._restorer = Restorer(new.language, old, new) if new.language else None

    def mutations(self) -> Iterator[Mutation]:
        for function, group in self._by_function.items():
            together = self._effect(group)
            if not together.alters:
                continue
            all_undone, is_tangled = self._mutants(group, {}), False
            variables = self._removed_variables(function, group)
            for hunk in group:
                effect = self._effect([hunk]) if len(group) > 1 else together
                is_tangled = is_tangled or not effect.parses
                if effect.parses and effect.alters:
                    own = self._mutants([hunk], variables) if len(group) > 1 else []
                    yield _mutation(self._old, self._new, function, [hunk], [*own, *all_undone])
            # A hunk that opens a block cannot be undone without the one that closes it.
            if is_tangled and together.parses:
                yield _mutation(self._old, self._new, function, group, all_undone)

    def around(self, function: str | None, old_lines: Collection[int], new_lines: Collection[int]) -> Mutation | None:
        """Undo together the hunks that hold these lines, or else all of the function's."""
        own = self._by_function.get(function, [])
        near = [hunk for hunk in own if {*hunk.old} & {*old_lines} or {*hunk.new} & {*new_lines}]
        for group in filter(None, (near, own)):
            if self._effect(group).parses:
                return _mutation(self._old, self._new, function, group, self._mutants(group, {}))
        return None

    @cached_property
    def _by_function(self) -> dict[str | None, list[Hunk]]:
        old, new = self._old, self._new
        old_names = {definition.name for definition in old.definitions}
        holders: dict[int, str] = {}
        for definition in new.definitions:
            if definition.is_function and definition.name in old_names:
                holders |= dict.fromkeys(definition.lines, definition.name)
        found = defaultdict(list)
        for hunk in hunks.between(old.lines, _shared_lines(old, new), new.lines, _shared_lines(new, old)):
            found[holders.get(hunk.new[0] if hunk.new else hunk.at - 1)].append(hunk)
        return found

    def _effect(self, group: Sequence[Hunk]) -> _Effect:
        spans = [range(hunk.at - 1, (hunk.new[-1] + 1 if hunk.new else hunk.at) + 1) for hunk in group]
        if not self._new.language and any(map(self._moves_end_of_comment, group)):
            spans = [range(len(self._new.lines))]
        around = self._excerpts.around(spans)
        edits = list(hunks.undoing(group, self._old.lines))
        inserted = {edit.start: edit.text for edit in edits if edit.text}
        dropped = {edit.start for edit in edits if edit.stop > edit.start}
        parts = []
        for number in (number for span in around.lines for number in span):
            parts.append(inserted.pop(number, b""))
            if number not in dropped:
                parts.append(self._new.lines[number].removesuffix(b"\n") + b"\n")
        undone = Source(self._new.path, b"".join([*parts, *inserted.values()]))
        alters = any(one != other for one, other in zip_longest(undone.words(), around.source.words()))
        # A grammar that cannot read the original has no say.
        return _Effect(parses=not undone.has_error or self._new.has_error, alters=alters)

    def _moves_end_of_comment(self, hunk: Hunk) -> bool:
        def opened(source: Source, numbers: Sequence[int]) -> int:
            return sum(source.lines[n].count(b"/*") - source.lines[n].count(b"*/") for n in numbers)

        return opened(self._old, hunk.old) != opened(self._new, hunk.new)

    def _removed_variables(self, function: str | None, group: Sequence[Hunk]) -> dict[str, list[Removed]]:
        if not (self._restorer and function and len(group) > 1):
            return {}
        return self._restorer.variables(self._definitions[function], group)

    def _mutants(self, group: Sequence[Hunk], variables: Mapping[str, list[Removed]]) -> list[Mutant]:
        edits = list(hunks.undoing(group, self._old.lines))
        restored = self._restorer.edits(group, variables) if self._restorer else []
        found = [_mutant(self._new, [*restored, *edits])]
        if restored and self._new.language and self._new.language.is_compiled:  # the name may be in another file now
            found.append(_mutant(self._new, edits))
        return found


def of_data(old: Source, new: Source) -> Iterator[Mutation]:
    """Undo each edit to a file that is not code."""
    found = hunks.of_files(old.lines, new.lines)
    for group in [found] if len(found) > MOST_DATA_HUNKS else [[hunk] for hunk in found]:
        undone = _mutation(old, new, None, group, [_mutant(new, hunks.undoing(group, old.lines))])
        yield replace(undone, kind="undone" if old.text else "emptied", is_new=not old.text, is_data=True)


def in_bytes(new: Source, edits: Iterable[Edit]) -> list[Mutant]:
    return [Mutant(new.path, new.offsets[edit.start], new.offsets[edit.stop], edit.text) for edit in edits]


def _mutant(new: Source, edits: Iterable[Edit]) -> Mutant:
    parts, end = in_bytes(new, edits), len(new.text)
    if new.text and not new.text.endswith(b"\n") and any(part.replacement and part.start == end for part in parts):
        parts.insert(0, Mutant(new.path, end, end, b"\n"))
    return joined(new.text, parts)


def _mutation(old: Source, new: Source, function: str | None, group: Sequence[Hunk], ways: list[Mutant]) -> Mutation:
    written = [number for hunk in group for number in hunk.new if new.lines[number].strip()]
    numbers = written or [max(0, min(group[0].at, len(new.lines) - 1))]
    before = b"".join(old.lines[number] for hunk in group for number in hunk.old)
    after = b"".join(new.lines[number] for number in written)
    span, ways = (numbers[0] + 1, numbers[-1] + 1), list(dict.fromkeys(ways))
    content, risk = content_of(before, after), risk_of(before + after)
    return Mutation(new.path, function, span, ways, "undone", content, risk, excerpt(before), excerpt(after))


def excerpt(code: bytes, most: int = 3) -> str:
    """The first lines of some code, to show in a doubt."""
    lines = [one_line(line, 160) for line in code[:4000].decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(lines[:most]) + (" …" if len(lines) > most else "")


def only_in(source: Source, other: Source) -> list[Definition]:
    names = {definition.name for definition in other.definitions}
    return [definition for definition in source.definitions if definition.name not in names]


def _shared_lines(source: Source, other: Source) -> list[int]:
    """Return the numbers of the lines that are in no test, and in no definition that the other version lacks."""
    left_out = source.test_lines.union(*(definition.lines for definition in only_in(source, other)))
    return [number for number in range(len(source.lines)) if number not in left_out]
