"""Find a test's file where its runner's report gives only a name."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from relay_cli.ecosystems.folders import text_of

_NOT_SOURCE = re.compile(r"\..*|node_modules|cmake-build-.*")
_MADE = frozenset(("target", "build", "vendor", "obj"))  # below `src`, these are names like any other


def _walk(folder: Path) -> Iterator[Path]:
    """The files in a folder, less dependencies and what builds make."""
    for place, below, names in os.walk(folder):
        is_source = "src" in Path(place).relative_to(folder).parts
        below[:] = [name for name in below if not _NOT_SOURCE.fullmatch(name) and (is_source or name not in _MADE)]
        yield from (Path(place, name) for name in names)


class Sources:
    """A checkout's files of some kinds. An answer is a path from its root, or empty unless exactly one file fits."""

    def __init__(self, checkout: Path, suffixes: tuple[str, ...]) -> None:
        self._checkout, self._suffixes = checkout, suffixes
        self._text = cache(lambda path: text_of(checkout / path))
        self.of_class = cache(self._of_class)

    @cached_property
    def paths(self) -> list[str]:
        files = (path for path in _walk(self._checkout) if path.name.endswith(self._suffixes))
        return [str(path.relative_to(self._checkout)) for path in files]

    @cached_property
    def _tests(self) -> list[str]:
        return [path for path in self.paths if re.search(r"(?i)test|spec|\.bats$|\.t$", path)]

    def named(self, *stems: str) -> str:
        return only(path for path in self._tests if path.rpartition("/")[2].rpartition(".")[0] in stems)

    def holding(self, word: str, pattern: str) -> str:
        """The test file that matches a pattern. `word` is part of any match, and far quicker to look for."""
        return only(path for path in self._tests if word in self._text(path) and re.search(pattern, self._text(path)))

    def titled(self, title: str) -> str:
        """The test file that declares a test with this title."""
        return self.holding(title, rf"""(?:\(|@test)\s*(["'`]){re.escape(title)}\1""")

    def _of_class(self, dotted: str, folder: str = "") -> str:
        """The file of a class such as `com.example.Outer$Inner`, in a folder."""
        package, _, name = re.split(r"[$+`(]", dotted)[0].rpartition(".")
        inside = [path for path in self.paths if name and path.startswith(folder)]
        named = [path for path in inside if path.rpartition("/")[2].rpartition(".")[0] == name]
        declares = re.compile(rf"\b(class|object) {re.escape(name)}\b")
        in_package = re.compile(rf"\b(package|namespace) {re.escape(package)}(?![\w.])" if package else "")
        found = named or [path for path in inside if declares.search(self._text(path))]
        return only(path for path in found if in_package.search(self._text(path)))


def only(paths: Iterable[str]) -> str:
    found = list(paths)
    return found[0] if len(found) == 1 else ""
