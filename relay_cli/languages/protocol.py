"""What Relay needs to know of a language's syntax tree."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tree_sitter import Node

VERSION = rb"(?i:(export |pub |const |var |let |static )*_*version_*\b[^\n(=]*=\s*\(?[\d'\"])"


@dataclass(frozen=True, eq=False)
class Kinds:
    """The grammar's kinds of node, by what they are to Relay."""

    functions: frozenset[str]
    imports: frozenset[str]
    inert: frozenset[str]  # they do nothing when the program runs
    inert_text: re.Pattern[bytes]  # nor do statements that begin like this
    inert_expressions: frozenset[str] = frozenset()  # nor these, as statements of their own
    containers: frozenset[str] = frozenset()  # they hold methods
    wrappers: frozenset[str] = frozenset({"parenthesized_expression"})  # they mean what their children do
    simplified: frozenset[str] = frozenset()  # see `Language.simplify`
    same_as: tuple[tuple[str, str], ...] = ()
    statement_parts: frozenset[str] = frozenset()  # they lie between a function and the statement that defines it
    attributes: frozenset[str] = frozenset()  # they belong to the node after them
    preamble: frozenset[str] = frozenset()  # they must come before any import


class Rewriting(NamedTuple):
    """The code by which a statement is broken or watched. § stands for what it is put around."""

    never: str  # a condition that is false. It is still worked out, as it may define a name
    always: str
    left_out: str
    wrong: str  # another value of the same type; empty where the compiler leaves no general way
    hit: str  # notes that probe § ran, and is false
    probed_value: str  # has the value of §, after HIT
    support: str  # what `hit` needs, given the file for its notes
    has_braces: bool = True
    is_compiled: bool = False


class Import(NamedTuple):
    name: str  # what the file calls it. Empty for an import that is there for its side effects
    module: str  # with slashes between its parts, and "./" or "../" in front if it is relative
    member: str  # what the module calls it
    statement: str  # one that imports this alone
    written: str = ""  # such as "floor as round_down", where adding or dropping an import can alter a run


class Emptying(NamedTuple):
    """The edits that make a function do nothing."""

    start: int
    end: int
    replacements: list[str]  # best first


class Language(Protocol):
    grammars: Mapping[str, str]  # "module:function" for each suffix
    kinds: Kinds
    rewriting: Rewriting
    checks_names: bool  # whether a name that is not defined stops the build
    has_inline_tests: bool  # whether tests are kept inside source files

    def simplify(self, node: Node) -> Node | str | None:
        """Return the node or the word that means the same as one of `kinds.simplified`, if any does."""

    def name_of(self, definition: Node) -> str:
        """Return the name of a function or container. Empty if it has none."""

    def empty(self, function: Node, body: Node, statements: list[Node]) -> Emptying | None:
        """Make a function return at once. `statements` are those of its body that do something."""

    def imported(self, node: Node) -> list[Import]:
        """Return what one of `kinds.imports` brings in."""

    def exports_imports(self, path: str) -> bool:
        """Whether a file imports names for others to use."""

    def declared(self, statement: Node) -> dict[str, str]:
        """Return the names that a statement defines, each with the code that defines it."""

    def test_nodes(self, root: Node) -> list[Node]:
        """Return the tests inside a source file."""


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def after_brace(body: Node, statements: list[str]) -> Emptying:
    """Put one of these statements first in a block."""
    return Emptying(body.start_byte + 1, body.start_byte + 1, [f" {statement} " for statement in statements])
