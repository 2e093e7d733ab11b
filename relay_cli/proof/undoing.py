"""Cut the edits to a file's existing code into hunks, and undo each. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, zip_longest
from typing import NamedTuple

from relay_cli.languages.excerpts import Excerpts
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof import hunks
from relay_cli.proof.hunks import Edit, Hunk
from relay_cli.proof.mutants import Mutant, Mutation, content_of, risk_of
from relay_cli.proof.restoring import Removed, Restorer
from relay_cli.text import one_line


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
                    yield self._mutation(function, [hunk], [*own, *all_undone])
            # A hunk that opens a block cannot be undone without the one that closes it.
            if is_tangled and together.parses:
                yield self._mutation(function, group, all_undone)

    def around(self, function: str | None, old_lines: Collection[int], new_lines: Collection[int]) -> Mutation | None:
        """Undo together the hunks that hold these lines, or else all of the function's."""
        own = self._by_function.get(function, [])
        near = [hunk for hunk in own if {*hunk.old} & {*old_lines} or {*hunk.new} & {*new_lines}]
        for group in filter(None, (near, own)):
            if self._effect(group).parses:
                return self._mutation(function, group, self._mutants(group, {}))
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
        found = [self._mutant([*restored, *edits])]
        if restored and self._new.language and self._new.language.checks_names:  # the name may be in another file now
            found.append(self._mutant(edits))
        return found

    def _mutant(self, edits: Sequence[Edit]) -> Mutant:
        text, offsets = self._new.text, self._offsets
        ordered = sorted(edits, key=lambda edit: (edit.start, edit.stop))
        start = end = offsets[ordered[0].start]
        parts, lacks_newline = [], not text.endswith(b"\n")
        for edit in ordered:
            parts.append(text[end : offsets[edit.start]])
            if lacks_newline and edit.text and offsets[edit.start] == len(text):
                parts.append(b"\n")
                lacks_newline = False
            parts.append(edit.text)
            end = offsets[edit.stop]
        return Mutant(self._new.path, start, end, b"".join(parts))

    def _mutation(self, function: str | None, group: Sequence[Hunk], mutants: Sequence[Mutant]) -> Mutation:
        lines = self._new.lines
        written = [number for hunk in group for number in hunk.new if lines[number].strip()]
        numbers = written or [min(group[0].at, len(lines) - 1)]
        old = b"".join(self._old.lines[number] for hunk in group for number in hunk.old)
        new = b"".join(lines[number] for number in written)
        span = (numbers[0] + 1, numbers[-1] + 1)
        return Mutation(
            self._new.path,
            function,
            span,
            list(dict.fromkeys(mutants)),
            "undone",
            content_of(old, new),
            risk_of(old + new),
            excerpt(old),
            excerpt(new),
        )

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(map(len, self._new.lines))]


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
