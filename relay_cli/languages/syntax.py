"""Read a source file: its functions, the tests inside it, and what it does apart from how it is written.

The ids of doubts are hashes of meanings, and users have put those ids in commits. So a meaning must never change.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from itertools import accumulate
from posixpath import splitext
from typing import NamedTuple

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser

from relay_cli import languages
from relay_cli.languages import tokens
from relay_cli.languages.protocol import Import, Language, text_of

_PUNCTUATION = frozenset({",", ";", ":", "(", ")", "->", "'", '"', "\n"})  # a formatter adds or drops these
_STATEMENTS = ("_statement", "_declaration", "_item", "decorated_definition")


@dataclass(frozen=True)
class Definition:
    """A function, or something that holds functions."""

    name: str  # with those that hold it: "Client.fetch"
    node: Node
    lines: range  # from 0, with its decorators
    is_function: bool


class Split(NamedTuple):
    code: bytes
    tests: bytes


class _Parsed(NamedTuple):
    meaning: str
    landmarks: list[Node]  # the imports, functions and containers, in the order of the file


class Source:
    """One version of a file. Each fact about it is worked out when it is first asked for, and kept."""

    def __init__(self, path: str, text: bytes) -> None:
        self.path, self.text, self.language = path, text, languages.of(path)

    @property
    def meaning(self) -> str:
        """The source without comments, layout, annotations, imports and tests."""
        return self._parsed.meaning

    @cached_property
    def root(self) -> Node:
        assert self.language
        return _parser(self.language.grammars[splitext(self.path)[1]]).parse(self.text).root_node

    @property
    def has_error(self) -> bool:
        return self.language is not None and self.root.has_error

    @cached_property
    def lines(self) -> list[bytes]:
        return self.text.splitlines(keepends=True)

    @cached_property
    def offsets(self) -> list[int]:
        """The byte at which each line starts, and then the file's length."""
        return [0, *accumulate(map(len, self.lines))]

    @cached_property
    def tokens(self) -> list[tokens.Word]:
        return tokens.words(self.path, self.text) if self.text else []

    def words(self) -> Iterator[str]:
        """The meaning, a word at a time."""
        return words_of(self.language, self.root) if self.language else iter(self.meaning.split(" "))

    @cached_property
    def definitions(self) -> list[Definition]:
        """The named functions and their containers, outermost first, less any tests."""
        if self.language is None:
            return []
        kinds = self.language.kinds
        found: dict[str, Definition] = {}
        holders: list[Definition] = []
        for node in self._parsed.landmarks:
            if node.type in kinds.imports or not (name := self.language.name_of(node)):
                continue
            while holders and holders[-1].node.end_byte <= node.start_byte:
                holders.pop()
            if holders:
                name = f"{holders[-1].name}.{name}"
            while name in found:  # such as a property's setter
                name += "'"
            statement = node
            while (parent := statement.parent) and parent.type in kinds.statement_parts:
                statement = parent
            found[name] = Definition(name, node, lines_of(statement), node.type in kinds.functions)
            holders.append(found[name])
        return list(found.values())

    @cached_property
    def imports(self) -> dict[Import, Node]:
        """What the file imports when it runs, each with its first statement."""
        if self.language is None:
            return {}
        nodes = (node for node in reversed(self._parsed.landmarks) if node.type in self.language.kinds.imports)
        return {each: node for node in nodes for each in self.language.imported(node)}

    @cached_property
    def test_lines(self) -> set[int]:
        """The lines, from 0, of the tests inside the file."""
        if self.language is None or self.language.test_nodes is None:
            return set()
        return {line for node in self.language.test_nodes(self.root) for line in lines_of(node)}

    @cached_property
    def split(self) -> Split:
        if not self.test_lines:
            return Split(self.text, b"")
        code = (line for number, line in enumerate(self.lines) if number not in self.test_lines)
        tests = (line for number, line in enumerate(self.lines) if number in self.test_lines)
        return Split(b"".join(code), b"".join(tests))

    def first_code(self, past_imports: bool) -> Node | None:
        """Return the first statement that is neither a docstring nor a directive, which must stay in front."""
        assert self.language
        kinds = self.language.kinds
        leading = kinds.preamble | kinds.imports if past_imports else kinds.preamble
        nodes = (node for node in self.root.named_children if not node.is_extra and node.type not in leading)
        return next((node for node in nodes if not _is_docstring(self.language, node)), None)

    def body_meaning(self, function: Definition) -> str:
        assert self.language
        return " ".join(words_of(self.language, function.node.child_by_field_name("body") or function.node))

    @cached_property
    def _parsed(self) -> _Parsed:
        if self.language is None or not self.text:
            return _Parsed(" ".join(word.text for word in self.tokens), [])
        landmarks: list[Node] = []
        return _Parsed(" ".join(words_of(self.language, self.root, landmarks)), landmarks)


def words_of(language: Language, root: Node, landmarks: list[Node] | None = None) -> Iterator[str]:
    """Yield the words of a node's meaning, and add the imports and definitions on the way to `landmarks`."""
    kinds, tests = language.kinds, test_ids(language, root)
    waiting: list[Node | str] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            if node:
                yield node
            continue
        kind = node.type
        traits = _traits(language, kind)
        if (tests and node.id in tests) or (traits.is_statement and is_inert_statement(language, node)):
            continue
        if traits.is_landmark and landmarks is not None:
            landmarks.append(node)
        if traits.is_inert:
            continue
        if kind in kinds.simplified and (simpler := language.simplify(node)) is not None:
            waiting.append(simpler)
        elif not (children := node.children):
            if node is not root or node.parent:
                waiting.append(text_of(node))
        elif kind in kinds.wrappers or node is root:
            waiting += [child for child in reversed(children) if child.type != "?"]
        else:
            yield traits.opening
            waiting.append(")")
            if "slice" in kind:
                waiting += [text_of(child) if child.type == ":" else child for child in reversed(children)]
            else:
                waiting += reversed(children)


def test_ids(language: Language, root: Node) -> set[int]:
    return {node.id for node in language.test_nodes(root)} if language.test_nodes else set()


def is_inert_statement(language: Language, node: Node) -> bool:
    return _is_docstring(language, node) or bool(language.kinds.inert_text.match(node.text or b""))


def _is_docstring(language: Language, node: Node) -> bool:
    """A directive such as "use strict" counts too."""
    return node.type == "expression_statement" and node.children[0].type in language.kinds.inert_expressions


def lines_of(node: Node) -> range:
    return range(node.start_point.row, node.end_point.row + 1)


class _Traits(NamedTuple):
    """How to read one kind of node."""

    is_inert: bool
    is_statement: bool
    is_landmark: bool
    opening: str


@cache
def _traits(language: Language, kind: str) -> _Traits:
    kinds = language.kinds
    return _Traits(
        is_inert=kind in _PUNCTUATION | kinds.inert | kinds.imports or kind.endswith("comment"),
        is_statement=kind.endswith(_STATEMENTS),
        is_landmark=kind in kinds.imports | kinds.functions | kinds.containers,
        opening=f"({dict(kinds.same_as).get(kind, kind)}",
    )


@cache
def _parser(grammar: str) -> Parser:
    module, _, function = grammar.partition(":")
    return Parser(Grammar(getattr(import_module(module), function)()))
