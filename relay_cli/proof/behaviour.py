"""Tell whether a change alters what source code does. No I/O."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from relay_cli.languages.protocol import Import
from relay_cli.languages.syntax import Source


class Pair(NamedTuple):
    """A file before and after the change. Its text is empty where it is not there."""

    old: Source
    new: Source


Sources = Mapping[str, Pair]


def changes(sources: Sources) -> bool:
    """Whether there is more to a change than comments, layout, annotations, versions and files that moved."""
    if changes_code(sources):
        return True
    moves = _moves(sources)
    moved_away = {move.old.path for move in moves}
    stayed = [
        pair
        for path, pair in sources.items()
        if path not in moved_away and pair.old.text and pair.old.meaning == pair.new.meaning
    ]
    return any(_changes_imports(pair, moves) for pair in (*stayed, *moves))


def changes_code(sources: Sources) -> bool:
    """Whether the code, or the imported names that it uses, differ. Where those names come from is not looked at."""
    can_have_moved = any(pair.old.text for pair in sources.values())
    for old, new in sources.values():
        if not can_have_moved and new.meaning:
            return True
        if old.text and new.text:
            is_edited = old.meaning and new.meaning and old.meaning != new.meaning
            if is_edited or _names_in_use(old) != _names_in_use(new):
                return True
    before = Counter(pair.old.meaning for pair in sources.values() if pair.old.meaning)
    return before != Counter(pair.new.meaning for pair in sources.values() if pair.new.meaning)


def _names_in_use(source: Source) -> set[str]:
    words = set(source.meaning.split())
    return {each.written for each in source.imports if each.written and each.name in words}


def _moves(sources: Sources) -> list[Pair]:
    """Pair each file that lost its code with one that gained it, of the same name if there is one."""
    arrivals: dict[str, list[Source]] = defaultdict(list)
    for old, new in sources.values():
        if new.text and (not old.text or old.meaning != new.meaning):
            arrivals[new.meaning].append(new)
    found = []
    for old, new in sources.values():
        if old.text and (not new.text or old.meaning != new.meaning) and (waiting := arrivals[old.meaning]):
            name = posixpath.basename(old.path)
            index = next((n for n, each in enumerate(waiting) if posixpath.basename(each.path) == name), 0)
            found.append(Pair(old, waiting.pop(index)))
    return found


def _changes_imports(pair: Pair, moves: Sequence[Pair]) -> bool:
    old, new = _imports_in_use(pair.old), _imports_in_use(pair.new)

    def is_same(before: Import, after: Import) -> bool:
        if (before.name, before.member) != (after.name, after.member):
            return False
        was, now = _located(pair.old, before), _located(pair.new, after)
        if before.module == after.module or was == now:
            return True
        if before.module.startswith(".") != after.module.startswith(".") and _is_one_module(was, now):
            return True
        return any(_names_file(was, move.old.path) and _names_file(now, move.new.path) for move in moves)

    # Tidying `use` lines into a wildcard, or out of one, adds and drops names without altering anything.
    one_sided = {each.name for each in old} ^ {each.name for each in new}
    lost, gained = (
        [each for each in imports if each.name not in one_sided or each.written or not each.name]
        for imports in (old - new, new - old)
    )
    return any(not any(is_same(before, after) for after in new) for before in lost) or any(
        not any(is_same(before, after) for before in old) for after in gained
    )


def _imports_in_use(source: Source) -> set[Import]:
    if source.language and posixpath.basename(source.path) in source.language.index_files:
        return set(source.imports)
    words = {"", *source.meaning.split()}
    return {each for each in source.imports if each.name in words}


def _located(source: Source, imported: Import) -> str:
    if not imported.module.startswith("."):
        return imported.module
    return posixpath.normpath(posixpath.join(posixpath.dirname(source.path), imported.module))


def _is_one_module(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def _names_file(module: str, path: str) -> bool:
    """Whether a module may be this file, or a package that holds it."""
    return module.rpartition("/")[2] in re.sub(r"\.\w+$", "", path).split("/")
