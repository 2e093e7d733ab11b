"""A change's files, sorted into code and tests, and the trees that mix its old and new side."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from relay_cli.checkouts import layout
from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.repository import tree_of
from relay_cli.languages.syntax import Source
from relay_cli.proof import behaviour, manifests, misnamed
from relay_cli.proof.behaviour import Pair, Sources
from relay_cli.proof.roles import Role, Roles

SOURCE_LIMIT = 1 << 20
_RUNS = re.compile(r"(^|/)templates?/|\.(jinja2?|j2|erb|hbs|handlebars|ejs|mustache|twig|tmpl|gohtml|vue|svelte|sql)$")


class Versions:
    def __init__(self, repo: Path, change: Change, roles: Roles) -> None:
        self.repo, self.roles = repo, roles
        self.old, self.new = tree_of(repo, change.base), change.tree
        self.changed = trees.differences(repo, self.old, self.new)
        self._roles = {path: self._role(path) for path in self.changed}
        self.tests = self._with_role("test")
        self._pairs: dict[str, Pair] = {}
        self._test_files: dict[str, list[str]] = {}

    @cached_property
    def sources(self) -> Sources:
        return self._read_small(self._with_role("source"))

    @cached_property
    def too_large(self) -> list[str]:
        return [path for path in self._with_role("source") if path not in self.sources]

    @cached_property
    def others(self) -> list[str]:
        """The changed files that may matter and are not code, less new version numbers and files that only moved."""
        entries = {path: self.changed[path] for path in self._with_role("other")}
        removed = {old for old, new in entries.values() if new is None}
        moved = removed & {new for old, new in entries.values() if old is None}
        edited = self._read(path for path in entries if manifests.is_manifest(path) and all(entries[path]))
        bumped = {
            path for path, (old, new) in edited.items() if manifests.differ_only_in_version(path, old.text, new.text)
        }
        return [
            path
            for path, (old, new) in entries.items()
            if path not in bumped and (all((old, new)) or (old or new) not in moved)
        ]

    @cached_property
    def data(self) -> Sources:
        """Those of `others` whose edit can be undone: text files that are still there, and are not manifests."""
        present = (path for path in self.others if (entry := self.changed[path].new) and entry.is_file)
        found = self._read_small(path for path in present if not manifests.is_manifest(path))
        return {
            path: pair
            for path, pair in found.items()
            if pair.old.text != pair.new.text and not any(b"\0" in side.text[:8000] for side in pair)
        }

    @cached_property
    def loaded_data(self) -> set[str]:
        """Those of `data` that are as good as source: templates, SQL, and the files that the code names."""
        return {*filter(_RUNS.search, self.data), *misnamed.named_in_code(self.repo, self.new, self.data, self.roles)}

    @cached_property
    def not_written_by_hand(self) -> Sources:
        """Generated code, and migrations, which have a check of their own."""
        return self._read_small(path for path, role in self.roles.corrected.items() if role == "inert")

    @cached_property
    def new_test_titles(self) -> set[str]:
        old, new = (set(re.findall(rb"def (test\w*)", text)) for text in (self.old_test_text, self.test_text))
        return {title.decode(errors="replace") for title in new - old}

    @cached_property
    def changes_behaviour(self) -> bool:
        """Whether source code does something else now. `others` are not counted."""
        return bool(self.too_large) or behaviour.changes(self.sources)

    def about(self) -> list[str]:
        """Return what an `unproved` doubt's id hashes. Users have put ids in commits, so it must not change."""
        pairs = self._read_small(filter(self.roles.is_in_unproved_id, self.changed))
        if behaviour.changes_code(pairs):
            return [f"{path}{source.meaning}" for path, pair in pairs.items() for source in pair]
        paths = sorted([*self._with_role("source"), *self.others]) or self.changed
        return [f"{path} {entry.blob if entry else ''}" for path in paths for entry in self.changed[path]]

    @property
    def has_inline_tests(self) -> bool:
        """Whether the change alters tests that are inside source files."""
        return bool(self._inline)

    @property
    def adds_code_with_tests(self) -> bool:
        return any(not pair.old.split.code for pair in self._inline.values())

    @cached_property
    def edited_test_files(self) -> list[str]:
        """The changed files with tests, fixtures or test settings that were there before the change."""
        return [path for path in (*self.tests, *self._inline) if self.changed[path].old]

    @cached_property
    def test_text(self) -> bytes:
        """What the changed tests say now."""
        files = [pair.new.text for pair in self._read(self.tests).values()]
        return b"\n".join([*files, *(pair.new.split.tests for pair in self._inline.values())])

    @cached_property
    def old_test_text(self) -> bytes:
        files = [pair.old.text for pair in self._read(self.tests).values()]
        return b"\n".join([*files, *(pair.old.split.tests for pair in self._inline.values())])

    @cached_property
    def old_code_new_tests(self) -> str:
        files = {path: self.changed[path].new for path in self.tests}
        shared = [pair for pair in self._inline.values() if pair.old.split.code]
        return trees.edit(self.repo, self.old, files, _mixed(shared, self._test_settings.values()))

    @cached_property
    def new_code_old_tests(self) -> str | None:
        """None if the change only adds tests, so that the old ones have run already."""
        files = {path: self.changed[path].old for path in self.tests}
        shared = [(new, old) for old, new in self._inline.values() if new.split.code and old.split.tests]
        mixed = _mixed(shared, [(new, old) for old, new in self._test_settings.values()])
        only_adds = all(entry is None and self.roles.holds_tests(path) for path, entry in files.items())
        return None if only_adds and not mixed else trees.edit(self.repo, self.new, files, mixed)

    def old_test_files(self) -> list[str] | None:
        """Return the changed test files that the old side has. None if there are none, or others may be affected."""
        return [path for path in self._separate_tests if self.changed[path].old] or None

    def new_test_files(self) -> list[str] | None:
        """Return the changed test files that the new side has. None if there are none, or others may be affected."""
        return [path for path in self._separate_tests if self.changed[path].new] or None

    def tests_near(self, path: str) -> list[str] | None:
        """Return the test files that are likeliest to notice an edit to a file. None stands for all."""
        stem = PurePosixPath(path).stem.strip("_")
        named = [each for each in self.all_test_files(self.new) if stem in PurePosixPath(each).stem]
        changed = [each for each in self.tests if self.changed[each].new and self.roles.holds_tests(each)]
        return [each for each in changed if each in named] or named or changed or None

    def all_test_files(self, tree: str) -> list[str]:
        if tree not in self._test_files:
            self._test_files[tree] = list(filter(self.roles.holds_tests, layout.entries(self.repo, tree)))
        return self._test_files[tree]

    def test_texts(self) -> Sources:
        return self._read([*self.tests, *self._inline])

    def new_text(self, path: str) -> bytes:
        return self._read([path])[path].new.text

    def _role(self, path: str) -> Role:
        role = self.roles.of(path)
        is_link = any(entry and not entry.is_file for entry in self.changed[path])
        return "other" if role == "source" and is_link else role

    def _with_role(self, wanted: Role) -> list[str]:
        return [path for path, role in self._roles.items() if role == wanted]

    def _read(self, paths: Iterable[str]) -> Sources:
        """Of a file that is too large, only enough is kept to show that it is."""
        wanted = list(paths)
        unread = [path for path in wanted if path not in self._pairs]
        texts = trees.read_each(self.repo, [entry for path in unread for entry in self.changed[path]])
        for path, old, new in zip(unread, texts, texts, strict=True):
            limit = None if self._roles[path] == "test" else SOURCE_LIMIT + 1
            self._pairs[path] = Pair(Source(path, old[:limit]), Source(path, new[:limit]))
        return {path: self._pairs[path] for path in wanted}

    def _read_small(self, paths: Iterable[str]) -> Sources:
        found = self._read(paths).items()
        return {path: pair for path, pair in found if all(len(side.text) <= SOURCE_LIMIT for side in pair)}

    @cached_property
    def _inline(self) -> Sources:
        """The source files whose own tests have changed."""
        return {
            path: pair
            for path, pair in self.sources.items()
            if pair.old.split.tests.split() != pair.new.split.tests.split()
        }

    @cached_property
    def _separate_tests(self) -> list[str]:
        """The changed test files, if running those alone runs all that the change did to the tests."""
        if self._inline or self._test_settings or not all(map(self.roles.holds_tests, self.tests)):
            return []
        return self.tests

    @cached_property
    def _test_settings(self) -> Sources:
        """The manifests and Makefiles in which the change edits how the tests are run."""
        edited = [path for path, entries in self.changed.items() if all(entries)]
        found = {}
        for path, pair in self._read(filter(manifests.may_hold_test_settings, edited)).items():
            if manifests.test_settings(path, pair.old.text) != manifests.test_settings(path, pair.new.text):
                found[path] = pair
        if makefiles := [path for path in self.changed if path.lower().endswith(("makefile", "justfile"))]:
            old, new = self._recipes(self.old), self._recipes(self.new)
            folders = {
                folder for (folder, program), recipe in old.items() if new.get((folder, program), recipe) != recipe
            }
            found |= self._read(path for path in makefiles if posixpath.dirname(path) in folders)
        return found

    def _recipes(self, tree: str) -> dict[tuple[str, str], str]:
        return {(entry.folder, entry.program): entry.recipe for entry in layout.of_tree(self.repo, tree).entry_points}


def _mixed(sources: Iterable[tuple[Source, Source]], settings: Iterable[tuple[Source, Source]]) -> dict[str, bytes]:
    """Of each pair, make a file with the first one's code and the second one's tests, or its settings for them."""
    found = {code.path: code.split.code + b"\n" + tests.split.tests for code, tests in sources}
    for manifest, tests in settings:
        found[manifest.path] = manifests.with_test_settings(manifest.path, manifest.text, tests.text)
    return found
