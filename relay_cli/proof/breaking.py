"""The few mutants that tell whether tests guard a new statement. No I/O."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages import syntax
from relay_cli.languages.protocol import Rewriting, text_of
from relay_cli.languages.statements import Statement
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof.mutants import Mutant
from relay_cli.proof.observations import MutationKind

MOST_OF_ONE = 6  # statement
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_COMPARISONS = ("comparison_operator", "binary_expression")
_NO_RESULT = ("self", "this", "None", "undefined", "NotImplemented")
_ACTS = re.compile(
    r"call(_expression)?|await(_expression)?|yield(_expression)?|augmented_assignment\w*|compound_assignment_expr"
    r"|update_expression|(raise|throw|break|continue|delete|inc|dec|send|defer|go)_statement|try_expression"
)
_ENDLESS, _EXIT = re.compile(r"while (True|true|1)|loop|for"), re.compile(r"\b(?:break|return)\b")
_DOES_NOTHING = re.compile(
    r"[{\s]*(return( (None|nil|undefined|false|0|\"\"))?|raise NotImplementedError.*|(Self|Default)::default\(\))?"
    r"[;}\s]*",
    re.S,
)


class Break(NamedTuple):
    kind: MutationKind
    node: Node  # what it gets wrong
    template: str  # what takes its place, with § for the node itself

    def mutant(self, path: str) -> Mutant:
        replacement = self.template.replace("§", text_of(self.node))
        return Mutant(path, self.node.start_byte, self.node.end_byte, replacement.encode())


def of(statement: Statement, changed_rows: Collection[int]) -> list[Break]:
    """The most telling first. The parts of a long statement that lie on unchanged rows are left alone."""
    if statement.is_definition or statement.only_logs:
        return []
    rewriting = statement.language.rewriting
    found = [*_of_effect(statement, rewriting), *_of_conditions(statement, rewriting), *_of_boundaries(statement)]
    own = [each for each in found if any(row in changed_rows for row in syntax.lines_of(each.node))]
    return (own or found)[:MOST_OF_ONE]


def _of_effect(statement: Statement, rewriting: Rewriting) -> Iterator[Break]:
    node, core = statement.node, statement.core
    is_value = node.parent is not None and node.parent.type == "arrow_function"
    target, value = core.child_by_field_name("left"), core.child_by_field_name("right")
    is_assignment = core.type.startswith("assignment") and value is not None
    if is_value or core.type == "return_statement":
        result = node if is_value else next((each for each in core.named_children if not each.is_extra), None)
        if result and rewriting.wrong and text_of(result) not in _NO_RESULT:
            yield Break("result", result, rewriting.wrong)
        elif statement.parent and not statement.parent.is_definition and _can_be_left_out(statement):
            yield Break("statement", node, rewriting.left_out)
    elif node.type == "decorator":
        yield Break("value", node, "")
    elif is_assignment and value and rewriting.wrong and re.fullmatch(r"\w+", text_of(target)):
        if not re.search(r"getLogger|^lambda\b|\byield\b", text_of(value)) and value.type != "assignment":
            yield Break("value", value, rewriting.wrong)
    elif _can_be_left_out(statement) and (is_assignment or _ACTS.fullmatch(core.type) or "return_" in core.type):
        is_required = re.match(r"super\((?!\)\.)|(module\.)?exports\b", text_of(node))
        if not is_required:
            yield Break("statement", node, rewriting.left_out)


def _can_be_left_out(statement: Statement) -> bool:
    """Not the value that ends a Rust block, nor what may be all that ends a loop."""
    return statement.node.type.endswith("_statement") and not _is_in_open_loop(statement)


def _is_in_open_loop(statement: Statement) -> bool:
    heads = (" ".join(each.words) for each in _holders(statement))
    return any(re.match(r"(while|loop|do)\b|for\b(?!.*(\b(range|in|of)\b|\+\+|--|\+=))", head) for head in heads)


def _ends_endless_loop(statement: Statement) -> bool:
    """Whether it holds the only ways out of a loop that has no condition."""
    loops = (each for each in _holders(statement) if _ENDLESS.fullmatch(" ".join(each.words)))
    exits = len(_EXIT.findall(text_of(statement.node)))
    return any(exits == len(_EXIT.findall(text_of(loop.node))) for loop in loops)


def _holders(statement: Statement) -> list[Statement]:
    holders = (each for each in statement.holders() if each.function == statement.function)
    return [each for each in holders if each.node.type != "labeled_statement"]


def _of_conditions(statement: Statement, rewriting: Rewriting) -> Iterator[Break]:
    for node in statement.own_nodes():
        if not (condition := condition_of(node)):
            continue
        operator = text_of(condition.child_by_field_name("operator"))
        is_loop = not re.match("if|elif|conditional|ternary", node.type)
        never = Break("never", condition, rewriting.never)
        always = Break("always", condition, rewriting.always)
        if is_loop or _ends_endless_loop(statement):
            yield never if is_loop else always
        elif operator in ("and", "&&", "or", "||"):
            is_and = operator in ("and", "&&")
            yield never if is_and else always
            for part in _parts(condition, operator):
                yield Break("part", part, rewriting.always if is_and else rewriting.never)
        else:
            yield from (never, always)


def _parts(condition: Node, operator: str) -> Iterator[Node]:
    """Yield c, b and a of `a or b or c`."""
    for part in filter(None, map(condition.child_by_field_name, ("right", "left"))):
        yield from _parts(part, operator) if text_of(part.child_by_field_name("operator")) == operator else [part]


def condition_of(node: Node) -> Node | None:
    """The expression by which a node chooses, if it is a plain one."""
    found = node.child_by_field_name("condition")
    if node.type in ("conditional_expression", "if_clause"):
        found = node.named_children[node.type != "if_clause"]
    while found and found.type == "parenthesized_expression":
        found = next((child for child in found.named_children if not child.is_extra), None)
    return None if found is None or re.match(r"let_|.*_statement", found.type) else found


def _of_boundaries(statement: Statement) -> Iterator[Break]:
    for leaf, word in zip(statement.leaves, statement.words, strict=True):
        is_comparison = word in _BOUNDARIES and leaf.parent and leaf.parent.type in _COMPARISONS
        if is_comparison and not text_of(statement.core).startswith("assert"):
            yield Break("boundary", leaf, _BOUNDARIES[word])


def emptying(source: Source, function: Definition) -> list[Mutant]:
    """Make a function return at once. Unlike a raised error, that fails only a test that looks at what it does."""
    language, body = source.language, function.node.child_by_field_name("body")
    if language is None or body is None:
        return []
    statements = [each for each in body.named_children if any(syntax.words_of(language, each))]
    if _DOES_NOTHING.fullmatch(" ".join(map(text_of, statements)) if statements else text_of(body)):
        return []
    if (edit := language.empty(function.node, body, statements)) is None:
        return []
    return [Mutant(source.path, edit.start, edit.end, text.encode()) for text in edit.replacements]
