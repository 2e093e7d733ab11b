"""What the experiments need to know of each language's syntax tree."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser


@dataclass(frozen=True)
class Language:
    grammar: str  # "module:function"
    functions: frozenset[str]
    containers: frozenset[str]  # the nodes that hold methods
    inert: frozenset[str]  # the nodes that do nothing when the program runs
    inert_text: re.Pattern[bytes]  # and statements that begin like this
    early_returns: Callable[[Node], list[str]]  # statements that make a function do nothing, best first

    def parse(self, source: bytes) -> Node:
        return _parser(self.grammar).parse(source).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _go_returns(function: Node) -> list[str]:
    result = function.child_by_field_name("result")
    types = [text_of(result)] if result else []
    if result and result.type == "parameter_list":
        if any(each.child_by_field_name("name") for each in result.named_children):
            return ["if true { return };"]
        types = [text_of(each) for each in result.named_children if each.type != "comment"]
    return [f"if true {{ return {', '.join(f'*new({name})' for name in types)} }};"]


def _rust_returns(function: Node) -> list[str]:
    result = text_of(function.child_by_field_name("return_type"))
    value = "Ok(Default::default())" if re.match(r"(\w+::)*Result\b", result) else "Default::default()"
    return [f"if true {{ return {value if result else ''}; }}", "if true { panic!() }"]


_VERSION = rb"(?i:(export |pub |const |var |let |static )*_*version_*\b[^\n(=]*=\s*\(?[\d'\"])"
_PYTHON = Language(
    "tree_sitter_python:language",
    frozenset({"function_definition"}),
    frozenset({"class_definition"}),
    frozenset(
        {"type", "type_parameter", "type_alias_statement", "pass_statement", "ellipsis", "line_continuation"}
        | {"import_statement", "import_from_statement", "future_import_statement"}
    ),
    re.compile(
        rb"__(all|author|lazy_modules)__\b|if (\w+\.)?TYPE_CHECKING:|@(\w+\.)?overload\s|\w+: (\w+\.)?TypeAlias\b"
        rb"|\w+ = (\w+\.)?(TypeVar|ParamSpec|NewType|Union|Optional|Literal|Callable)[(\[]|" + _VERSION
    ),
    lambda function: ["return"],
)
_SCRIPT_FUNCTIONS = frozenset(
    {"function_declaration", "generator_function_declaration", "method_definition"}
    | {"function_expression", "generator_function", "arrow_function"}
)
_SCRIPT_CONTAINERS = frozenset({"class_declaration", "abstract_class_declaration"})
_SCRIPT_INERT = frozenset(
    {"import_statement", "empty_statement", "type_annotation", "type_parameters", "type_arguments", "readonly"}
    | {"interface_declaration", "type_alias_declaration", "function_signature", "method_signature"}
    | {"accessibility_modifier", "ambient_declaration", "type_predicate_annotation", "asserts_annotation"}
)
_SCRIPT_TEXT = re.compile(rb"export (declare|interface|type)\b|['\"]use strict|" + _VERSION)


def _script(grammar: str, early_return: str) -> Language:
    return Language(
        grammar, _SCRIPT_FUNCTIONS, _SCRIPT_CONTAINERS, _SCRIPT_INERT, _SCRIPT_TEXT, lambda _: [early_return]
    )


_TYPED_RETURN = "if (Math.random() < 1) return undefined as any;"  # a bare `return` would not pass the type checker
_BY_SUFFIX = {
    ".py": _PYTHON,
    **dict.fromkeys(
        (".js", ".cjs", ".mjs", ".jsx"), _script("tree_sitter_javascript:language", "if (Math.random() < 1) return;")
    ),
    **dict.fromkeys((".ts", ".cts", ".mts"), _script("tree_sitter_typescript:language_typescript", _TYPED_RETURN)),
    ".tsx": _script("tree_sitter_typescript:language_tsx", _TYPED_RETURN),
    ".go": Language(
        "tree_sitter_go:language",
        frozenset({"function_declaration", "method_declaration"}),
        frozenset(),
        frozenset({"import_declaration", "package_clause"}),
        re.compile(_VERSION),
        _go_returns,
    ),
    ".rs": Language(
        "tree_sitter_rust:language",
        frozenset({"function_item"}),
        frozenset({"impl_item", "trait_item", "mod_item"}),
        frozenset({"use_declaration", "visibility_modifier"}),
        re.compile(rb"#!?\[(inline|must_use|doc|allow|warn|deny|deprecated|derive|cold|track_caller)\b|" + _VERSION),
        _rust_returns,
    ),
}


def of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


@cache
def _parser(grammar: str) -> Parser:
    module, _, function = grammar.partition(":")
    return Parser(Grammar(getattr(import_module(module), function)()))
