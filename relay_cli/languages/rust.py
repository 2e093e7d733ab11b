"""Rust's syntax."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from relay_cli.languages.protocol import (
    VERSION,
    Emptying,
    Import,
    Kinds,
    Language,
    Rewriting,
    after_brace,
    field_text,
    text_of,
)

_TEST = re.compile(rb"#\[(cfg\((all\()?test\b|(\w+::)?test\b)")

kinds = Kinds(
    functions=frozenset({"function_item"}),
    containers=frozenset({"impl_item", "trait_item", "mod_item"}),
    imports=frozenset({"use_declaration"}),
    inert=frozenset({"visibility_modifier"}),
    inert_text=re.compile(
        rb"#!?\[(inline|must_use|doc|allow|warn|deny|deprecated|derive|cold|track_caller)\b|" + VERSION
    ),
    attributes=frozenset({"attribute_item"}),
    preamble=frozenset({"inner_attribute_item", "shebang"}),
)
rewriting = Rewriting(
    never="({ § } && false)",
    always="({ § } || true)",
    left_out="if false { § }",
    wrong="",
    hit=(
        "({ extern crate std as relay; use relay::io::Write as _; "
        "static ONCE: relay::sync::Once = relay::sync::Once::new(); "
        'ONCE.call_once(|| { let _ = relay::fs::OpenOptions::new().create(true).append(true).open("NOTES_FILE")'
        '.map(|mut file| file.write_all(b"§\\t\\n")); }); false })'
    ),
    probed_value="HIT || { § }",
)


def name_of(definition: Node) -> str:
    if definition.type == "impl_item":
        parts = (definition.child_by_field_name(field) for field in ("type", "trait"))
        return " as ".join(re.sub(r"<.*", "", text_of(part)) for part in parts if part)
    return field_text(definition, "name")


def empty(function: Node, body: Node, statements: list[Node]) -> Emptying | None:
    result = field_text(function, "return_type")
    value = "Ok(Default::default())" if re.match(r"(\w+::)*Result\b", result) else "Default::default()"
    return after_brace(body, [f"if true {{ return {value if result else ''}; }}", "if true { panic!() }"])


def imported(node: Node) -> list[Import]:
    found = []
    for used in _paths(node.child_by_field_name("argument"), ""):
        path, _, alias = used.partition(" as ")
        module, _, member = path.rpartition("::")
        module = re.sub(r"^((crate|self|super)(::|$))+", "./", module).replace("::", "/")
        found.append(Import(alias or member, module, member, f"use {used};"))
    return [each for each in found if each.member != "*"]


def declared(statement: Node) -> dict[str, str]:
    name = field_text(statement, "name")
    return {name: text_of(statement)} if name else {}


def test_nodes(root: Node) -> list[Node]:
    """Return the top-level items that are marked as tests, with their attributes."""
    found: list[Node] = []
    attributes: list[Node] = []
    for node in root.named_children if root.type == "source_file" else ():
        if node.type == "attribute_item":
            attributes.append(node)
        elif not node.type.endswith("comment"):
            if any(_TEST.match(attribute.text or b"") for attribute in attributes):
                found += [*attributes, node]
            attributes = []
    return found


def _paths(node: Node | None, prefix: str) -> Iterator[str]:
    if node is None or node.type.endswith("comment"):
        return
    if node.type == "scoped_use_list":
        yield from _paths(node.child_by_field_name("list"), f"{prefix}{field_text(node, 'path')}::")
    elif node.type == "use_list":
        for child in node.named_children:
            yield from _paths(child, prefix)
    else:
        yield re.sub(r"::self\b", "", prefix + " ".join(text_of(node).split()))


LANGUAGE = Language(
    grammars={".rs": "tree_sitter_rust:language"},
    kinds=kinds,
    rewriting=rewriting,
    name_of=name_of,
    empty=empty,
    imported=imported,
    declared=declared,
    is_public=lambda parts, head, text: head.startswith(b"pub "),
    test_nodes=test_nodes,
    index_files=("lib.rs", "mod.rs"),
    is_compiled=True,
)
