"""Read a source file: its functions, the tests inside it, and what it does apart from how it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from relay_cli.proof import languages
from relay_cli.proof.languages import Language, text_of

# Nodes that only wrap another, and tokens that a formatter adds or drops
_WRAPPERS = {
    "parenthesized_expression",
    "typed_parameter",
    "required_parameter",
    "optional_parameter",
    "formal_parameters",
}
_TYPE_CASTS = {"as_expression", "satisfies_expression", "non_null_expression"}
_PUNCTUATION = {",", ";", ":", "(", ")", "->", "'", '"', "\n", "string_end"}
_SAME_AS = {"typed_default_parameter": "default_parameter", "expression_list": "tuple", "pattern_list": "tuple_pattern"}
_STATEMENT_PARTS = {
    *("decorated_definition", "export_statement", "expression_statement", "assignment_expression", "pair"),
    *(
        "variable_declarator",
        "lexical_declaration",
        "variable_declaration",
        "field_definition",
        "public_field_definition",
    ),
}
_RUST_TEST = re.compile(rb"#\[(cfg\((all\()?test\b|(\w+::)?test\b)")


@dataclass(frozen=True)
class Definition:
    """A function, or something that holds functions."""

    name: str  # with those that hold it: "Client.fetch"
    node: Node
    lines: range  # from 0, with its decorators
    is_function: bool


def meaning(path: str, source: bytes) -> str:
    """The source without comments, layout, annotations, imports and tests. Two with the same meaning do the same."""
    if language := languages.of(path):
        return meaning_of(language, language.parse(source))
    from pygments import lexers, token, util  # type: ignore[import-untyped]

    try:
        tokens = lexers.get_lexer_for_filename(path).get_tokens(source.decode(errors="replace"))
    except util.ClassNotFound:
        return source.decode(errors="replace")
    is_comment = (token.Comment, token.Comment.Single, token.Comment.Multiline)  # and not C's preprocessor
    return " ".join(text for kind, text in tokens if text.strip() and kind not in is_comment)


def imports_in_use(path: str, source: bytes) -> set[str]:
    """What a Python or JavaScript file imports and uses when it runs, wherever that comes from."""
    if (language := languages.of(path)) is None:
        return set()
    found, waiting = set(), [root := language.parse(source)]
    words = set(meaning_of(language, root).split())
    while waiting:
        node = waiting.pop()
        if node.type in ("import_statement", "import_from_statement"):
            found |= {text_of(name) for name in node.children_by_field_name("name")}
        elif node.type in ("import_clause", "named_imports"):
            found |= {text_of(name) for name in node.named_children if name.type not in ("named_imports", "comment")}
        waiting += node.named_children
    return {" ".join(name.split()) for name in found if name.split()[-1].partition(".")[0] in words}


def meaning_of(language: Language, root: Node) -> str:
    words, tests = [], {node.id for node in _test_nodes(root)}
    waiting: list[Node | str] = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            words.append(node)
        elif node.id in tests or _is_inert(language, node):
            continue
        elif inner := _without_type_cast(node):
            waiting.append(inner)
        elif node.type == "string_start":
            words.append(text_of(node).lower().strip("u'\""))
        elif node.type == "string_content" or not node.children:
            words.append(text_of(node) if node.parent else "")
        elif node.type in _WRAPPERS or node is root:
            waiting += (child for child in reversed(node.children) if child.type != "?")
        else:
            waiting += [")", *reversed(node.children), f"({_SAME_AS.get(node.type, node.type)}"]
    return " ".join(filter(None, words))


def definitions(language: Language, root: Node) -> list[Definition]:
    """The named functions and their containers, outermost first, less any tests."""
    found: dict[str, Definition] = {}
    tests, waiting = {node.id for node in _test_nodes(root)}, [(root, "")]
    while waiting:
        node, outer = waiting.pop()
        if node.id in tests or _is_inert(language, node):
            continue
        if node.type in language.functions | language.containers and (name := _name(node)):
            name = f"{outer}.{name}" if outer else name
            while name in found:  # such as a property's setter
                name += "'"
            statement = node
            while statement.parent and statement.parent.type in _STATEMENT_PARTS:
                statement = statement.parent
            found[name] = Definition(name, node, _lines(statement), node.type in language.functions)
            outer = name
        waiting += ((child, outer) for child in reversed(node.named_children))
    return list(found.values())


def test_lines(path: str, source: bytes) -> set[int]:
    """The lines, from 0, of the tests inside a source file. Only Rust keeps them there."""
    language = languages.of(path)
    if not (language and path.endswith(".rs")):
        return set()
    return {line for node in _test_nodes(language.parse(source)) for line in _lines(node)}


def split_tests(path: str, source: bytes) -> tuple[bytes, bytes]:
    """A source file's code, and the tests inside it."""
    inside, lines = test_lines(path, source), list(enumerate(source.splitlines(keepends=True)))
    return b"".join(line for n, line in lines if n not in inside), b"".join(line for n, line in lines if n in inside)


def _test_nodes(root: Node) -> Iterator[Node]:
    """Rust's top-level items that are marked as tests, with their attributes."""
    attributes: list[Node] = []
    for node in root.named_children if root.type == "source_file" else ():
        if node.type == "attribute_item" or node.type.endswith("comment"):
            attributes += [node] * (node.type == "attribute_item")
            continue
        if any(_RUST_TEST.match(attribute.text or b"") for attribute in attributes):
            yield from (*attributes, node)
        attributes = []


def _is_inert(language: Language, node: Node) -> bool:
    if node.type in _PUNCTUATION:
        return not (node.type == ":" and node.parent and "slice" in node.parent.type)
    if node.type.endswith("comment") or node.type in language.inert:
        return True
    if node.type == "expression_statement" and node.children[0].type in ("string", "ellipsis"):
        return True  # a docstring, or a directive
    is_statement = node.type.endswith(("_statement", "_declaration", "_item", "decorated_definition"))
    return is_statement and bool(language.inert_text.match(node.text or b""))


def _without_type_cast(node: Node) -> Node | None:
    if node.type in _TYPE_CASTS:
        return node.children[0]
    if node.type == "call" and text_of(node.children[0]) in ("cast", "t.cast", "typing.cast"):
        return next(reversed(node.children[-1].named_children), None)
    return None


def _name(node: Node) -> str:
    if node.type == "impl_item":
        parts = (node.child_by_field_name(field) for field in ("type", "trait"))
        return " as ".join(re.sub(r"<.*", "", text_of(part)) for part in parts if part)
    name = text_of(node.child_by_field_name("name"))
    if receiver := node.child_by_field_name("receiver"):
        owner = re.sub(r"\[.*|\W+$", "", text_of(receiver))
        return f"{re.split(r'[^A-Za-z0-9_]', owner)[-1]}.{name}"
    if node.parent and node.parent.type in _STATEMENT_PARTS - {"decorated_definition", "expression_statement"}:
        holders = (node.parent.child_by_field_name(field) for field in ("name", "left", "key", "property"))
        return re.sub(r"^(module\.)?exports\.", "", text_of(next(filter(None, holders), None))) or name or "default"
    return name


def _lines(node: Node) -> range:
    return range(node.start_point.row, node.end_point.row + 1)
