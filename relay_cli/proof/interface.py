"""The public names and parameters that a change removes or alters. No I/O."""

import re
from collections.abc import Iterator

from relay_cli.languages import syntax
from relay_cli.languages.protocol import text_of
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof.behaviour import Sources
from relay_cli.proof.observations import Interface
from relay_cli.text import one_line

MOST = 30


def changes(sources: Sources) -> list[Interface]:
    return [each for old, new in sources.values() if old.language and old.text for each in _of_file(old, new)][:MOST]


def _of_file(old: Source, new: Source) -> Iterator[Interface]:
    if re.search(r"(^|/)(_(?!_)|internal/)", old.path):
        return
    present = {each.name: each for each in new.definitions}
    imported, functions = (
        {each.name for each in new.imports},
        {each.name for each in old.definitions if each.is_function},
    )
    for each in old.definitions:
        outer = each.name.rpartition(".")[0]
        if outer in functions or not _is_public(old, each):
            continue
        if not (now := present.get(each.name)):
            is_with_its_class = outer and outer not in present and any(outer == other.name for other in old.definitions)
            if not is_with_its_class and each.name not in imported:
                yield Interface(path=old.path, name=each.name)
        elif _parameters(old, each) != _parameters(new, now):
            before, after = (one_line(text_of(one.node.child_by_field_name("parameters")), 200) for one in (each, now))
            yield Interface(path=old.path, name=each.name, old=before, new=after)


def _is_public(source: Source, definition: Definition) -> bool:
    parts, head = definition.name.split("."), source.lines[definition.node.start_point.row].lstrip()
    if any(re.match(r"_(?!_\w+__$)|#", part) for part in parts) or definition.name.endswith("'"):
        return False
    return source.language is not None and source.language.is_public(parts, head, source.text)


def _parameters(source: Source, definition: Definition) -> list[str]:
    node = definition.node.child_by_field_name("parameters")
    return list(syntax.words_of(source.language, node)) if node and source.language else []
