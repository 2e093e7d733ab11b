"""Tell whether a check's Python processes ran the checkout's own code, from what `python_probe.py` noted."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from relay_cli.ecosystems.protocol import Package
from relay_cli.ecosystems.python.recognition import TEST_FILE
from relay_cli.runners.protocol import CheckRun, RunnerReport

_NOT_IMPORTED = ("setup.py", "conftest.py", "noxfile.py", "conf.py", "__main__.py")


def watched(run: CheckRun, packages: Sequence[Package]) -> dict[PurePosixPath, list[str]]:
    """The outermost packages and lone modules to look out for, each with its changed files.

    Packages are watched even if unchanged, or new tests could be run on another checkout's code.
    """
    roots = (run.checkout / package.folder / name for package in packages for name in ("", "src"))
    sources = (path for root in roots for path in root.glob("*/__init__.py") if not path.match("test*/*"))
    found: dict[PurePosixPath, list[str]] = {PurePosixPath(p.parent.relative_to(run.checkout)): [] for p in sources}
    for name in run.changed:
        path = PurePosixPath(name)
        holders = [parent for parent in path.parents[:-1] if (run.checkout / parent / "__init__.py").exists()]
        if holders or path.suffix == ".py":
            found.setdefault(holders[-1] if holders else path, []).append(name)
    return found


def origin(run: CheckRun, packages: Sequence[Package], notes: Path) -> RunnerReport:
    tops, checkout = watched(run, packages), run.checkout.resolve()
    roots = {PurePosixPath(package.folder, name) for package in packages for name in ("", "src", "lib")}
    local, elsewhere, copies = set(), {}, {}
    for name, place in _imported(notes):
        for top, changed in tops.items():
            parts = tuple(name.split("."))
            if (*top.parent.parts, top.stem)[-len(parts) :] != parts:
                continue
            root = top.parents[len(parts) - 1]
            if place == checkout / top:
                local.add(top)
            elif any(place == other.resolve() / top for other in run.other_checkouts):
                elsewhere[top] = (name, place, root)
            elif root in roots and parts[0] not in sys.stdlib_module_names:
                if all(_content(checkout / path) == _content(place / Path(path).relative_to(top)) for path in changed):
                    local.add(top)  # an installed copy of this very code, such as tox makes
                else:
                    copies[top] = (name, place, root)
    # A tool such as Poetry may load a published copy for its own use, beside the process that runs the tests.
    if elsewhere := {top: seen for top, seen in copies.items() if top not in local} | elsewhere:
        name, place, _ = next(iter(elsewhere.values()))
        folders = os.pathsep.join(dict.fromkeys(str(checkout / root) for _, _, root in elsewhere.values()))
        return RunnerReport(elsewhere=f"{name} was imported from {place}", redirect={"PYTHONPATH": folders})
    code = {top for top, changed in tops.items() if any(map(_is_imported_code, changed))}
    return RunnerReport(is_local=bool(local) and code <= local)


def _imported(notes: Path) -> set[tuple[str, Path]]:
    """Each noted module's name, with its folder if it is a package and else its file."""

    def read(note: Path) -> Iterator[tuple[str, str]]:
        fields = os.fsdecode(note.read_bytes()).split("\0")
        return zip(fields[::2], fields[1::2], strict=False)

    files = {(name, Path(file).resolve()) for note in notes.glob("*.imports") for name, file in read(note)}
    return {(name, file.parent if file.stem == "__init__" else file) for name, file in files}


def _is_imported_code(path: str) -> bool:
    return path.endswith(".py") and not TEST_FILE.search(path) and path.rpartition("/")[2] not in _NOT_IMPORTED


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
