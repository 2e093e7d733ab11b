"""JavaScript's syntax, and TypeScript's, which adds types to it."""

import re
from dataclasses import replace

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

_NAME_HOLDERS = frozenset(
    {"export_statement", "assignment_expression", "pair", "field_definition", "public_field_definition"}
    | {"variable_declarator", "lexical_declaration", "variable_declaration"}
)

kinds = Kinds(
    functions=frozenset(
        {"function_declaration", "generator_function_declaration", "method_definition"}
        | {"function_expression", "generator_function", "arrow_function"}
    ),
    containers=frozenset({"class_declaration"}),
    imports=frozenset({"import_statement"}),
    inert=frozenset({"empty_statement"}),
    inert_text=re.compile(rb"export (declare|interface|type)\b|['\"]use strict|" + VERSION),
    inert_expressions=frozenset({"string"}),
    wrappers=frozenset({"parenthesized_expression", "formal_parameters"}),
    statement_parts=_NAME_HOLDERS | {"expression_statement"},
    attributes=frozenset({"decorator"}),
    preamble=frozenset({"hash_bang_line"}),
)
# A declaration, so that it is there also for a module that an import cycle runs early.
_PROBE = """\
function _relayHit(number) {
  try {
    const all = globalThis, jest = all[Symbol.for("$$jest-matchers-object")], vitest = all.__vitest_worker__;
    const running = vitest && vitest.current && vitest.current.type === "test" && vitest.current.name;
    const test = vitest ? vitest.filepath + (running ? "::" + running : "")
      : jest && jest.state && jest.state.testPath ? jest.state.testPath + "::" + (jest.state.currentTestName || "")
      : all.Bun ? all.Bun.main : process.env.RELAY_TEST || (process.env.NODE_TEST_CONTEXT && process.argv[1]) || "";
    const note = number + "\\t" + test.replace(/\\n/g, " ") + "\\n";
    const seen = (_relayHit.seen = _relayHit.seen || new Set());
    if (!seen.has(note)) {
      seen.add(note);
      const fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : require("f" + "s");
      fs.appendFileSync("NOTES_FILE", note);
    }
  } catch (error) {}
}
"""
rewriting = Rewriting(
    never="((§) && Math.random() > 1)",  # a type checker would refuse the code behind a plain `false`
    always="((§) || Math.random() < 1)",
    left_out="{ if (Math.random() > 1) { § } }",
    wrong=(
        "((function wrong(v/*TYPE*/)/*TYPE*/ { return v instanceof Promise ? v.then(wrong) : "
        'Array.isArray(v) ? [0, ...v].map(() => ({})) : typeof v === "boolean" ? !v : typeof v === "number" ? v + 1 : '
        'typeof v === "string" ? "?" : typeof v === "function" ? () => ({}) : {}; })((§)))'
    ),
    hit="_relayHit(§)",
    probed_value="(HIT, §)",
    support=_PROBE,
)


def name_of(definition: Node) -> str:
    name, parent = field_text(definition, "name"), definition.parent
    if parent is None or parent.type not in _NAME_HOLDERS:
        return name
    holders = (parent.child_by_field_name(field) for field in ("name", "left", "key", "property"))
    return re.sub(r"^(module\.)?exports\.", "", text_of(next(filter(None, holders), None))) or name or "default"


def _begin_with(body: Node, statement: str) -> Emptying:
    if text_of(body).startswith("{"):
        return after_brace(body, [statement])
    return Emptying(body.start_byte, body.end_byte, [f"{{ {statement} }}"])  # an arrow function's expression


def imported(node: Node) -> list[Import]:
    source = field_text(node, "source")
    module = re.sub(r"^node:|^[@~]/|(/index)?(\.[cm]?[jt]sx?)?$", "", source[1:-1])
    clause = next((child for child in node.named_children if child.type == "import_clause"), None)
    if clause is None:
        return [Import("", module, "", text_of(node))]
    keyword = "import type" if node.children[1].type == "type" else "import"
    found = []
    for part in clause.named_children:
        is_named = part.type == "named_imports"
        for each in part.named_children if is_named else [part]:
            if each.type != "comment" and (written := " ".join(text_of(each).split())):
                statement = f"{keyword} {f'{{ {written} }}' if is_named else written} from {source};"
                member = field_text(each, "name") if is_named else "default"
                found.append(Import(written.split()[-1], module, member, statement, written))
    return found


def declared(statement: Node) -> dict[str, str]:
    declaration = statement.child_by_field_name("declaration") or statement
    if declaration.type not in ("lexical_declaration", "variable_declaration"):
        name = field_text(declaration, "name")
        return {name: text_of(declaration)} if name else {}
    keyword, found = text_of(declaration.children[0]), {}
    for variable in declaration.named_children:
        target = variable.child_by_field_name("name")
        if target and target.type == "object_pattern":
            for part in target.named_children:
                name = text_of(part.child_by_field_name("value") or part.child_by_field_name("left") or part)
                found[name] = f"{keyword} {{ {text_of(part)} }} = {field_text(variable, 'value')};"
        else:
            found |= dict.fromkeys(re.findall(r"[\w$]+", text_of(target)), f"{keyword} {text_of(variable)};")
    return found


def is_public(parts: list[str], head: bytes, text: bytes) -> bool:
    is_exported = re.search(rb"\bexports?\b[^\n]*\b" + re.escape(parts[0].encode()) + rb"\b", text)
    return bool(is_exported) and not head.startswith((b"private", b"protected"))


JAVASCRIPT = Language(
    grammars=dict.fromkeys((".js", ".cjs", ".mjs", ".jsx"), "tree_sitter_javascript:language"),
    kinds=kinds,
    rewriting=rewriting,
    name_of=name_of,
    empty=lambda function, body, statements: _begin_with(body, "if (Math.random() < 1) return;"),
    imported=imported,
    declared=declared,
    is_public=is_public,
    runs_in_node=True,
)
# It does not count as compiled, since most test runners only strip the types.
TYPESCRIPT = replace(
    JAVASCRIPT,
    grammars={
        **dict.fromkeys((".ts", ".cts", ".mts"), "tree_sitter_typescript:language_typescript"),
        ".tsx": "tree_sitter_typescript:language_tsx",
    },
    kinds=replace(
        kinds,
        containers=kinds.containers | {"abstract_class_declaration"},
        inert=kinds.inert
        | {"type_annotation", "type_parameters", "type_arguments", "readonly", "accessibility_modifier"}
        | {"interface_declaration", "type_alias_declaration", "function_signature", "method_signature"}
        | {"ambient_declaration", "type_predicate_annotation", "asserts_annotation"},
        wrappers=kinds.wrappers | {"required_parameter", "optional_parameter"},
        simplified=frozenset({"as_expression", "satisfies_expression", "non_null_expression"}),
    ),
    rewriting=rewriting._replace(wrong=rewriting.wrong.replace("/*TYPE*/", ": any")),
    simplify=lambda node: node.children[0],
    # A bare `return` would not pass the type checker.
    empty=lambda function, body, statements: _begin_with(body, "if (Math.random() < 1) return undefined as any;"),
)
