"""Go's syntax."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from relay_cli.languages.protocol import VERSION, Emptying, Import, Kinds, Rewriting, after_brace, field_text, text_of

grammars: Mapping[str, str] = {".go": "tree_sitter_go:language"}
checks_names = True
has_inline_tests = False
kinds = Kinds(
    functions=frozenset({"function_declaration", "method_declaration"}),
    imports=frozenset({"import_declaration"}),
    inert=frozenset({"package_clause"}),
    inert_text=re.compile(VERSION),
    same_as=(("expression_list", "tuple"),),
    preamble=frozenset({"package_clause"}),
)
# A package's tests run in its folder.
_PROBE = """
import (relayos "os"; relaystrconv "strconv"; relaysync "sync")
var relaySeen relaysync.Map
var relayFolder, _ = relayos.Getwd()
func relayHit(number int) bool {
    if _, isSeen := relaySeen.Load(number); !isSeen {
        relaySeen.Store(number, true)
        if file, err := relayos.OpenFile("§", relayos.O_WRONLY|relayos.O_APPEND|relayos.O_CREATE, 0666); err == nil {
            file.WriteString(relaystrconv.Itoa(number) + "\\t" + relayFolder + "/*\\n")
            file.Close()
        }
    }
    return false
}
"""
rewriting = Rewriting(
    never="((§) && false)",
    always="((§) || true)",
    left_out="if false { §\n}",
    wrong="",
    hit="relayHit(§)",
    probed_value="(HIT || (§))",
    support=_PROBE,
    is_compiled=True,
)


def simplify(node: Node) -> Node | str | None:
    return None


def name_of(definition: Node) -> str:
    name = field_text(definition, "name")
    if receiver := field_text(definition, "receiver"):
        owner = re.sub(r"\[.*|\W+$", "", receiver)
        return f"{re.split(r'[^A-Za-z0-9_]', owner)[-1]}.{name}"
    return name


def empty(function: Node, body: Node, statements: list[Node]) -> Emptying | None:
    result = function.child_by_field_name("result")
    types = [text_of(result)] if result else []
    if result and result.type == "parameter_list":
        if any(each.child_by_field_name("name") for each in result.named_children):
            return after_brace(body, ["if true { return };"])
        types = [text_of(each) for each in result.named_children if each.type != "comment"]
    return after_brace(body, [f"if true {{ return {', '.join(f'*new({name})' for name in types)} }};"])


def imported(node: Node) -> list[Import]:
    found = []
    for spec in _specs(node):
        module = field_text(spec, "path")[1:-1]
        name = field_text(spec, "name") or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2].removeprefix("go-")
        found.append(Import(name.strip("_."), module, "", f"import {text_of(spec)}"))
    return found


def exports_imports(path: str) -> bool:
    return False


def declared(statement: Node) -> dict[str, str]:
    if statement.type in kinds.functions:
        return {name_of(statement): text_of(statement)}
    if statement.type not in ("const_declaration", "var_declaration", "type_declaration"):
        return {}
    keyword = text_of(statement.children[0])
    return {
        text_of(name): f"{keyword} {text_of(spec)}"
        for spec in _specs(statement)
        for name in spec.children_by_field_name("name")
    }


def test_nodes(root: Node) -> list[Node]:
    return []


def _specs(declaration: Node) -> list[Node]:
    groups = (child.named_children if child.type.endswith("_list") else [child] for child in declaration.named_children)
    return [spec for group in groups for spec in group if spec.type != "comment"]
