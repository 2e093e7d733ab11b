"""Python's syntax."""

import re

from tree_sitter import Node

from relay_cli.languages.protocol import VERSION, Emptying, Import, Kinds, Language, Rewriting, field_text, text_of

kinds = Kinds(
    functions=frozenset({"function_definition"}),
    containers=frozenset({"class_definition"}),
    imports=frozenset({"import_statement", "import_from_statement"}),
    inert=frozenset(
        {"type", "type_parameter", "type_alias_statement", "pass_statement", "ellipsis", "line_continuation"}
        | {"future_import_statement", "string_end"}
    ),
    inert_text=re.compile(
        rb"__(all|author|lazy_modules)__\b|if (\w+\.)?TYPE_CHECKING:|@(\w+\.)?overload\s|\w+: (\w+\.)?TypeAlias\b"
        rb"|\w+ = (\w+\.)?(TypeVar|ParamSpec|NewType|Union|Optional|Literal|Callable)[(\[]|" + VERSION
    ),
    inert_expressions=frozenset({"string", "ellipsis"}),
    wrappers=frozenset({"parenthesized_expression", "typed_parameter"}),
    simplified=frozenset({"call", "string_start", "string_content"}),
    same_as=(
        ("typed_default_parameter", "default_parameter"),
        ("expression_list", "tuple"),
        ("pattern_list", "tuple_pattern"),
    ),
    statement_parts=frozenset({"decorated_definition"}),
    preamble=frozenset({"future_import_statement"}),
)
# A test may mock `open` or `os`, so the probe holds on to what it needs. pytest names its test in the environment.
_PROBE = """\
import os, sys
def make(open_file=os.open, write=os.write, close=os.close, environ=os.environ, modules=sys.modules, seen=set()):
    def watch_unittest(case):
        def run(test, *arguments, original=case.run, **options):
            name = getattr(modules.get(type(test).__module__), "__file__", None)
            environ["RELAY_TEST"] = "%s::unittest %s" % (name, test.id())
            try:
                return original(test, *arguments, **options)
            finally:
                environ.pop("RELAY_TEST", None)
        case.run, case.is_watched_by_relay = run, True
    case = getattr(modules.get("unittest"), "TestCase", None)
    if case and "_pytest" not in modules and not hasattr(case, "is_watched_by_relay"):
        watch_unittest(case)
    def hit(number):
        try:
            note = number, environ.get("PYTEST_CURRENT_TEST") or environ.get("RELAY_TEST") or ""
            if note not in seen:
                seen.add(note)
                file = open_file("NOTES_FILE", FLAGS, 0o666)
                write(file, ("%d\\t%s\\n" % note).encode("utf-8", "replace"))
                close(file)
        except Exception:
            pass
    return hit
FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT
"""
rewriting = Rewriting(
    never="((§) and False)",
    always="((§) or True)",
    left_out="pass",
    wrong=(  # with no builtin's name, since the code may have given that to a variable
        '(lambda v: {"bool": lambda: not v, "int": lambda: v + 1, "float": lambda: v * 2 + 1, "str": lambda: "?", '
        '"bytes": lambda: b"?", "list": lambda: [... for _ in (0, *v)], "dict": lambda: {"?": ...}, '
        '"tuple": lambda: (*(... for _ in v),) or (...,)}.get(v.__class__.__name__, lambda: ...)())((§))'
    ),
    hit="_relay_hit(§)",
    probed_value="(HIT or (§))",
    support=f'_relay_hit = (lambda names: exec({_PROBE!r}, names) or names["make"]())({{}})\n',
)


def simplify(node: Node) -> Node | str | None:
    if node.type == "string_start":
        return text_of(node).lower().strip("u'\"")
    if node.type == "string_content":
        return text_of(node)
    if node.children[0].text in (b"cast", b"t.cast", b"typing.cast"):
        return next(reversed(node.children[-1].named_children), None)
    return None


def name_of(definition: Node) -> str:
    return field_text(definition, "name")


def empty(function: Node, body: Node, statements: list[Node]) -> Emptying | None:
    if not statements:
        return None
    return Emptying(statements[0].start_byte, body.end_byte, ["return; yield" if _yields(body) else "return"])


def imported(node: Node) -> list[Import]:
    source = field_text(node, "module_name")
    found = []
    for each in node.children_by_field_name("name"):
        written = " ".join(text_of(each).split())
        member, name = written.partition(" ")[0], written.rpartition(" ")[2].partition(".")[0]
        if source:
            found.append(Import(name, _as_path(source), member, f"from {source} import {written}", written))
        else:
            found.append(Import(name, _as_path(member), member, f"import {written}", written))
    if any(child.type == "wildcard_import" for child in node.children):
        found.append(Import("", _as_path(source), "*", text_of(node)))
    return found


def declared(statement: Node) -> dict[str, str]:
    definition = statement.child_by_field_name("definition") or statement
    if definition.type in kinds.functions | kinds.containers:
        return {name_of(definition): text_of(statement)}
    if statement.type == "expression_statement" and statement.children[0].type == "assignment":
        target = field_text(statement.children[0], "left")
        if not re.search(r"[.\[]", target):
            return dict.fromkeys(re.findall(r"\w+", target), text_of(statement))
    return {}


def _as_path(module: str) -> str:
    dots = len(module) - len(module.lstrip("."))
    start = "./" + "../" * (dots - 1) if dots else ""
    return start + module[dots:].replace(".", "/")


def _yields(body: Node) -> bool:
    waiting = [body] if b"yield" in (body.text or b"") else []
    while waiting:
        node = waiting.pop()
        if node.type == "yield":
            return True
        waiting += (child for child in node.named_children if child.type != "function_definition")
    return False


LANGUAGE = Language(
    grammars={".py": "tree_sitter_python:language"},
    kinds=kinds,
    rewriting=rewriting,
    name_of=name_of,
    empty=empty,
    imported=imported,
    declared=declared,
    is_public=lambda parts, head, text: True,
    simplify=simplify,
    index_files=("__init__.py",),
    has_braces=False,
)
