"""Go's syntax."""

import re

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
        file, err := relayos.OpenFile("NOTES_FILE", relayos.O_WRONLY|relayos.O_APPEND|relayos.O_CREATE, 0666)
        if err == nil {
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
    support_file="relay_probes.go",
)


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


def _specs(declaration: Node) -> list[Node]:
    groups = (child.named_children if child.type.endswith("_list") else [child] for child in declaration.named_children)
    return [spec for group in groups for spec in group if spec.type != "comment"]


LANGUAGE = Language(
    grammars={".go": "tree_sitter_go:language"},
    kinds=kinds,
    rewriting=rewriting,
    name_of=name_of,
    empty=empty,
    imported=imported,
    declared=declared,
    is_public=lambda parts, head, text: all(part[:1].isupper() for part in parts),
    platform_files=re.compile(r"_(windows|darwin|linux|\w*bsd|solaris|plan9|android|ios|js|wasm|arm64|amd64)\.go$"),
    is_compiled=True,
)
