"""Choose the few lines of a file that are enough to read an edit, so that its cost does not grow with the file."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages.syntax import Source

SHORT = 12  # lines of a node, or children of a list, that are not worth cutting down
SHORT_WITHOUT_GRAMMAR = 100


class Excerpt(NamedTuple):
    lines: list[range]  # of the file, from 0
    source: Source


class _Children(NamedTuple):
    nodes: list[Node]
    first_lines: list[int]
    last_lines: list[int]


class Excerpts:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._children: dict[int, _Children] = {}

    def around(self, spans: Sequence[range]) -> Excerpt:
        """Return an excerpt that holds these lines, and that reads as they do in the file. At worst it is the file."""
        source = self._source
        if len(source.lines) > (SHORT if source.language else SHORT_WITHOUT_GRAMMAR):
            found = self._by_grammar(spans) if source.language else self._by_words(spans)
            if found:
                return found
        return Excerpt([range(len(source.lines))], source)

    def _of(self, lines: list[range]) -> Excerpt:
        text = b"".join(line for span in lines for line in self._source.lines[span.start : span.stop])
        return Excerpt(lines, Source(self._source.path, text))

    def _by_grammar(self, spans: Sequence[range]) -> Excerpt | None:
        kept, start = [], 0
        for gap in sorted(self._gaps(spans), key=lambda gap: gap.start):
            kept.append(range(start, gap.start))
            start = max(start, gap.stop)
        found = self._of([*kept, range(start, len(self._source.lines))])
        return None if found.source.has_error and not self._source.has_error else found

    def _gaps(self, spans: Sequence[range]) -> Iterator[range]:
        """Yield the lines of the statements and list items that lie away from the spans."""
        waiting = [(self._source.root, spans)]
        while waiting:
            node, near = waiting.pop()
            children = self._children_of(node)
            count = len(children.nodes)
            touched = self._touched(children, near) if count else {}
            for index in touched if count > SHORT else range(count):
                first, last = children.first_lines[index], children.last_lines[index]
                if last - first > SHORT:
                    waiting.append((children.nodes[index], touched.get(index) or [range(first, first + 1)]))
            if count > SHORT:
                kept = sorted(touched)
                for before, after in zip([-1, *kept], [*kept, count], strict=True):
                    if after - before > 1 and (gap := self._whole_lines(children, before + 1, after - 1)):
                        yield gap

    def _touched(self, children: _Children, spans: Sequence[range]) -> dict[int, list[range]]:
        """Return the children that each span overlaps. Where it ends between two, the next one counts as well."""
        assert self._source.language
        attributes, end = self._source.language.kinds.attributes, len(children.nodes) - 1
        found: dict[int, list[range]] = {}
        for span in spans:
            holding = bisect_left(children.last_lines, span.start)
            first = max(0, min(holding, bisect_right(children.first_lines, span.start) - 1))
            last = bisect_left(children.last_lines, span.stop - 1)
            last = min(end, max(last, bisect_left(children.first_lines, span.stop) - 1))
            while first > 0 and children.nodes[first].is_extra:
                first -= 1
            while last < end and (children.nodes[last].is_extra or children.nodes[last].type in attributes):
                last += 1
            for index in range(first, last + 1):
                found.setdefault(index, []).append(span)
        return found

    def _whole_lines(self, children: _Children, first: int, last: int) -> range | None:
        """Return the lines of a run of children, less those at either end that share a line with something else."""
        while first <= last and self._line_before(children.nodes[first]).strip():
            first += 1
        while first <= last and self._line_after(children.nodes[last]).strip(b",; \t\r"):
            last -= 1
        return range(children.first_lines[first], children.last_lines[last] + 1) if first <= last else None

    def _line_before(self, node: Node) -> bytes:
        return self._source.text[node.start_byte - node.start_point.column : node.start_byte]

    def _line_after(self, node: Node) -> bytes:
        text = self._source.text
        end = text.find(b"\n", node.end_byte - 1)
        return text[node.end_byte : end if end >= 0 else len(text)]

    def _children_of(self, node: Node) -> _Children:
        if node.id not in self._children:
            nodes = node.named_children
            first_lines = [each.start_point.row for each in nodes]
            last_lines = [each.end_point.row - (each.end_point.column == 0) for each in nodes]
            self._children[node.id] = _Children(nodes, first_lines, last_lines)
        return self._children[node.id]

    def _by_words(self, spans: Sequence[range]) -> Excerpt | None:
        source, starts = self._source, self._plain_lines
        before, after = bisect_right(starts, spans[0].start) - 1, bisect_left(starts, spans[-1].stop)
        start = starts[before] if before >= 0 else 0
        stop = starts[after] if after < len(starts) else len(source.lines)
        lines = [range(1), range(start, stop)] if start and source.text.startswith(b"<?") else [range(start, stop)]
        expected = [
            word.text
            for span in lines
            for word in source.tokens[bisect_left(self._lines, span.start) : bisect_left(self._lines, span.stop)]
        ]
        found = self._of(lines)
        return found if "".join(found.source.meaning.split()) == "".join("".join(expected).split()) else None

    @cached_property
    def _lines(self) -> list[int]:
        return [word.line for word in self._source.tokens]

    @cached_property
    def _plain_lines(self) -> list[int]:
        """The lines that begin outside any string or comment."""
        firsts = {word.line: word for word in reversed(self._source.tokens)}
        return [
            number
            for number, line in enumerate(self._source.lines)
            if (word := firsts.get(number)) and word.is_plain and line.lstrip().startswith(word.text.encode())
        ]
