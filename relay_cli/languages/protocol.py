"""What Relay needs to know of a language's syntax tree."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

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
    support: str = ""  # what `hit` needs. In either, NOTES_FILE stands for the file that takes the notes
    support_file: str = ""  # holds the support for a whole package, where each file cannot have its own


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


@dataclass(frozen=True, eq=False)
class Language:
    grammars: Mapping[str, str]  # "module:function" for each suffix
    kinds: Kinds
    rewriting: Rewriting
    name_of: Callable[[Node], str]  # a function or container; empty if it has no name
    # Makes a function return at once, given its node, its body, and those of its statements that do something
    empty: Callable[[Node, Node, list[Node]], Emptying | None]
    imported: Callable[[Node], list[Import]]  # what one of `kinds.imports` brings in
    declared: Callable[[Node], dict[str, str]]  # the names that a statement defines, each with its code
    # Whether other modules may use a definition, given the parts of its name, its first line, and its file's text
    is_public: Callable[[list[str], bytes, bytes], bool]
    simplify: Callable[[Node], Node | str | None] = lambda node: None  # what means the same as a `kinds.simplified`
    test_nodes: Callable[[Node], list[Node]] | None = None  # finds the tests, if they are kept inside source files
    index_files: tuple[str, ...] = ()  # they import names for others to use
    platform_files: re.Pattern[str] | None = None  # they are built for one platform only
    has_braces: bool = True
    is_compiled: bool = False  # so a name that is not defined stops the build
    runs_in_node: bool = False


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    return text_of(node.child_by_field_name(field))


def after_brace(body: Node, statements: list[str]) -> Emptying:
    """Put one of these statements first in a block."""
    return Emptying(body.start_byte + 1, body.start_byte + 1, [f" {statement} " for statement in statements])
