"""Cut a source file into statements, each without the statements inside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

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
_ONLY_TELLS = re.compile(
    r"(await )?((self|this|cls)\.)?_*(log|logger|logging|slog|warnings|console|debug|tracing)(\.|::|\()"
    r"(?!(append|push|add|extend|insert|pop|clear)\()"  # a list may be called `log` or `warnings`
    r"|warn\(|(print|fmt\.Print\w*)\(.*(stderr|Stderr)|(trace|debug|info|warn|error|eprintln|debug_assert\w*)!",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Statement:
    """A simple statement, or the head of one that holds others: an `if` with its condition, a function's signature."""

    source: Source
    node: Node
    function: str | None  # the innermost named one that holds it
    owner: str | None  # likewise, but it may be a class
    parent: "Statement | None"

    @cached_property
    def leaves(self) -> list[Node]:
        """Its own words, less layout, comments and annotations."""
        return list(_leaves(self._language, self.node))

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(map(word_of, self.leaves))

    @cached_property
    def outline(self) -> tuple[str, ...]:
        return outline_of(self._language, self.node)

    @cached_property
    def lines(self) -> list[int]:
        """From 0."""
        return sorted({line for leaf in self.leaves for line in syntax.lines_of(leaf)})

    @cached_property
    def core(self) -> Node:
        """The node that says what it does, without what merely makes that a statement or exports it."""
        node = self.node.child_by_field_name("declaration") or self.node
        return node.named_children[0] if node.type == "expression_statement" and node.named_children else node

    @property
    def home(self) -> tuple[str, str | None]:
        return self.source.path, self.owner

    @property
    def only_tells(self) -> bool:
        """Whether it writes to a log."""
        return bool(_ONLY_TELLS.match(text_of(self.node)))

    @property
    def names_a_type(self) -> bool:
        """Whether it is an alias for annotations, such as `Rows = Sequence[Row]`."""
        return self.function is None and bool(_ALIAS.match(text_of(self.node)))

    @property
    def is_definition(self) -> bool:
        kinds = self._language.kinds
        if self.core.type in kinds.functions | kinds.containers:
            return self.node.parent is None or self.node.parent.type != "arrow_function"
        return any(each.type in kinds.functions and self._language.name_of(each) for each in self.own_nodes()[:6])

    def own_nodes(self) -> list[Node]:
        """Each node that is its own, outermost first."""
        found = [self.node]
        for node in found:
            found += own_children(self._language, node)
        return found

    def holders(self) -> Iterator["Statement"]:
        holder = self.parent
        while holder:
            yield holder
            holder = holder.parent

    @property
    def _language(self) -> Language:
        assert self.source.language
        return self.source.language


def of(source: Source) -> list[Statement]:
    """Return the statements that do something when the program runs, in the order of the file."""
    language = source.language
    if language is None or not source.text:
        return []
    definitions = {each.node.id: each for each in source.definitions}
    tests = {node.id for node in language.test_nodes(source.root)}
    found: list[Statement] = []
    waiting: list[tuple[Node, str | None, str | None, Statement | None]] = [(source.root, None, None, None)]
    while waiting:
        node, function, owner, parent = waiting.pop()
        if node.id in tests or _is_inert(language, node):
            continue
        if is_statement(language, node):
            if syntax.is_inert_statement(language, node):
                continue
            if (statement := Statement(source, node, function, owner, parent)).leaves:
                found.append(parent := statement)
        if definition := definitions.get(node.id):
            function, owner = definition.name if definition.is_function else function, definition.name
        waiting += ((child, function, owner, parent) for child in reversed(node.named_children))
    return found


def is_statement(language: Language, node: Node) -> bool:
    parent = node.parent
    if parent is None or not node.is_named or node.type in BLOCKS:
        return False
    if node.type == "if_expression" and parent.type == "expression_statement":
        return False
    if parent.type in BLOCKS or node.type in _BRANCHES or node.type.endswith("_statement"):
        return True
    if parent.type == "arrow_function":  # whose body is an expression
        return node == parent.child_by_field_name("body") and bool(language.name_of(parent))
    return parent.type == "decorated_definition" or (parent.type == "switch_case" and node.type.endswith("declaration"))


def own_children(language: Language, node: Node) -> list[Node]:
    """A node's children, less those that are statements of their own, or that say nothing."""
    return [
        child
        for child in node.children
        if child.type not in _LAYOUT or (child.type == ":" and "slice" in node.type)
        if child.type not in BLOCKS and not _is_inert(language, child) and not is_statement(language, child)
    ]


def outline_of(language: Language, root: Node) -> tuple[str, ...]:
    """A node's words, with a mark where each group of them begins. So `(a + b) * c` differs from `a + b * c`."""
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node.type in language.kinds.simplified and isinstance(simpler := language.simplify(node), Node):
            waiting.append(simpler)
        elif is_leaf(node):
            found.append(word_of(node))
        else:
            children = own_children(language, node)
            if len(children) > 1 or node.type in ("tuple", "expression_list", "call", "call_expression"):
                found.append("(")
            waiting += reversed(children)
    return tuple(found)


def word_of(leaf: Node) -> str:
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
    return not node.children or "string" in node.type or node.type in ("regex", "char_literal", "boolean_literal")


def _leaves(language: Language, root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in language.kinds.simplified and isinstance(simpler := language.simplify(node), Node):
            waiting.append(simpler)
        elif is_leaf(node):
            yield node
        else:
            waiting += reversed(own_children(language, node))


def _is_inert(language: Language, node: Node) -> bool:
    kinds = language.kinds
    return node.type in kinds.inert or node.type in kinds.imports or node.type.endswith("comment") or node.type == "->"
