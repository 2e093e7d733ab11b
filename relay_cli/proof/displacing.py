"""Find the statements that are as they were, but run under another condition or in another order. No I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages.protocol import text_of
from relay_cli.languages.statements import BLOCKS, Statement

LEAVES = re.compile(r"(return|raise|throw|continue|break|panic|bail|abort|sys\.exit)\b")


class Displaced(NamedTuple):
    old: Statement
    new: Statement
    is_small_edit: bool  # nothing else in its function makes up for it


class _Branch(NamedTuple):
    holder: Statement | None
    is_in_else: bool


def of(
    counterparts: Mapping[Statement, Statement], reworked: Collection[object], edited: Collection[Statement]
) -> list[Displaced]:
    """`reworked` are the homes that have gained or lost statements, and `edited` the new statements that differ."""
    homes = defaultdict(list)
    for old, new in counterparts.items():
        if old.home == new.home and not (old.is_definition or old.only_logs or old.node.type == "decorator"):
            homes[old.home].append((old, new))
    found = []
    for home, pairs in homes.items():
        pairs.sort(key=lambda pair: pair[0].node.start_byte)
        is_in_order = all(one.node.start_byte < other.node.start_byte for (_, one), (_, other) in pairwise(pairs))
        blocks = defaultdict(list)
        for old, new in pairs:
            was, now = _branch_of(old), _branch_of(new)
            holder = counterparts.get(was.holder) if was.holder else None
            if (holder, was.is_in_else) == now:
                blocks[now].append((old, new))
            elif home not in reworked and holder not in edited and now.holder not in edited:
                found.append(Displaced(old, new, is_in_order or holder is now.holder))
            elif holder:
                found.append(Displaced(old, new, False))
        for block in blocks.values():
            for first, second in pairwise(block):
                if first[1].node.start_byte > second[1].node.start_byte:
                    both_act = all(old.core.type.startswith(("call", "await", "if")) for old, _ in (first, second))
                    is_small = both_act and (home not in reworked or bool(_names(first[1]) & _names(second[1])))
                    found += (Displaced(old, new, is_small) for old, new in (first, second))
    return found


def _names(statement: Statement) -> set[str]:
    return {text_of(leaf) for leaf in statement.leaves if leaf.type == "identifier"}


def _branch_of(statement: Statement) -> _Branch:
    """An `else` behind a branch that leaves is the same as none."""
    holder = statement.parent
    if holder is None:
        return _Branch(None, False)
    branches = holder.core.children_by_field_name("alternative")
    if not branches or statement.node.start_byte < branches[0].start_byte:
        return _Branch(holder, False)
    earlier = [each.child_by_field_name("consequence") for each in (holder.core, *branches[:-1])]
    return _branch_of(holder) if all(map(_leaves, earlier)) else _Branch(holder, True)


def _leaves(branch: Node | None) -> bool:
    while branch and branch.type in BLOCKS:
        branch = next((child for child in reversed(branch.named_children) if not child.is_extra), None)
    return bool(LEAVES.match(text_of(branch)))
