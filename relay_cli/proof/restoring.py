"""Put back the imports, helpers and variables that a change removed and that its old lines need. No I/O."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages import syntax
from relay_cli.languages.protocol import Language, text_of
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof.hunks import Edit, Hunk

_NAME = re.compile(r"((?<!\.)\.)?#?((?:[^\W\d]|\$)[\w$]*)")


class Removed(NamedTuple):
    code: str
    old_line: int
    new_line: int | None = None  # where it goes back in. None stands for just before the code that needs it


class Restorer:
    def __init__(self, language: Language, old: Source, new: Source) -> None:
        self._language, self._old, self._new = language, old, new

    def variables(self, function: Definition, hunks: Sequence[Hunk]) -> dict[str, list[Removed]]:
        """Return the variables that a function's hunks took out of it."""
        present, found = _names(text_of(function.node)), defaultdict(list)
        for hunk in hunks:
            for number in hunk.old:
                if statement := self._statement_on(number):
                    indent = " " * statement.start_point.column
                    if self._old.lines[number].startswith(b"\t"):
                        indent = indent.replace(" ", "\t")
                    for name, code in self._language.declared(statement).items():
                        if name not in present:
                            found[name].append(Removed(indent + code, number, hunk.at))
        return found

    def edits(self, hunks: Sequence[Hunk], variables: Mapping[str, list[Removed]]) -> list[Edit]:
        """Return the edits that give the old lines of these hunks each name that they use."""
        undone = {number for hunk in hunks for number in hunk.old}
        waiting = [self._old.lines[number].decode(errors="replace") for number in undone]
        needed: set[Removed] = set()
        while waiting:
            for name in _names(waiting.pop()):
                removed = variables.get(name) or self._removed.get(name, [])
                found = {each for each in removed if each.old_line not in undone} - needed
                needed |= found
                waiting += (each.code for each in found)
        edits, earliest = [], 0
        for each in sorted(needed, key=lambda each: (each.old_line, each.code)):
            line = each.new_line
            if line is None:
                line = earliest = max(earliest, self._line_for(each.code, hunks[0].at))
            edits.append(Edit(line, line, each.code.rstrip().encode() + b"\n"))
        return edits

    @cached_property
    def _removed(self) -> dict[str, list[Removed]]:
        """By name, with a dot in front for a method."""
        found = defaultdict(list)
        imported = {(each.name, _is_at_top(node)) for each, node in self._new.imports.items()}
        present = self._declared.keys() | {name for name, is_at_top in imported if is_at_top}
        for each, node in self._old.imports.items():
            if each.name not in present and (each.name, _is_at_top(node)) not in imported:
                line = next((n for n in syntax.lines_of(node) if each.name.encode() in self._old.lines[n]), 0)
                found[each.name].append(Removed(each.statement, line, self._import_line))
        for statement in self._old.root.named_children:
            for name, code in self._language.declared(statement).items():
                if name not in present:
                    found[re.sub(r".*\.", ".", name)].append(Removed(code, statement.start_point.row))
        kept = {each.name: each for each in self._new.definitions}
        for definition in self._old.definitions:
            outer, _, name = definition.name.rpartition(".")
            if definition.name not in kept and outer in kept and (first := _first_line_in(kept[outer].node)):
                text = b"".join(self._old.lines[definition.lines.start : definition.lines.stop])
                removed = Removed(text.decode(errors="replace"), definition.lines.start, first)
                for prefix in ("", "."):
                    found[prefix + name.strip("#'")].append(removed)
        return found

    @cached_property
    def _declared(self) -> dict[str, int]:
        """The new file's top-level names, each with the line after its definition."""
        statements = reversed(self._new.root.named_children)
        return {name: each.end_point.row + 1 for each in statements for name in self._language.declared(each)}

    @cached_property
    def _statement_lines(self) -> list[int]:
        """The line on which each top-level statement begins, with its attributes."""
        found, follows_attribute = [], False
        for node in self._new.root.named_children:
            if not node.is_extra:
                if not follows_attribute:
                    found.append(node.start_point.row)
                follows_attribute = node.type in self._language.kinds.attributes
        return found

    @cached_property
    def _import_line(self) -> int:
        """The line after the imports with which the new file begins."""
        first = self._new.first_code(past_imports=True)
        return first.start_point.row if first else len(self._new.lines)

    def _statement_on(self, number: int) -> Node | None:
        """Return the statement that begins a line of the old file."""
        line = self._old.lines[number]
        point = (number, len(line) - len(line.lstrip()))
        node = self._old.root.descendant_for_point_range(point, point)
        while node and node.start_point == point and not node.type.endswith(("_statement", "_declaration")):
            node = node.parent
        return node if node and node.start_point == point else None

    def _line_for(self, code: str, user_line: int) -> int:
        """Return the line before the statement that needs this code, or after what the code itself needs."""
        starts = self._statement_lines
        index = bisect_right(starts, user_line) - 1
        line = max(starts[index] if index >= 0 else 0, self._import_line)
        is_needed_on_load = user_line < len(self._new.lines) and not self._new.lines[user_line][:1].isspace()
        if is_needed_on_load:
            return line
        return max([line, *(self._declared.get(name, 0) for name in _names(code))])


def _names(code: str) -> set[str]:
    return {dot + name for dot, name in _NAME.findall(code)}


def _is_at_top(node: Node) -> bool:
    return node.start_point.column == 0


def _first_line_in(definition: Node) -> int | None:
    body = definition.child_by_field_name("body")
    first = body.named_children[0].start_point.row if body and body.named_children else 0
    return first if first > definition.start_point.row else None
