"""Put probes in front of changed statements, and read from their notes which tests ran each one. No I/O."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from relay_cli.checks.scratch_runs import NOTES
from relay_cli.languages import syntax
from relay_cli.languages.protocol import Language
from relay_cli.languages.statements import Statement
from relay_cli.languages.syntax import Definition, Source
from relay_cli.proof import breaking, mutants, switches
from relay_cli.proof.mutants import Mutant

FILE = "probes"  # among a run's notes. A line has a probe's number, a tab, and what is known of the running test
_SEQUENCES = ("module", "program", "block", "statement_block", "statement_list", "switch_case", "switch_default")


class Reacher(NamedTuple):
    """A test that ran a probe. Both are empty for code that ran outside any test, as it does on import."""

    file: str
    id: str


Reach = Mapping[int, Sequence[Reacher]]


def edits_for(statement: Statement, number: int) -> list[Mutant]:
    """The insertions that note when a statement runs. None if it has no place for one."""
    language, rewriting, node = statement.language, statement.language.rewriting, statement.node
    parent = node.parent.type if node.parent else ""
    around = partial(_around, statement.source.path, _hit(language, number))
    if statement.is_definition or any("const fn" in " ".join(each.words) for each in statement.holders()):
        return []
    if (condition := breaking.condition_of(statement.core)) and parent != "arrow_function":
        return around(condition.start_byte, condition.end_byte, rewriting.probed_value)
    if parent == "arrow_function":
        return around(node.start_byte, node.end_byte, rewriting.probed_value)
    if node.type == "match_arm" and (value := node.child_by_field_name("value")):
        return around(value.start_byte, value.end_byte, "{ HIT; § }")
    if not language.has_braces:  # nothing can stand in front of a compound statement
        is_simple = not any(child.type == ":" for child in node.children)
        return around(node.start_byte, node.start_byte, "HIT; §") if is_simple and parent in _SEQUENCES else []
    if parent in _SEQUENCES and not node.type.endswith("_item"):
        return around(node.start_byte, node.start_byte, "HIT; §")
    if parent == "labeled_statement":  # a label must stay on its loop
        return []
    is_bare_body = node.type.endswith("_statement") and parent.endswith(("_statement", "else_clause"))
    return around(node.start_byte, node.end_byte, "{ HIT; § }") if is_bare_body and not language.is_compiled else []


def on_entry(source: Source, function: Definition, number: int) -> list[Mutant]:
    """The insertions that note each call of a function."""
    language, body = source.language, function.node.child_by_field_name("body")
    if language is None or body is None or b"const fn" in (function.node.text or b"")[:40]:
        return []
    hit, path = _hit(language, number), source.path
    if body.type not in _SEQUENCES:  # an arrow function's expression
        return _around(path, hit, body.start_byte, body.end_byte, language.rewriting.probed_value)
    if language.has_braces:
        return [Mutant(path, body.start_byte + 1, body.start_byte + 1, f" {hit}; ".encode())]
    first = next((each for each in body.named_children if any(syntax.words_of(language, each))), None)
    if first is None:
        return []
    indent = source.text[first.start_byte - first.start_point.column : first.start_byte]
    line = hit.encode() + (b"\n" + indent if indent.isspace() else b"; ")
    return [Mutant(path, first.start_byte, first.start_byte, line)]


def _hit(language: Language, number: int) -> str:
    return language.rewriting.hit.replace("§", str(number)).replace("NOTES_FILE", f"{NOTES}/{FILE}")


def _around(path: str, hit: str, start: int, end: int, template: str) -> list[Mutant]:
    front, _, back = template.replace("HIT", hit).partition("§")
    return [Mutant(path, start, start, front.encode()), Mutant(path, end, end, back.encode())]


def probed(source: Source, insertions: Sequence[Mutant], is_taken: Collection[str]) -> dict[str, bytes]:
    """The files to write so that a source file notes its probes."""
    assert source.language
    rewriting = source.language.rewriting
    support = rewriting.support.replace("NOTES_FILE", f"{NOTES}/{FILE}").encode()
    if rewriting.support_file:
        beside = posixpath.join(posixpath.dirname(source.path), rewriting.support_file)
        package = re.search(rb"(?m)^package \w+", source.text)
        own = {beside: package[0] + support} if package and beside not in is_taken else {}
        return own | {source.path: mutants.applied(source.text, insertions)}
    start = first.start_byte if (first := source.first_code(past_imports=False)) else 0
    text = mutants.applied(source.text, [Mutant(source.path, start, start, support), *insertions])
    return {source.path: switches.unchecked(source.path, text)}


def read(notes: str, folder: str, paths: Collection[str], test_files: Sequence[str]) -> dict[int, list[Reacher]]:
    """`folder` is the checkout. A probe names a test by its file, by its module, or only by its package's folder."""
    found: dict[int, dict[Reacher, None]] = defaultdict(dict)
    places: dict[str, list[str]] = {}
    for line in notes.split("\n"):
        number, _, test = line.partition("\t")
        if not number.isdigit():
            continue
        test = re.sub(r" \((setup|call|teardown)\)$", "", test).removeprefix(folder).removeprefix("/")
        place = test.partition("::")[0]
        if place not in places:
            places[place] = [place] if place in paths else _files(place, test_files)
        for file in places[place] or [""]:
            found[int(number)][Reacher(file, test if file and "::" in test else "")] = None
    return {number: list(reachers) for number, reachers in found.items()}


def _files(place: str, test_files: Sequence[str]) -> list[str]:
    if place.endswith("*"):
        return [path for path in test_files if posixpath.dirname(path) == posixpath.dirname(place)]
    return [path for path in test_files if place and path.endswith(f"/{place}")]
