"""Find the file behind a dotted name, which is all that pytest's and unittest's reports give."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from relay_cli.ecosystems.folders import text_of
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners.places import from_root
from relay_cli.runners.protocol import CheckRun

_NOT_SOURCE = ("node_modules", "site-packages", "__pycache__")


class Module(NamedTuple):
    file: str  # from the repository's root
    path: str  # as much of that as the dotted name spells
    inside: list[str]  # the rest of the name: classes, and perhaps a method


class Modules:
    """The Python files of a checkout, as a runner that was started in one of the `noted` folders names them."""

    def __init__(self, run: CheckRun, packages: Sequence[Package], noted: Iterable[Path]) -> None:
        self._root = run.checkout.resolve()
        starts = [*(Path(text_of(note)) for note in noted), *(self._root / package.folder for package in packages)]
        folders = (*starts, *(above for start in starts for above in start.parents), self._root)
        self._folders = [folder for folder in dict.fromkeys(folders) if folder.is_relative_to(self._root)]
        self.find = cache(self._find)

    def _find(self, dotted: str) -> Module | None:
        parts = dotted.split(".")
        splits = [("/".join(parts[:end]), parts[end:]) for end in range(len(parts), 0, -1)]
        modules = [(f"{stem}.py", inside) for stem, inside in splits]
        packages = [(f"{stem}/__init__.py", inside) for stem, inside in splits]
        for folder in self._folders:
            for path, inside in modules:
                if file := from_root(self._root, folder / path):
                    return Module(file, path, inside)
        # The name may start from a folder further down, as with `unittest discover -s tests`.
        for path, inside in (*modules, *packages):
            for folder in self._folders:
                for found in self._by_name.get(posixpath.basename(path), ()):
                    if found.is_relative_to(folder) and _could_be(found, path, inside):
                        return Module(str(found.relative_to(self._root)), path, inside)
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """Each Python file under its last name, outermost first."""
        paths: list[Path] = []
        for folder, below, names in os.walk(self._root):
            below[:] = [name for name in below if not name.startswith(".") and name not in _NOT_SOURCE]
            paths += (Path(folder, name) for name in names if name.endswith(".py"))
        found: dict[str, list[Path]] = {}
        for path in sorted(paths, key=lambda path: (len(path.parts), path)):
            found.setdefault(path.name, []).append(path)
        return found


def _could_be(file: Path, path: str, inside: Sequence[str]) -> bool:
    """Any name below a package starts with that package's, so its `__init__.py` must also define what follows."""
    if not str(file).endswith(f"/{path}"):
        return False
    if file.name != "__init__.py" or not inside:
        return True
    return bool(re.search(rf"(?m)^(class|def) {re.escape(inside[0])}\b", text_of(file)))
