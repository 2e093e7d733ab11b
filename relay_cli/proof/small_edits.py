"""Find the small edits between two versions of a statement: an operator, a constant, an argument, a base class."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages.protocol import text_of
from relay_cli.languages.statements import Statement, is_leaf, own_children, own_words

MOST = 3  # a statement with more has been rewritten
_LITERAL = re.compile(r"integer|float|number|true|false|none|null|nil|regex|.*string.*|\w+_literal")
_LISTS = re.compile(
    r"argument_list|arguments|list|array|set|tuple|dictionary|object|(array|generator)_expression|\w+_comprehension"
)
_ORDER_MATTERS = ("-", "/", "//", "%", "**", "<", "<=", ">", ">=", "in", "not in", "<<", ">>")
_NAMES_SOMETHING_ELSE = ("function", "attribute", "property", "field")  # the grammars' fields
_WRAPPERS = re.compile(r"(boolean|binary|not|unary)_(operator|expression)|await(_expression)?|tuple")
_OPERATOR = re.compile(r"[-+*/%<>=!&|^?]+|and|or|not|in|not in|is|is not")
# One of these is nearly always put for another as a tidy-up.
_ALIKE = ({"==", "is", "==="}, {"!=", "is not", "!=="}, {"=", ":="})
_REPORTS_A_FAULT = re.compile(
    r"raise |throw |assert |.*(\b(panic|Errorf|errors\.New|expect|warn\w*|bail|ensure)!?\(|Error\()", re.S
)
_TEXT_FOR_PEOPLE = re.compile(r"\W*(help|help_text|description|epilog|doc|message|msg|verbose_name\w*)\W*[=:]")


class SmallEdit(NamedTuple):
    start: int  # in the new file
    end: int
    old: str
    needs_brackets: bool = False  # to mean the same in its new place

    @property
    def code(self) -> str:
        return f"({self.old})" if self.needs_brackets else self.old


@dataclass
class Difference:
    edits: list[SmallEdit] = field(default_factory=list)
    is_rewritten: bool = False  # it differs in more than these, and than its messages


class Names(NamedTuple):
    old: Collection[str]  # the words of the function as it was
    new: Collection[str]
    redefined: Collection[str]  # the functions whose parameters the change alters
    renamed: Collection[str]  # the names that the change brings in or does away with


def between(old: Statement, new: Statement, names: Names) -> Difference:
    if new.core.type in new.language.kinds.containers and old.core.type == new.core.type:
        return _of_bases(old.core, new.core, names)
    finder = _Finder(new, names)
    finder.compare(old.core, new.core)
    return Difference([], True) if len(finder.found.edits) > MOST else finder.found


def _of_bases(old: Node, new: Node, names: Names) -> Difference:
    """All that lies between a class's name and its body."""

    def bases(node: Node) -> tuple[int, int, str]:
        name, body = node.child_by_field_name("name") or node, node.child_by_field_name("body")
        head = [child.end_byte for child in node.children if child != body and child.type not in (":", "comment")]
        start, end = name.end_byte, max([name.end_byte, *head])
        return start, end, (node.text or b"")[start - node.start_byte : end - node.start_byte].decode(errors="replace")

    def words(text: str) -> list[str]:
        text = re.sub(r"\bobject\b|(Generic|Protocol)\[.*?\]|\[.*?\]|<.*>|implements .*|#.*", "", text)
        return ["" if word in names.renamed else word for word in re.findall(r"\w+", text)]

    (_, _, before), (start, end, after) = bases(old), bases(new)
    return Difference([SmallEdit(start, end, before)] if words(before) != words(after) else [])


class _Finder:
    def __init__(self, new: Statement, names: Names) -> None:
        self._language, self._source, self._names = new.language, new.source, names
        self._is_message = bool(_REPORTS_A_FAULT.match(text_of(new.core)))
        self.found = Difference()

    def compare(self, old: Node, new: Node) -> None:
        old, new = self._bare(old), self._bare(new)
        if self._words(old) == self._words(new):
            return
        before, after = own_children(self._language, old), own_children(self._language, new)
        if _is_async(old) != _is_async(new) and old.type == new.type and new.type in self._language.kinds.functions:
            if "await" not in text_of(new):  # else it could not be otherwise
                end = new.children[1].start_byte if _is_async(new) else new.start_byte
                self.found.edits.append(SmallEdit(new.start_byte, end, "async " if _is_async(old) else ""))
            self.found.is_rewritten = True
        elif self._is_other_default(old, new) or self._is_regrouped(old, new):
            self._add(old, new)
        elif is_leaf(old) and is_leaf(new):
            self._compare_words(old, new)
        elif self._wraps(old, new) or self._wraps(new, old):
            self._add(old, new, needs_brackets=True)
        elif old.type == new.type and _LISTS.fullmatch(new.type) and len(before) != len(after):
            self._compare_lists(old, new)
        elif old.type == new.type and len(before) == len(after) and not is_leaf(new):
            self._compare_children(before, after)
        else:
            self.found.is_rewritten = True

    def _is_other_default(self, old: Node, new: Node) -> bool:
        if new.parent is None or not re.search("default_parameter|required_parameter|t_pattern", new.parent.type):
            return False
        is_default = _field_of(new) in ("value", "right") and old.type != new.type
        return is_default and not {*self._words(old), *self._words(new)} & {*self._names.renamed}

    def _is_regrouped(self, old: Node, new: Node) -> bool:
        """Whether an expression has the same parts, in other groups or in an order that matters."""
        before, after = ([*map(self._words, own_children(self._language, node))] for node in (old, new))
        if sorted(before) == sorted(after) and old.type == new.type and len(after) > 1:
            is_positional = "argument" in new.type and not any("=" in words for words in after)
            is_redefined = _callee(new) in self._names.redefined
            return (is_positional and not is_redefined) or new.type == "slice" or after[1][-1] in _ORDER_MATTERS
        is_wrapper = any(_WRAPPERS.fullmatch(node.type) for node in (old, new))
        return is_wrapper and [*map(text_of, self._leaves(old))] == [*map(text_of, self._leaves(new))]

    def _compare_children(self, before: list[Node], after: list[Node]) -> None:
        """An operator counts only between operands that are the same, but for their names."""
        if sorted(map(self._words, before)) == sorted(map(self._words, after)):  # only their order differs
            self.found.is_rewritten = True
            return
        pairs = list(zip(before, after, strict=True))
        has_other_operator = any(not one.is_named and text_of(one) != text_of(other) for one, other in pairs)
        if has_other_operator and any(self._shape(one) != self._shape(other) for one, other in pairs):
            self.found.is_rewritten = True
            return
        for one, other in pairs:
            self.compare(one, other)

    def _compare_words(self, old: Node, new: Node) -> None:
        before, after, names = text_of(old), text_of(new), self._names
        if _LITERAL.fullmatch(old.type) and _LITERAL.fullmatch(new.type):
            is_text = "string" in old.type and "string" in new.type
            if is_text and (self._is_message or _TEXT_FOR_PEOPLE.match(text_of(new.parent))):
                return
            is_same_number = _number(before) is not None and _number(before) == _number(after)
            if is_same_number and "string" not in (old.type, new.type):
                return
            is_small = _plain(before) != _plain(after)
        elif _OPERATOR.fullmatch(before) and _OPERATOR.fullmatch(after):
            is_small = not any({before, after} <= alike for alike in _ALIKE)
        else:  # one variable for another, where both were there before and still are
            is_constant = before.isupper() and after.isupper() and old.type == new.type
            is_small = old.type == new.type == "identifier" and before in names.new and after in names.old
            is_small = is_small or (is_constant and new.parent is not None and "." in text_of(new.parent))
            if _field_of(new) in _NAMES_SOMETHING_ELSE and old.type == new.type:  # as `min` for `max`
                is_small = is_small or not (before in names.renamed or after in names.renamed)
        if is_small:
            self._add(old, new)
        else:
            self.found.is_rewritten = True

    def _compare_lists(self, old: Node, new: Node) -> None:
        before, after = ([*map(self._words, own_children(self._language, node))] for node in (old, new))
        tags = {tag for tag, *_ in SequenceMatcher(None, before, after, autojunk=False).get_opcodes()} - {"equal"}
        takes = self._parameters_of(_callee(new))
        if takes is not None and takes <= len(after) and before[: len(after)] == after:
            return  # JavaScript ignores the arguments that a function has no parameter for
        if len(tags) == 1 and "replace" not in tags and _callee(new) not in self._names.redefined:
            self._add(old, new)
        else:
            self.found.is_rewritten = True

    def _parameters_of(self, name: str) -> int | None:
        """How many a function of this file has, if that is all that it can take."""
        found = (each.node for each in self._source.definitions if each.name.rpartition(".")[2] == name)
        function = next(found, None) if name else None
        parameters = function and function.child_by_field_name("parameters")
        if not parameters or re.search(r"\.\.\.|\*", text_of(parameters)) or "arguments" in text_of(function):
            return None
        return len(parameters.named_children)

    def _wraps(self, outer: Node, inner: Node) -> bool:
        """Whether `outer` is `inner` with something joined to it, as `a and b` or `not a` is."""
        parts = map(self._bare, own_children(self._language, outer))
        return bool(_WRAPPERS.fullmatch(outer.type)) and self._words(inner) in map(self._words, parts)

    def _add(self, old: Node, new: Node, needs_brackets: bool = False) -> None:
        self.found.edits.append(SmallEdit(new.start_byte, new.end_byte, text_of(old), needs_brackets))

    def _bare(self, node: Node) -> Node:
        while node.type == "parenthesized_expression" and len(node.named_children) == 1:
            node = node.named_children[0]
        return node

    def _leaves(self, node: Node) -> list[Node]:
        found, waiting = [], [node]
        while waiting:
            if is_leaf(node := waiting.pop()):
                found.append(node)
            else:
                waiting += reversed(own_children(self._language, node))
        return found

    def _words(self, node: Node) -> tuple[str, ...]:
        return own_words(self._language, node).outline

    def _shape(self, node: Node) -> list[bool]:
        return [leaf.is_named for leaf in self._leaves(node)]


def shape_of(statement: Statement) -> tuple[str, ...]:
    """What stays the same when only its operators and constants change."""
    pairs = zip(statement.leaves, statement.words, strict=True)
    return tuple("" if _LITERAL.fullmatch(leaf.type) or _OPERATOR.fullmatch(word) else word for leaf, word in pairs)


def _is_async(function: Node) -> bool:
    return bool(function.children) and function.children[0].type == "async"


def _callee(arguments: Node) -> str:
    names = re.findall(r"\w+", text_of(arguments.prev_named_sibling)) if "argument" in arguments.type else []
    return names[-1] if names else ""


def _field_of(node: Node) -> str | None:
    return node.parent.field_name_for_child(node.parent.children.index(node)) if node.parent else None


def _number(literal: str) -> int | None:
    """The value of a whole number in any base. Beside a number, a letter in single quotes is one too."""
    if len(literal) == 3 and literal[0] == "'":
        return ord(literal[1])
    try:
        return int(literal, 0)
    except ValueError:
        return None


def _plain(literal: str) -> str:
    """A literal, less the ways of spelling it, and less the code that a template holds."""
    if re.match(r"(?i)r?fr?['\"]|`", literal):
        literal = re.sub(r"\$?\{[^{}]*\}", "{}", literal)
    literal = literal.replace("\\\\", "\\")
    return re.sub(r"""^[a-zA-Z]{0,2}['"`]+|['"`]+$|\\(?=['"`])|(?<=\d)_|\.0+$""", "", literal)
