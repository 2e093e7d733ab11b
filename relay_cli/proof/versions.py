"""A change's files, sorted into code and tests, and the trees that mix its old and new side."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from relay_cli.checkouts import layout
from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.repository import tree_of
from relay_cli.git.trees import Entry
from relay_cli.proof import syntax
from relay_cli.proof.roles import Roles

SOURCE_LIMIT = 1 << 20
_RUNNER_KEYS = ("scripts", "jest", "mocha", "ava", "vitest")  # in package.json


class Versions:
    def __init__(self, repo: Path, change: Change, roles: Roles) -> None:
        self.repo, self.roles = repo, roles
        self.old, self.new = tree_of(repo, change.base), change.tree
        self.changed = trees.differences(repo, self.old, self.new)
        self.tests = [path for path in self.changed if roles.is_test(path)]
        texts = {path: self._read(path) for path in self.changed if roles.is_source(path)}
        self.too_large = [path for path, pair in texts.items() if max(map(len, pair)) > SOURCE_LIMIT]
        self.sources = {path: pair for path, pair in texts.items() if path not in self.too_large}
        inside = {path: [syntax.split_tests(path, text) for text in pair] for path, pair in self.sources.items()}
        # The source files whose own tests have changed: the code and the tests of each, before and after
        self.mixed = {path: pair for path, pair in inside.items() if pair[0][1].split() != pair[1][1].split()}

    @cached_property
    def test_text(self) -> bytes:
        """What the changed tests say now."""
        return b"\n".join([*(self._read(path)[1] for path in self.tests), *(new[1] for _, new in self.mixed.values())])

    @cached_property
    def old_code_new_tests(self) -> str:
        files = {path: self.changed[path][1] for path in self.tests}
        mixed = {path: old[0] + b"\n" + new[1] for path, (old, new) in self.mixed.items() if old[0]}
        return trees.edit(self.repo, self.old, files, mixed | self._runner_settings(side=1))

    @cached_property
    def new_code_old_tests(self) -> str | None:
        """None if the change only adds tests, so that the old ones have run already."""
        files: dict[str, Entry | None] = {path: self.changed[path][0] for path in self.tests}
        mixed = {path: new[0] + b"\n" + old[1] for path, (old, new) in self.mixed.items() if new[0] and old[1]}
        texts = mixed | self._runner_settings(side=0)
        only_adds = not texts and all(entry is None and self.roles.holds_tests(path) for path, entry in files.items())
        return None if only_adds else trees.edit(self.repo, self.new, files, texts)

    def test_files(self, side: int) -> list[str] | None:
        """The changed test files that the old (0) or new (1) side has. None if other tests may be affected too."""
        if self.mixed or self._runner_settings(side) or not all(map(self.roles.holds_tests, self.tests)):
            return None
        return [path for path in self.tests if self.changed[path][side]] or None

    def tests_near(self, path: str) -> list[str] | None:
        """The test files that are likeliest to notice an edit to a source file. None stands for all."""
        stem = PurePosixPath(path).stem.strip("_")
        named = [each for each in self.all_test_files(self.new) if stem in PurePosixPath(each).stem]
        changed = [each for each in self.tests if self.changed[each][1] and self.roles.holds_tests(each)]
        return changed or named or None

    def all_test_files(self, tree: str) -> list[str]:
        return [path for path in layout.of_tree(self.repo, tree).paths if self.roles.holds_tests(path)]

    def with_file(self, path: str, text: bytes) -> str:
        return trees.edit(self.repo, self.new, {}, {path: text})

    def _read(self, path: str) -> tuple[bytes, bytes]:
        old, new = (trees.read(self.repo, entry) for entry in self.changed[path])
        return old, new

    def _runner_settings(self, side: int) -> dict[str, bytes]:
        """One side's version of each manifest in which the change edits how the tests are run."""
        found = {}
        for path in self.changed:
            name = PurePosixPath(path).name
            if name not in ("package.json", "pyproject.toml", "setup.cfg") or not all(self.changed[path]):
                continue
            texts = self._read(path)
            if _test_settings(name, texts[0]) != _test_settings(name, texts[1]):
                found[path] = _with_runner_keys(texts[1 - side], texts[side]) if name == "package.json" else texts[side]
        old, new = (
            {(e.folder, e.program): e.recipe for e in layout.of_tree(self.repo, t).entry_points}
            for t in (self.old, self.new)
        )
        for folder, _ in (key for key in old.keys() & new.keys() if old[key] != new[key]):
            beside = (p for p in self.changed if str(PurePosixPath(p).parent) == (folder or "."))
            found |= {p: self._read(p)[side] for p in beside if p.lower().endswith(("makefile", "justfile"))}
        return found


def _test_settings(name: str, data: bytes) -> object:
    text = data.decode("utf-8-sig", "replace")
    with suppress(ValueError, AttributeError):
        if name == "package.json":
            manifest = json.loads(text)
            scripts = {key: value for key, value in manifest.get("scripts", {}).items() if "test" in key}
            return [scripts, *(manifest.get(key) for key in _RUNNER_KEYS[1:])]
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
    return text.partition("[tool:pytest]")[2].partition("\n[")[0]


def _with_runner_keys(manifest: bytes, source: bytes) -> bytes:
    """A package.json with another's test settings. The rest of it belongs to the code."""
    with suppress(ValueError, AttributeError):
        theirs: Mapping[str, Any] = json.loads(source)
        kept = {key: value for key, value in json.loads(manifest).items() if key not in _RUNNER_KEYS}
        return json.dumps(kept | {key: theirs[key] for key in _RUNNER_KEYS if key in theirs}, indent=2).encode() + b"\n"
    return source
