"""TypeScript's syntax: JavaScript's, with types."""

from collections.abc import Mapping
from dataclasses import replace

from tree_sitter import Node

from relay_cli.languages import javascript
from relay_cli.languages.protocol import Emptying

grammars: Mapping[str, str] = {
    **dict.fromkeys((".ts", ".cts", ".mts"), "tree_sitter_typescript:language_typescript"),
    ".tsx": "tree_sitter_typescript:language_tsx",
}
checks_names = False  # most test runners only strip the types
has_inline_tests = False
kinds = replace(
    javascript.kinds,
    containers=javascript.kinds.containers | {"abstract_class_declaration"},
    inert=javascript.kinds.inert
    | {"type_annotation", "type_parameters", "type_arguments", "readonly", "accessibility_modifier"}
    | {"interface_declaration", "type_alias_declaration", "function_signature", "method_signature"}
    | {"ambient_declaration", "type_predicate_annotation", "asserts_annotation"},
    wrappers=javascript.kinds.wrappers | {"required_parameter", "optional_parameter"},
    simplified=frozenset({"as_expression", "satisfies_expression", "non_null_expression"}),
)
rewriting = javascript.rewriting._replace(wrong=javascript.rewriting.wrong.replace("/*TYPE*/", ": any"))

name_of = javascript.name_of
imported = javascript.imported
exports_imports = javascript.exports_imports
declared = javascript.declared
test_nodes = javascript.test_nodes


def simplify(node: Node) -> Node | str | None:
    return node.children[0]


def empty(function: Node, body: Node, statements: list[Node]) -> Emptying | None:
    # A bare `return` would not pass the type checker.
    return javascript.begin_with(body, "if (Math.random() < 1) return undefined as any;")
