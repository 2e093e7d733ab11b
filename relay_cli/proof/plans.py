"""Work out which lines a change touches, where to put probes, and what to undo or break. No I/O."""

import gc
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tree_sitter import Node

from relay_cli.languages import syntax
from relay_cli.languages.protocol import text_of
from relay_cli.languages.statements import Statement
from relay_cli.languages.syntax import Source
from relay_cli.proof import breaking, comparing, hunks, mutants, probes, undoing
from relay_cli.proof.behaviour import Pair
from relay_cli.proof.comparing import ChangedStatement, StatementChanges
from relay_cli.proof.displacing import Displaced
from relay_cli.proof.hunks import Hunk
from relay_cli.proof.mutants import Mutant, Mutation, risk_of
from relay_cli.proof.observations import MutationKind
from relay_cli.proof.restoring import Restorer
from relay_cli.proof.small_edits import SmallEdit
from relay_cli.proof.versions import Versions

_FIRST = ("small edit", "removal", "undone", "emptied", "result", "statement", "never", "always", "part")
# An edit that only adds imports, or only drops some. Whether the code needs them is the compiler's to say.
_IMPORTS = r"(?:(?:# ?include \S+|(?:import|using|use) [\w.\\* ]+;) ?)+"
_ONLY_IMPORTS = re.compile(rf"-> {_IMPORTS}|{_IMPORTS}->")
# Code that no test is expected to reach
_OUT_OF_REACH = re.compile(
    r"pragma: no ?cover|(istanbul|[cv]8) ignore|NotImplemented|unreachable|assert_never|__name__ ==|def __repr__"
    r"|except \(?(ImportError|ModuleNotFoundError|KeyboardInterrupt)|sys\.(version_info|platform)|os\.name"
    r"|process\.platform|runtime\.GOOS|\berr != nil|require\.main"
)


@dataclass(frozen=True)
class Spot:
    """A changed statement, or in a file that Relay cannot parse, an edit."""

    path: str
    function: str | None
    lines: Sequence[int]  # those of its own that changed, from 1
    text: str
    probe: int | None = None
    is_out_of_reach: bool = False


@dataclass
class ProofPlan:
    mutations: list[Mutation] = field(default_factory=list)  # one of each function before a second of any
    spots: list[Spot] = field(default_factory=list)
    lines: dict[str, list[int]] = field(default_factory=dict)  # by path: every changed line that is not in a test
    probed: dict[str, bytes] = field(default_factory=dict)  # the files to write, for a run with probes
    unread: dict[str, list[int]] = field(default_factory=dict)  # likewise, for the files not reached in time
    probes: int = 0  # how many there are


@contextmanager
def _without_collector() -> Iterator[None]:
    """Nearly every node lives until the plan is made, so a search for garbage would only go over them again."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_collector()
def of(versions: Versions, has_time: Callable[[], bool]) -> ProofPlan:
    plan = ProofPlan()
    parsed = {path: pair for path, pair in versions.sources.items() if pair.new.language}
    comparison = comparing.compare(parsed, has_time)
    planners = {path: _FilePlanner(plan, comparison, *parsed[path]) for path in comparison.reached}
    for one in comparison.changed:
        planners[one.new.source.path].changed.append(one)
    for old in comparison.unwrapped:
        planners[old.source.path].unwrapped[old.function] = old
    for each in comparison.displaced:
        planners[each.new.source.path].displaced[each.new.function].append(each)
    new_by_node = {(old.source.path, old.node.id): new for old, new in comparison.counterparts.items()}
    for old in comparison.removed:
        gap = _gap_left_by(old, new_by_node)
        planners[gap.neighbour.source.path if gap else old.source.path].removed.append((old, gap))
    others = [path for path in (*versions.sources, *versions.data) if versions.changed[path].new]
    for path in others:
        if not has_time() or (path in parsed and path not in planners):
            plan.unread[path] = _changed_lines(*(versions.sources.get(path) or versions.data[path]))
        elif path in planners:
            planners[path].add()
        elif path in versions.data:
            _add_edits(plan, versions.data[path], list(undoing.of_data(*versions.data[path])))
        else:
            _add_edits(plan, versions.sources[path], _of_unparsed(versions, path))
    for path, pair in versions.not_written_by_hand.items():
        plan.lines[path] = _changed_lines(*pair)
    plan.mutations = _ranked(plan.mutations)
    return plan


def _ranked(found: Sequence[Mutation]) -> list[Mutation]:
    def rank(each: Mutation) -> tuple[bool, int, int]:
        return each.is_data, _FIRST.index(each.kind) if each.kind in _FIRST else len(_FIRST), -each.risk

    groups, rounds = defaultdict(list), defaultdict(list)
    for each in found:
        groups[each.path, each.function].append(each)
    for group in groups.values():
        for place, each in enumerate(sorted(group, key=rank)):
            rounds[place].append(each)
    return [each for one in rounds.values() for each in sorted(one, key=rank)]


def _changed_lines(old: Source, new: Source) -> list[int]:
    found = hunks.of_files(old.lines, new.lines)
    return [number + 1 for hunk in found for number in hunk.new if new.lines[number].strip()]


def _add_edits(plan: ProofPlan, pair: Pair, found: Sequence[Mutation]) -> None:
    path = pair.new.path
    plan.lines[path] = changed = _changed_lines(*pair)
    plan.mutations += found
    for each in found:
        plan.spots.append(Spot(path, None, [n for n in changed if each.lines[0] <= n <= each.lines[1]], each.new))


def _of_unparsed(versions: Versions, path: str) -> list[Mutation]:
    old, new = versions.sources[path]
    if new.meaning == old.meaning:
        return []
    if old.text:
        found = undoing.EditedFile(old, new).mutations()
        return [each for each in found if not _ONLY_IMPORTS.fullmatch(each.content)]
    if any(pair.old.meaning == new.meaning != pair.new.meaning for pair in versions.sources.values()):
        return []  # it has only moved
    emptied = [Mutant(path, 0, len(new.text), b"")]
    return [Mutation(path, None, (1, len(new.lines)), emptied, "emptied", new.meaning, risk_of(new.text), is_new=True)]


class _Gap(NamedTuple):
    """Where a removed statement stood."""

    neighbour: Statement  # in the new code
    is_before: bool


def _with_decorators(statement: Statement) -> Node:
    node = statement.node
    return node.parent if statement.is_definition and node.parent and "decorated" in node.parent.type else node


def _gap_left_by(old: Statement, new_by_node: Mapping[tuple[str, int], Statement]) -> _Gap | None:
    """Find a neighbour that is still there. A guard or a call follows its function to a new name or file."""
    path = old.source.path
    holders = (new_by_node.get((path, each.node.id)) for each in old.holders() if each.is_definition)
    holder = next(holders, None) if old.core.type.startswith(("if", "call", "await")) else None
    for side in ("next_named_sibling", "prev_named_sibling"):
        sibling = getattr(_with_decorators(old), side)
        while sibling:
            if neighbour := new_by_node.get((path, (sibling.child_by_field_name("definition") or sibling).id)):
                if old.node.type == "decorator":
                    is_still_there = text_of(old.node) in text_of(neighbour.node.parent).split("\n")
                    return None if is_still_there else _Gap(neighbour, side.startswith("next"))
                if neighbour.home == old.home or (holder and holder in neighbour.holders()):
                    return _Gap(neighbour, side.startswith("next"))
            sibling = getattr(sibling, side)
    return None


class _FilePlanner:
    """Plans one file in a language that Relay can parse."""

    def __init__(self, plan: ProofPlan, comparison: StatementChanges, old: Source, new: Source) -> None:
        self._plan, self._comparison, self._old, self._new = plan, comparison, old, new
        self.changed: list[ChangedStatement] = []
        self.removed: list[tuple[Statement, _Gap | None]] = []
        self.unwrapped: dict[str | None, Statement] = {}  # these two by function
        self.displaced: dict[str | None, list[Displaced]] = defaultdict(list)
        self._edited, self._undone_hunks = undoing.EditedFile(old, new), set[tuple[int, int]]()
        self._probes: dict[Statement, int | None] = {}
        self._insertions: list[Mutant] = []
        self._entries: dict[str | None, int | None] = {}
        self._definitions = {each.name: each for each in new.definitions if each.is_function}
        self._old_names = {each.name for each in old.definitions}
        assert new.language
        self._restorer = Restorer(new.language, old, new)

    def add(self) -> None:
        plan, new = self._plan, self._new
        lines = [n for n in _changed_lines(self._old, new) if n - 1 not in new.test_lines]
        plan.lines[new.path], changed_lines = lines, set(lines)
        first = len(plan.mutations)
        for one in self.changed:
            differs = one.difference.is_rewritten or one.difference.edits
            if differs and not (one.new.only_logs or one.new.names_a_type):
                self._add_statement(one, changed_lines)
        self._add_new_functions(plan.mutations[first:])
        self._add_rewrites()
        self._add_imports()
        self._add_removed_imports()
        for function, displaced in self.displaced.items():
            self._add_displaced(function, displaced, changed_lines)
        for old, gap in self.removed:
            if _is_for_another_platform(old):
                continue
            if gap:
                self._add_removal(old, gap)
            elif not old.is_definition and old.node.type != "decorator":
                self._add_removed_branch(old)
        if self._insertions:
            plan.probed |= probes.probed(new, self._insertions, plan.probed)

    def _add_statement(self, one: ChangedStatement, changed_lines: set[int]) -> None:
        statement, probe = one.new, self._probe(one.new)
        shown, rows = self._line_text(statement.lines[0]), {row for row in statement.lines if row + 1 in changed_lines}
        for edit in one.difference.edits:
            assert one.old
            undone = self._restored(one.old, statement.node.start_point.row, edit.start, edit.end, edit.code)
            row, before, after = self._shown(edit, rows)
            self._add("small edit", statement, (row + 1, row + 1), undone, before, after, probe)
        if statement.node.type == "decorator" and not one.old and self._decorates_old(statement):
            dropped = [Mutant(self._new.path, statement.node.start_byte, statement.node.end_byte, b"")]
            self._add("small edit", statement, _span(statement), dropped, "", shown, probe)
        elif one.difference.is_rewritten:
            for each in breaking.of(statement, rows):
                mutant, about = each.mutant(self._new.path), undoing.excerpt(each.node.text or b"", 1)
                self._add(each.kind, statement, _span(statement), [mutant], about, shown, probe)
        if not statement.is_definition or one.difference.edits:
            self._add_spot(statement, [line + 1 for line in statement.lines if line + 1 in changed_lines])

    def _shown(self, edit: SmallEdit, changed_rows: set[int]) -> tuple[int, str, str]:
        """Return the row of an edit, with its lines before and after. A list may be long, so leave out what stayed."""
        text = self._new.text
        first, last = (
            bisect_right(self._new.offsets, at, hi=len(self._new.lines)) - 1 for at in (edit.start, edit.end)
        )
        rows, rest = range(first, last + 1), text[edit.end : self._new.offsets[last + 1]].removesuffix(b"\n")
        before = text[self._new.offsets[first] : edit.start] + edit.old.encode() + rest
        old, new = (
            [line.strip() for line in lines] for lines in (before.split(b"\n"), self._new.lines[first : last + 1])
        )
        gone, come = ([line for line in one if line not in other] for one, other in ((old, new), (new, old)))
        row = next((row for row in rows if row in changed_rows), first)
        return row, undoing.excerpt(b"\n".join(gone)), undoing.excerpt(b"\n".join(come))

    def _add_spot(self, statement: Statement, lines: Sequence[int]) -> None:
        shown, probe = self._line_text(statement.lines[0]), self._probe(statement)
        context = (statement, *statement.holders())
        is_out_of_reach = any(_OUT_OF_REACH.search(self._line_text(each.lines[0])) for each in context)
        if platform_files := statement.language.platform_files:
            is_out_of_reach |= bool(platform_files.search(self._new.path))
        self._plan.spots.append(Spot(self._new.path, statement.function, lines, shown, probe, is_out_of_reach))

    def _decorates_old(self, decorator: Statement) -> bool:
        row = decorator.node.end_point.row
        after = (each for each in self._new.definitions if each.node.start_point.row >= row)
        return (decorated := next(after, None)) is not None and decorated.name in self._old_names

    def _add_new_functions(self, found: Sequence[Mutation]) -> None:
        """One that has no result to replace is made to do nothing."""
        with_result = {each.function for each in found if each.kind == "result"}
        written = {one.new.function for one in self.changed if one.difference.is_rewritten and not one.new.only_logs}
        for function in undoing.only_in(self._new, self._old):
            if function.is_function and function.name in written - with_result:
                span, head = (function.node.start_point.row + 1,) * 2, self._line_text(function.node.start_point.row)
                if emptied := breaking.emptying(self._new, function):
                    content, probe = self._new.body_meaning(function), self._entry(function.name)
                    mutation = Mutation(self._new.path, function.name, span, emptied, "emptied", content, new=head)
                    self._plan.mutations.append(replace(mutation, is_new=True, probe=probe))

    def _add_rewrites(self) -> None:
        """Undo whole each edit that is more than a small one, to see whether a test can tell it from the old code."""
        rewritten = [one.new for one in self.changed if one.replaces_code and one.difference.is_rewritten]
        rewritten = [each for each in rewritten if not (each.is_definition or each.only_logs or each.names_a_type)]
        lines = {line + 1 for each in rewritten for line in each.lines}
        if not (lines or self.unwrapped):
            return
        for each in self._edited.mutations():
            head = self.unwrapped.get(each.function)
            if head and text_of(head.node).partition("\n")[0].strip() in each.old:
                self._plan.mutations.append(replace(each, kind="removal", probe=self._entry(each.function)))
            elif lines.intersection(range(each.lines[0], each.lines[1] + 1)):
                self._plan.mutations.append(replace(each, kind="rewrite", probe=self._entry(each.function)))

    def _add_imports(self) -> None:
        """Undo an import that gives a name another meaning, unless the change has moved or renamed what it names."""
        before = {each.name: (each, node) for each, node in self._old.imports.items()}
        in_use = self._comparison.words[self._new.path, None]
        for new, node in self._new.imports.items():
            if new in self._old.imports or new.name not in before or new.name not in in_use:
                continue
            old, old_node = before[new.name]
            if old in self._new.imports or {old.member, new.member} & self._comparison.renamed:
                continue
            if undone := self._edited.around(None, syntax.lines_of(old_node), syntax.lines_of(node)):
                self._plan.mutations.append(
                    replace(undone, kind="rewrite" if old.member == new.member else "small edit")
                )
                rows = syntax.lines_of(node)
                self._plan.spots.append(Spot(self._new.path, None, [row + 1 for row in rows], self._line_text(rows[0])))

    def _add_removed_imports(self) -> None:
        """Put back an import that was there for its side effects: it has no name, or a linter was told to leave it."""
        kept = {each.module for each in self._new.imports}
        for old, node in self._old.imports.items():
            rows = syntax.lines_of(node)
            is_excused = b"noqa" in self._old.lines[rows[0]] and old.name not in self._old.meaning.split()
            if (is_excused or not (old.name or old.member)) and old.module not in kept and self._new.text:
                undone = self._edited.around(None, rows, ())
                self._plan.mutations += [replace(undone, kind="removal")] if undone else []

    def _add_displaced(self, function: str | None, displaced: Sequence[Displaced], changed_lines: set[int]) -> None:
        old_lines = {line for each in displaced for line in each.old.lines}
        new_lines = {line for each in displaced for line in each.new.lines}
        if not (undone := self._edited.around(function, old_lines, new_lines)):
            return
        kind: MutationKind = "small edit" if any(each.is_small_edit for each in displaced) else "rewrite"
        self._plan.mutations.append(replace(undone, kind=kind, probe=self._entry(function)))
        for statement in {each.new: None for each in displaced if each.new not in self._probes}:
            if own := [line + 1 for line in statement.lines if line + 1 in changed_lines]:
                self._add_spot(statement, own)

    def _add_removed_branch(self, old: Statement) -> None:
        """A statement with no neighbour left comes back with its hunk. New code in the function may stand for it."""
        if (undone := self._edited.around(old.function, old.lines, ())) and undone.lines not in self._undone_hunks:
            self._undone_hunks.add(undone.lines)
            kind: MutationKind = "rewrite" if old in self._comparison.reworked else "removal"
            self._plan.mutations.append(replace(undone, kind=kind, probe=self._entry(old.function)))

    def _add_removal(self, old: Statement, gap: _Gap) -> None:
        """Put a statement back beside a neighbour that is still there."""
        node, place, is_before = _with_decorators(old), gap.neighbour.node, gap.is_before
        if place.parent and place.parent.type == "decorated_definition" and node.type != "decorator":
            place = place.parent
        indent = self._new.text[place.start_byte - place.start_point.column : place.start_byte].decode(errors="replace")
        indent = indent if indent.isspace() else ""
        old_indent = " " * node.start_point.column
        text = text_of(node).replace(f"\n{old_indent}", f"\n{indent}") if "\t" not in indent else text_of(node)
        at = place.start_byte if is_before else place.end_byte
        inserted = f"{text}\n{indent}" if is_before else f"\n{indent}{text}"
        row = place.start_point.row if is_before else place.end_point.row
        restored = self._restored(old, row, at, at, inserted, whole=True)
        probe = None if old.is_definition or node.type == "decorator" else self._entry(gap.neighbour.function)
        here = replace(old, function=gap.neighbour.function, owner=gap.neighbour.owner)
        self._add("removal", here, (row + 1, row + 1), restored, undoing.excerpt(node.text or b""), "", probe)

    def _restored(self, old: Statement, row: int, start: int, end: int, text: str, whole: bool = False) -> list[Mutant]:
        """An edit that brings old code back, with the imports and helpers that it needs."""
        edit = Mutant(self._new.path, start, end, text.encode())
        rows = syntax.lines_of(_with_decorators(old)) if whole else old.lines
        if old.source is not self._old:
            return [edit]
        needed = self._restorer.edits([Hunk(rows, (), row)], {})
        edits = [each for each in undoing.in_bytes(self._new, needed) if not start < each.start < end]
        return [mutants.joined(self._new.text, [*edits, edit]), edit] if edits else [edit]

    def _add(
        self,
        kind: MutationKind,
        statement: Statement,
        lines: tuple[int, int],
        ways: Sequence[Mutant],
        old: str,
        new: str,
        probe: int | None,
    ) -> None:
        content = f"{kind} {' '.join(statement.words)} {old}"
        is_new = statement.function is not None and statement.function not in self._old_names
        function, risk = statement.function or statement.owner, risk_of(new.encode())
        mutation = Mutation(self._new.path, function, lines, ways, kind, content, risk, old, new, is_new, probe=probe)
        self._plan.mutations.append(mutation)

    def _probe(self, statement: Statement) -> int | None:
        """A statement that has no place for a probe goes by its function's."""
        if statement not in self._probes:
            insertions = probes.edits_for(statement, self._plan.probes)
            self._insertions += insertions
            self._probes[statement] = self._plan.probes if insertions else None
            self._plan.probes += 1
        own = self._probes[statement]
        return self._entry(statement.function) if own is None else own

    def _entry(self, function: str | None) -> int | None:
        """The probe that runs whenever a function is called."""
        if function not in self._entries:
            definition = self._definitions.get(function or "")
            insertions = probes.on_entry(self._new, definition, self._plan.probes) if definition else []
            self._insertions[:0] = insertions
            self._entries[function] = self._plan.probes if insertions else None
            self._plan.probes += 1
        return self._entries[function]

    def _line_text(self, row: int) -> str:
        return undoing.excerpt(self._new.lines[row]) if row < len(self._new.lines) else ""


def _is_for_another_platform(statement: Statement) -> bool:
    heads = (text_of(each.node).partition("\n")[0] for each in (statement, *statement.holders()))
    return any(re.match(r"(el)?if .*sys\.version_info|except \(?(Import|ModuleNotFound)Error", head) for head in heads)


def _span(statement: Statement) -> tuple[int, int]:
    return statement.lines[0] + 1, statement.lines[-1] + 1
