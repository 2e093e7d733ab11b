"""Sort a change's statements: new, rewritten, slightly edited, removed, or only moved. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from relay_cli.languages import statements
from relay_cli.languages.protocol import text_of
from relay_cli.languages.statements import Statement
from relay_cli.languages.syntax import Source
from relay_cli.proof import breaking, displacing, hunks, small_edits
from relay_cli.proof.behaviour import Sources
from relay_cli.proof.displacing import Displaced
from relay_cli.proof.small_edits import Difference, Names

_TELLING = 6  # a statement with fewer words, such as `return None`, may stand twice by chance
_MOST_PAIRED = 50  # of the statements that one run of new ones replaces
_ROUTE = re.compile(r"""@[\w.]+\(\s*['"]/""")
_SETTINGS = re.compile(r"(^|/)(settings|config|conf)(/|\.py$)")


@dataclass
class ChangedStatement:
    """A statement that is not as it was."""

    new: Statement
    old: Statement | None = None
    difference: Difference = field(default_factory=lambda: Difference([], True))
    replaces_code: bool = False  # it stands where other statements stood


@dataclass
class StatementChanges:
    changed: list[ChangedStatement] = field(default_factory=list)
    removed: list[Statement] = field(default_factory=list)  # whole, and with nothing in their place
    unwrapped: list[Statement] = field(default_factory=list)  # heads that are gone, though what they held is there
    displaced: list[Displaced] = field(default_factory=list)
    counterparts: dict[Statement, Statement] = field(default_factory=dict)  # new by old
    reworked: set[Statement] = field(default_factory=set)  # of `removed`: new code may stand for them
    renamed: set[str] = field(default_factory=set)  # the names that the change brings in or does away with
    words: dict[tuple[str, str | None], set[str]] = field(default_factory=dict)  # by path and function; None for all
    reached: list[str] = field(default_factory=list)  # the files that were read in time


def compare(sources: Sources, has_time: Callable[[], bool]) -> StatementChanges:
    found, gone, replaced = StatementChanges(), list[Statement](), set[Statement]()
    names: dict[Statement, tuple[set[str], set[str]]] = {}
    held: dict[Statement, list[Statement]] = defaultdict(list)
    gained = Counter[str]()
    for path, pair in sources.items():
        if not has_time():
            break
        found.reached.append(path)
        old, new = statements.of(pair.old), statements.of(pair.new)
        found.words[path, None] = _words_of(new)
        for each in new:
            found.words.setdefault((path, each.function), set()).update(each.words)
        gained.update(word for each in new for word in each.words if word.isidentifier())
        gained.subtract(word for each in old for word in each.words if word.isidentifier())
        found.renamed |= _names_in(pair.old) ^ _names_in(pair.new)
        for each in old:
            for holder in each.holders():
                held[holder].append(each)
        before, after = _by_owner(old), _by_owner(new)
        for owner in dict.fromkeys([*after, *before]):
            count = len(found.changed)
            gone += _align(found, replaced, before[owner], after[owner])
            if len(found.changed) > count:
                words = _words_of(before[owner]), _words_of(after[owner])
                names |= dict.fromkeys((each.new for each in found.changed[count:]), words)
    arrived = [each.new for each in found.changed]
    gone = gone and _take_out_moves(found, gone)
    found.changed = [one for one in found.changed if one.replaces_code or not _is_needless_return(one.new)]
    _pair_renamed_functions(found)
    found.renamed |= {name for name, count in gained.items() if abs(count) > 1}  # where it is set, and where it is used
    redefined = {name for each in found.changed if each.old and each.new.is_definition for name in each.new.words[:4]}
    for one in found.changed:
        if one.old:
            one.difference = small_edits.between(one.old, one.new, Names(*names[one.new], redefined, found.renamed))
    grown, edited = {one.new.home for one in found.changed if not one.old}, {one.new for one in found.changed}
    found.displaced = displacing.of(found.counterparts, grown | {each.home for each in gone}, edited)
    if gone:
        _sort_removals(found, gone, replaced, held, _Additions(found.changed, arrived))
    for each in found.removed:
        if each.home in grown or (each.parent and found.counterparts.get(each.parent) in edited):
            found.reworked.add(each)
    return found


def _names_in(source: Source) -> set[str]:
    return {each.name.rpartition(".")[2] for each in source.definitions} | {each.name for each in source.imports}


def _pair_renamed_functions(found: StatementChanges) -> None:
    """A function that is gone has a new name, if a new one holds its statements."""
    fresh = {one.new for one in found.changed if not one.old and one.new.is_definition}
    for old, new in list(found.counterparts.items()):
        if old.parent and new.parent and new.parent in fresh and old.parent.is_definition:
            found.counterparts.setdefault(old.parent, new.parent)


def _by_owner(every: Sequence[Statement]) -> dict[str | None, list[Statement]]:
    groups = defaultdict(list)
    for each in every:
        groups[each.owner].append(each)
    return groups


def _words_of(every: Sequence[Statement]) -> set[str]:
    return {word for each in every for word in each.words}


def _align(
    found: StatementChanges, replaced: set[Statement], old: Sequence[Statement], new: Sequence[Statement]
) -> Iterator[Statement]:
    """Add the statements of one function that differ, and yield the old ones that have no counterpart."""
    left, right = ([" ".join(each.outline).encode(errors="replace") for each in side] for side in (old, new))
    old_start = new_start = 0
    for match in [*hunks.matches(left, right), hunks.Match(len(old), len(new), 0)]:
        removed, unpaired = list(old[old_start : match.old]), []
        for each in new[new_start : match.new]:
            if partner := _most_alike(each, removed):
                removed.remove(partner)
                found.counterparts[partner] = each
                found.changed.append(ChangedStatement(each, partner, replaces_code=True))
            else:
                unpaired.append(ChangedStatement(each))
        for one in unpaired:
            one.replaces_code = bool(removed)
        found.changed += unpaired
        replaced.update(removed if unpaired else ())
        yield from removed
        old_start, new_start = match.old + match.size, match.new + match.size
        found.counterparts.update(zip(old[match.old : old_start], new[match.new : new_start], strict=True))


def _most_alike(new: Statement, candidates: Sequence[Statement]) -> Statement | None:
    def likeness(old: Statement) -> float:
        if old.core.type != new.core.type and not any("await" in each.core.type for each in (old, new)):
            return 0
        if new.is_definition:
            return float(_name(old) == _name(new))
        return SequenceMatcher(None, old.words[:200], new.words[:200]).ratio()

    alike = {old: score for old in candidates[:_MOST_PAIRED] if (score := likeness(old)) >= 0.5}
    return max(alike, key=alike.__getitem__, default=None)


def _name(definition: Statement) -> str:
    return next((text_of(leaf) for leaf in definition.leaves if leaf.type.endswith("identifier")), "")


def _take_out_moves(found: StatementChanges, gone: list[Statement]) -> list[Statement]:
    """Drop what only moved, and pair what moved with a small edit. Returns the old statements that are left."""
    by_words, by_shape = defaultdict(list), defaultdict(list)
    for each in gone:
        by_words[each.outline].append(each)
        by_shape[small_edits.shape_of(each)].append(each)
    taken, left = set[Statement](), []
    sizes, known = Counter[object](), Counter[object]()
    for one in found.changed:
        sizes[one.new.home] += not one.new.is_definition
        known[one.new.home] += not one.new.is_definition and small_edits.shape_of(one.new) in by_shape
    for one in found.changed:
        home = one.new.home
        is_telling = len(one.new.words) >= _TELLING or sizes[home] == known[home] or one.new.node.type == "decorator"
        same = (each for each in by_words[one.new.outline] if each not in taken)
        alike = (each for each in by_shape[small_edits.shape_of(one.new)] if each not in taken)
        moved = next((each for each in same if _may_have_moved(each, one.new, is_telling)), None)
        if moved and not one.old:
            taken.add(moved)
            found.counterparts[moved] = one.new
            continue
        if is_telling and not one.old and not one.new.is_definition and (edited := next(alike, None)):
            taken.add(edited)
            one.old, found.counterparts[edited] = edited, one.new
        left.append(one)
    found.changed = left
    return [each for each in gone if each not in taken]


def _may_have_moved(old: Statement, new: Statement, is_telling: bool) -> bool:
    if old.node.type == "decorator":  # which must have stayed with its function
        return _name_of_decorated(old) == _name_of_decorated(new)
    return is_telling or old.home == new.home


def _name_of_decorated(decorator: Statement) -> str:
    node = decorator.node.next_named_sibling
    while node and node.type == "decorator":
        node = node.next_named_sibling
    return text_of(node.child_by_field_name("name")) if node else ""


class _Additions:
    """What the new code has that may stand for a statement that is gone."""

    def __init__(self, changed: Sequence[ChangedStatement], arrived: Sequence[Statement]) -> None:
        self._words = _words_of(arrived)
        imports = (each for each in arrived if not each.owner and "require" in each.words)
        self._required = {(each.source.path, name) for each in imports for name in each.language.declared(each.node)}
        self._forms = {_form(one.new) for one in changed if not one.old}
        self._fresh_words: dict[object, set[str]] = defaultdict(set)  # these two by home
        self._conditions: dict[object, set[tuple[str, ...]]] = defaultdict(set)
        for one in changed:
            self._conditions[one.new.home] |= _conditions(one.new) - (_conditions(one.old) if one.old else set())
            if not one.old:
                self._fresh_words[one.new.home].update(one.new.words)

    def are_beside(self, old: Statement) -> bool:
        return old.home in self._fresh_words

    def choose_as(self, head: Statement) -> bool:
        tested = _conditions(head)
        return bool(tested) and tested <= self._conditions[head.home]

    def guard_as(self, head: Statement, last: Statement) -> bool:
        return _form(head) in self._forms or _has_moved(last, self._words)

    def stand_for(self, old: Statement) -> bool:
        is_required_instead = any((old.source.path, name) in self._required for name in old.language.declared(old.node))
        if is_required_instead or _has_moved(old, self._words):
            return True
        if old.core.type.startswith(("call", "await")):
            return bool({"with", "using"} & self._words and {"close", "release"} & {*old.words})
        if self.are_beside(old):
            target = re.findall(r"\w+$", text_of(old.core.child_by_field_name("left")))
            return not target or target[0] in self._fresh_words[old.home]
        is_in_choice = old.core.type.startswith("return") and bool(self._conditions[old.home])
        return is_in_choice and {*old.words} <= self._words  # as `return 2` is in `return 1 if a else 2`


def _sort_removals(
    found: StatementChanges,
    gone: Sequence[Statement],
    replaced: set[Statement],
    held: dict[Statement, list[Statement]],
    additions: _Additions,
) -> None:
    """Keep the removals that should show in what the program does."""
    missing = set(gone)
    rewritten = {one.old for one in found.changed if one.difference.is_rewritten}
    hoisted = {(each.new.home, each.new.outline) for each in found.displaced}
    pairs = found.counterparts.items()
    # The branches that kept none of their statements, as when a condition is turned round
    turned = {one.old for one in found.changed if one.old and one.old.core.type.startswith("if")}
    turned -= {old.parent for old, new in pairs if old.parent and found.counterparts.get(old.parent) is new.parent}
    kept = {(each.home, each.outline) for each in found.counterparts.values()}
    emptied = {each for each in gone if all(inner in missing for inner in held[each])}
    for each in gone:
        if each.parent in emptied or each.only_logs or additions.choose_as(each) or _is_needless_return(each):
            continue
        if each.parent and each.parent in missing and additions.choose_as(each.parent):
            continue
        inside = held[each]
        if each.is_definition:
            is_needed = each in emptied and _is_called_unseen(each)
        elif each.node.type == "decorator":
            is_needed = True
        elif each not in emptied:
            is_rewritten = additions.are_beside(each) or not rewritten.isdisjoint(inside)
            if each.core.type.startswith(("if", "with", "try")) and not is_rewritten and each.function:
                found.unwrapped.append(each)
            continue
        elif each.core.type.startswith("if") and inside and displacing.LEAVES.match(text_of(inside[-1].core)):
            is_needed = not additions.guard_as(each, inside[-1])
        else:
            is_busy = any(not inner.only_logs for inner in inside) or not inside
            is_replaced = each in replaced or (each.home, each.outline) in hoisted or additions.stand_for(each)
            is_merged = each.parent in turned and (each.home, each.outline) in kept  # with its twin in another branch
            is_needed = is_busy and not (is_replaced or is_merged) and _is_used(each, found)
        if is_needed:
            found.removed.append(each)


def _is_needless_return(statement: Statement) -> bool:
    """Whether it returns nothing, where its Python function ends anyway."""
    holder = next((each for each in statement.holders() if not each.core.type.startswith(("if", "elif"))), None)
    is_last = holder is not None and holder.is_definition and holder.node.end_byte == statement.node.end_byte
    return is_last and statement.words in (("return",), ("return", "None"))


def _conditions(statement: Statement) -> set[tuple[str, ...]]:
    """What it tests, with `a and not b` as `a` and `b`."""
    found, waiting = set(), list(filter(None, map(breaking.condition_of, statement.own_nodes())))
    while waiting:
        node = waiting.pop()
        is_joined = text_of(node.child_by_field_name("operator")) in ("and", "or", "&&", "||", "!")
        if is_joined or node.type in ("not_operator", "parenthesized_expression"):
            waiting += node.named_children
        else:
            found.add(statements.own_words(statement.language, node).outline)
    return found


def _form(statement: Statement) -> tuple[str, ...]:
    """What stays the same when its variables are renamed."""
    return tuple("" if leaf.type == "identifier" else text_of(leaf) for leaf in statement.leaves)


def _has_moved(old: Statement, new_words: set[str]) -> bool:
    """Whether the new code has what is particular to it: its messages, or else its names."""
    pairs = list(zip(old.leaves, old.words, strict=True))
    messages = {word for leaf, word in pairs if "string" in leaf.type}
    names = {word for leaf, word in pairs if leaf.type.endswith("identifier")}
    return bool(messages or names) and (messages or names) <= new_words


def _is_called_unseen(definition: Statement) -> bool:
    """Whether the language, a base class or a router calls a function, so that nothing needs to name it."""
    holder = definition.node.parent
    if holder and holder.type == "decorated_definition" and _ROUTE.search(text_of(holder)):
        return True
    is_special = re.fullmatch(r"__(?!repr|init__)\w+__", _name(definition))
    text = text_of(definition.node)
    return bool(definition.owner) and bool(is_special or ("super" in text and text.count("\n") > 1))


def _is_used(old: Statement, found: StatementChanges) -> bool:
    """False for a variable, a field or a setting that nothing in its file mentions any more."""
    target = old.core.child_by_field_name("left")
    names = [*old.language.declared(old.node)] or re.findall(r"\w+$", text_of(target))
    if not names or (old.owner and not old.function):  # a framework reads a class's attributes
        return old.function is not None or old.owner is not None or old.core.type.startswith(("call", "if"))
    if not old.owner and _SETTINGS.search(old.source.path) and not {*names} & found.renamed:
        return names[0].isupper()  # and its settings
    scope = None if "." in text_of(target) else old.function
    return not found.words.get((old.source.path, scope), set()).isdisjoint(names)
