"""Sort a change's statements: new, rewritten, slightly edited, removed, or only moved. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from relay_cli.languages import statements
from relay_cli.languages.protocol import text_of
from relay_cli.languages.statements import Statement
from relay_cli.proof import hunks, small_edits
from relay_cli.proof.behaviour import Sources
from relay_cli.proof.small_edits import Difference, Names

_TELLING = 6  # a statement with fewer words, such as `return None`, may stand twice by chance
_MOST_PAIRED = 50  # of the statements that one run of new ones replaces
_LEAVES = re.compile(r"(return|raise|throw|continue|break|panic|bail|abort|sys\.exit)\b")


@dataclass
class Changed:
    """A statement that is not as it was."""

    new: Statement
    old: Statement | None = None
    difference: Difference = field(default_factory=lambda: Difference([], True))
    replaces_code: bool = False  # it stands where other statements stood


@dataclass
class Comparison:
    changed: list[Changed] = field(default_factory=list)
    removed: list[Statement] = field(default_factory=list)  # whole, and with nothing in their place
    unwrapped: list[Statement] = field(default_factory=list)  # heads that are gone, though what they held is there
    counterparts: dict[Statement, Statement] = field(default_factory=dict)  # new by old
    present: dict[str, list[Statement]] = field(default_factory=dict)  # by path: all that the new side has
    reached: list[str] = field(default_factory=list)  # the files that were read in time


def compare(sources: Sources, has_time: Callable[[], bool]) -> Comparison:
    found, gone, replaced = Comparison(), list[Statement](), set[Statement]()
    names: dict[Statement, tuple[set[str], set[str]]] = {}
    held: dict[Statement, list[Statement]] = defaultdict(list)
    for path, pair in sources.items():
        if not has_time():
            break
        found.reached.append(path)
        old, new = statements.of(pair.old), statements.of(pair.new)
        found.present[path] = new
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
    gone = _take_out_moves(found, gone)
    redefined = {name for each in found.changed if each.old and each.new.is_definition for name in each.new.words[:4]}
    for one in found.changed:
        if one.old:
            one.difference = small_edits.between(one.old, one.new, Names(*names[one.new], redefined))
    _sort_removals(found, gone, replaced, held, arrived)
    return found


def _by_owner(every: Sequence[Statement]) -> dict[str | None, list[Statement]]:
    groups = defaultdict(list)
    for each in every:
        groups[each.owner].append(each)
    return groups


def _words_of(every: Sequence[Statement]) -> set[str]:
    return {word for each in every for word in each.words}


def _align(
    found: Comparison, replaced: set[Statement], old: Sequence[Statement], new: Sequence[Statement]
) -> Iterator[Statement]:
    """Add the statements of one function that differ, and yield the old ones that have no counterpart."""
    left, right = ([" ".join(each.words).encode(errors="replace") for each in side] for side in (old, new))
    old_start = new_start = 0
    for match in [*hunks.matches(left, right), hunks.Match(len(old), len(new), 0)]:
        removed, unpaired = list(old[old_start : match.old]), []
        for each in new[new_start : match.new]:
            if partner := _most_alike(each, removed):
                removed.remove(partner)
                found.counterparts[partner] = each
                found.changed.append(Changed(each, partner, replaces_code=True))
            else:
                unpaired.append(Changed(each))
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

    best = max(candidates[:_MOST_PAIRED], key=likeness, default=None)
    return best if best and likeness(best) >= 0.5 else None


def _name(definition: Statement) -> str:
    return next((text_of(leaf) for leaf in definition.leaves if leaf.type.endswith("identifier")), "")


def _take_out_moves(found: Comparison, gone: list[Statement]) -> list[Statement]:
    """Drop what only moved, and pair what moved with a small edit. Returns the old statements that are left."""
    by_words, by_shape = defaultdict(list), defaultdict(list)
    for each in gone:
        by_words[each.words].append(each)
        by_shape[small_edits.shape_of(each)].append(each)
    taken, left = set[Statement](), []
    sizes, known = Counter[object](), Counter[object]()
    for one in found.changed:
        home = (one.new.source.path, one.new.owner)
        sizes[home] += 1
        known[home] += small_edits.shape_of(one.new) in by_shape
    for one in found.changed:
        home = (one.new.source.path, one.new.owner)
        is_telling = len(one.new.words) >= _TELLING or sizes[home] == known[home] or one.new.node.type == "decorator"
        same = (each for each in by_words[one.new.words] if each not in taken)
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
    return is_telling or (old.source.path, old.owner) == (new.source.path, new.owner)


def _name_of_decorated(decorator: Statement) -> str:
    node = decorator.node.next_named_sibling
    while node and node.type == "decorator":
        node = node.next_named_sibling
    return text_of(node.child_by_field_name("name")) if node else ""


def _sort_removals(
    found: Comparison,
    gone: Sequence[Statement],
    replaced: set[Statement],
    held: dict[Statement, list[Statement]],
    arrived: Sequence[Statement],
) -> None:
    """Keep the removals that should show in what the program does."""
    missing = set(gone)
    fresh = [each.new for each in found.changed if not each.old]
    rewritten = {(each.source.path, each.owner) for each in fresh}
    new_words = _words_of(arrived)
    new_forms = {_form(each) for each in fresh}
    for each in gone:
        if (each.parent in missing and all(inner in missing for inner in held[each.parent])) or each.only_tells:
            continue
        inside = held[each]
        is_whole = all(inner in missing for inner in inside)
        is_rewritten = (each.source.path, each.owner) in rewritten
        if each.is_definition:
            is_needed = is_whole and _is_called_unseen(each)
        elif each.node.type == "decorator":
            is_needed = True
        elif not is_whole:
            if each.core.type.startswith(("if", "with", "try")) and not is_rewritten and each.function:
                found.unwrapped.append(each)
            continue
        elif each.core.type.startswith("if") and inside and _LEAVES.match(text_of(inside[-1].core)):
            is_needed = _form(each) not in new_forms and not _has_moved(inside[-1], new_words)
        else:
            is_busy = any(not inner.only_tells for inner in inside) or not inside
            is_needed = is_busy and each not in replaced and not _has_moved(each, new_words) and _is_used(each, found)
            is_needed = is_needed and not (is_rewritten and not each.core.type.startswith(("call", "await")))
        if is_needed:
            found.removed.append(each)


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
    """Whether the language or a base class calls a method, so that nothing needs to name it."""
    is_special = re.fullmatch(r"__(?!repr|init__)\w+__", _name(definition))
    text = text_of(definition.node)
    return bool(definition.owner) and bool(is_special or ("super" in text and text.count("\n") > 1))


def _is_used(old: Statement, found: Comparison) -> bool:
    """False for a variable, a field or a setting that nothing in its file mentions any more."""
    assert old.source.language
    target = old.core.child_by_field_name("left")
    names = [*old.source.language.declared(old.node)] or re.findall(r"\w+$", text_of(target))
    if not names or (old.owner and not old.function):  # a framework reads a class's attributes
        return old.function is not None or old.owner is not None or old.core.type.startswith(("call", "if"))
    present = found.present.get(old.source.path, ())
    scope = present if "." in text_of(target) else [each for each in present if old.function in (None, each.function)]
    return bool({*names} & _words_of(scope))
