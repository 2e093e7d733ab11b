"""Cut a source file into statements, each without the statements inside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from tree_sitter import Node

from relay_cli.languages import syntax
from relay_cli.languages.protocol import Language, text_of
from relay_cli.languages.syntax import Source

# The grammars agree on these names, or at least do not use one for something else.
BLOCKS = frozenset(
    ("module", "program", "source_file", "block", "statement_block", "statement_list", "declaration_list")
) | {"class_body", "switch_body", "match_block"}
_BRANCHES = frozenset(
    ("if_statement", "elif_clause", "else_clause", "except_clause", "finally_clause", "catch_clause", "decorator")
) | {"if_expression", "expression_case", "type_case", "default_case", "communication_case"}
_LAYOUT = frozenset((",", ";", ":", "(", ")", "{", "}", "\n", "else"))
_ALIAS = re.compile(r"_?[A-Z]\w*[a-z]\w* = (\w+\.)?([A-Z][a-z]\w*|list|dict|tuple|set|type)\[")
_ONLY_LOGS = re.compile(
    r"(await )?((self|this|cls)\.)?_*(log|logger|logging|slog|warnings|console|debug|tracing)(\.|::|\()"
    r"(?!(append|push|add|extend|insert|pop|clear)\()"  # a list may be called `log` or `warnings`
    r"|warn\(|(print|fmt\.Print\w*)\(.*(stderr|Stderr)|(trace|debug|info|warn|error|eprintln|debug_assert\w*)!",
    re.IGNORECASE | re.DOTALL,
)
_RECENT = 1024  # nodes whose children and words are kept, as each is asked about several times in a row


class Words(NamedTuple):
    leaves: list[Node]
    texts: tuple[str, ...]
    outline: tuple[str, ...]  # with a mark where each group begins, so that `(a + b) * c` differs from `a + b * c`


class _SortedChildren(NamedTuple):
    own: list[Node]
    to_search: list[tuple[Node, bool]]  # those that may hold a statement, each with whether it is one


@dataclass(eq=False)
class Statement:
    """A simple statement, or the head of one that holds others: an `if` with its condition, a function's signature."""

    source: Source
    language: Language
    node: Node
    function: str | None  # the innermost named one that holds it
    owner: str | None  # likewise, but it may be a class
    parent: "Statement | None"
    leaves: list[Node]  # its own words, less layout, comments and annotations
    words: tuple[str, ...]
    outline: tuple[str, ...]  # see `Words`

    def __post_init__(self) -> None:
        node, language = self.node.child_by_field_name("declaration") or self.node, self.language
        # What it does, without what merely makes that a statement or exports it
        self.core = node.named_children[0] if node.type == "expression_statement" and node.named_children else node
        if self.core.type in language.kinds.functions or self.core.type in language.kinds.containers:
            self.is_definition = self.node.parent is None or self.node.parent.type != "arrow_function"
        else:
            functions = (each for each in islice(self.own_nodes(), 6) if each.type in language.kinds.functions)
            self.is_definition = any(map(language.name_of, functions))

    @cached_property
    def lines(self) -> list[int]:
        """From 0."""
        return sorted({line for leaf in self.leaves for line in syntax.lines_of(leaf)})

    @property
    def home(self) -> tuple[str, str | None]:
        return self.source.path, self.owner

    @cached_property
    def only_logs(self) -> bool:
        """Whether it writes to a log."""
        return bool(_ONLY_LOGS.match(text_of(self.node)))

    @property
    def names_a_type(self) -> bool:
        """Whether it is an alias for annotations, such as `Rows = Sequence[Row]`."""
        return self.function is None and bool(_ALIAS.match(text_of(self.node)))

    def own_nodes(self) -> Iterator[Node]:
        """Each node that is its own, outermost first."""
        found = [self.node]
        for node in found:
            yield node
            found += own_children(self.language, node)

    def holders(self) -> Iterator["Statement"]:
        holder = self.parent
        while holder:
            yield holder
            holder = holder.parent


def of(source: Source) -> list[Statement]:
    """Return the statements that do something when the program runs, in the order of the file."""
    language = source.language
    if language is None or not source.text:
        return []
    definitions, tests = {each.node.id: each for each in source.definitions}, syntax.test_ids(language, source.root)
    found: list[Statement] = []
    waiting: list[tuple[Node, bool, str | None, str | None, Statement | None]]
    waiting = [(source.root, False, None, None, None)]
    while waiting:
        node, is_statement, function, owner, parent = waiting.pop()
        if node.id in tests or (is_statement and syntax.is_inert_statement(language, node)):
            continue
        if is_statement and (words := own_words(language, node)).leaves:
            found.append(parent := Statement(source, language, node, function, owner, parent, *words))
        if definition := definitions.get(node.id):
            function, owner = definition.name if definition.is_function else function, definition.name
        for child, is_statement in reversed(_children(language, node).to_search):
            waiting.append((child, is_statement, function, owner, parent))
    return found


def own_children(language: Language, node: Node) -> list[Node]:
    """A node's children, less those that are statements of their own, or that say nothing."""
    return _children(language, node).own


@lru_cache(maxsize=_RECENT)
def own_words(language: Language, root: Node) -> Words:
    """A node's words, less those of the statements inside it."""
    leaves, texts, outline, waiting = [], [], [], [root]
    while waiting:
        node = waiting.pop()
        if node.type in language.kinds.simplified and isinstance(simpler := language.simplify(node), Node):
            waiting.append(simpler)
        elif is_leaf(node):
            leaves.append(node)
            texts.append(word := _word_of(node))
            outline.append(word)
        else:
            children = _children(language, node).own
            if len(children) > 1 or node.type in ("tuple", "expression_list", "call", "call_expression"):
                outline.append("(")
            waiting += reversed(children)
    return Words(leaves, tuple(texts), tuple(outline))


@lru_cache(maxsize=_RECENT)
def _children(language: Language, node: Node) -> _SortedChildren:
    kind, own, to_search = node.type, [], []
    body = node.child_by_field_name("body") if kind == "arrow_function" and language.name_of(node) else None
    for child in node.children:
        role = _role(language, kind, child.type, child.is_named)
        if role == "own" and body and child == body:  # an arrow function's expression
            role = "statement"
        if role == "own":
            own.append(child)
        if role == "statement" or (role != "inert" and child.child_count and child.is_named):
            to_search.append((child, role == "statement"))
    return _SortedChildren(own, to_search)


@cache
def _role(language: Language, parent: str, kind: str, is_named: bool) -> Literal["inert", "block", "statement", "own"]:
    """What one kind of node is to its parent."""
    is_layout = kind in _LAYOUT and not (kind == ":" and "slice" in parent)
    if is_layout or kind in language.kinds.inert | language.kinds.imports | {"->"} or kind.endswith("comment"):
        return "inert"
    if kind in BLOCKS:
        return "block"
    if not is_named or (parent, kind) == ("expression_statement", "if_expression"):
        return "own"
    if parent in BLOCKS or parent == "decorated_definition" or kind in _BRANCHES or kind.endswith("_statement"):
        return "statement"
    return "statement" if parent == "switch_case" and kind.endswith("declaration") else "own"


def _word_of(leaf: Node) -> str:
    text = text_of(leaf)
    if "{" in text and any(child.type in ("interpolation", "template_substitution") for child in leaf.children):
        return _without_layout(leaf)
    return '"' + text.lstrip("uU")[1:-1] if leaf.type == "string" and text.lstrip("uU")[:1] in "'\"" else text


def _without_layout(node: Node) -> str:
    """Return a string with code in it, less the spaces that a formatter may put into that code."""
    prints_its_code = any(child.type == "=" for child in node.children) and node.type == "interpolation"
    if not node.children or prints_its_code or node.type in ("string_content", "format_specifier"):
        return text_of(node)
    return "".join(map(_without_layout, node.children))


def is_leaf(node: Node) -> bool:
    return not node.child_count or "string" in node.type or node.type in ("regex", "char_literal", "boolean_literal")
