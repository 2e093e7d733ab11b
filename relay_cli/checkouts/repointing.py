"""Make a copy from one checkout refer to the checkout that it is now in: its links, and the paths installers wrote."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

# Where Python's and Node's installers write absolute paths.
_HOLDS_PATHS = re.compile(
    r"""(^|/)(
        pyvenv\.cfg
      | site-packages/[^/]+\.(pth|egg-link|py)
      | [^/]+\.dist-info/direct_url\.json
      | node_modules/(\.bin/[^/]+|\.modules\.yaml|\.[^/]+\.json|\.yarn-[^/]+)
    )$""",
    re.VERBOSE,
)
_SHEBANG_LIMIT = 127  # older Linux kernels cut the line there


@dataclass(frozen=True)
class Relocation:
    """From one checkout to another. Both paths are resolved."""

    source: Path
    target: Path
    alias: Path  # the source as it was named, perhaps through a link
    folder: tuple[Path, str] | None = None  # where a copied folder really is, and its name in the target

    @cached_property
    def places(self) -> dict[str, str]:
        """Old paths and their new ones, longest first. The target may lie inside the source, and stays as it is."""
        pairs = [(self.source, self.target), (self.alias.absolute(), self.target), (self.target, self.target)]
        if self.folder:
            pairs.append((self.folder[0], self.target / self.folder[1]))
        return {str(old): str(new) for old, new in sorted(pairs, key=lambda pair: -len(str(pair[0])))}

    def new_path(self, path: str) -> str | None:
        """Where a path is after the move, or None if it is outside the source."""
        moved = (new + path[len(old) :] for old, new in self.places.items() if f"{path}/".startswith(f"{old}/"))
        return next(moved, None)


def repoint(move: Relocation, original: Path, copy: Path, name: str) -> list[str]:
    """Mend `copy`, which is about to become `name` in the target. Returns the names there that its links lead to."""
    linked, start = [], len(str(copy))
    for path, is_link in (
        files_in(copy) if copy.is_dir() and not copy.is_symlink() else [(str(copy), copy.is_symlink())]
    ):
        below = path[start:]
        if is_link:
            linked += _repoint_link(move, f"{original}{below}", path, f"{move.target}/{name}{below}")
        elif _HOLDS_PATHS.search(name + below) or _is_environment_script(f"{original}{below}"):
            _repoint_text(move, Path(path), (name + below).rpartition("/")[2])
    return linked


def files_in(folder: Path | str) -> Iterator[tuple[str, bool]]:
    """Each file or link below a folder, and whether it is a link."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from files_in(entry.path)
        elif entry.is_symlink() or entry.is_file():
            yield entry.path, entry.is_symlink()


def is_text_file(path: Path) -> bool:
    """False for a link, a compiled program, or a file that cannot be read."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(1024)


def _repoint_link(move: Relocation, original: str, copy: str, final: str) -> list[str]:
    """A link into the source leads into the target instead. Any other leads where it did, such as to Python itself."""
    text = os.readlink(copy)
    named = os.path.normpath(os.path.join(os.path.dirname(original), text))
    inside = move.new_path(named) or move.new_path(os.path.realpath(original))  # `npm link` goes out and back in
    wanted = os.path.relpath(inside, os.path.dirname(final)) if inside else named
    if wanted != text:
        os.unlink(copy)
        os.symlink(wanted, copy)
    return [os.path.relpath(inside, move.target)] if inside and inside != str(move.target) else []


def _is_environment_script(path: str) -> bool:
    folder = path.rpartition("/")[0]
    return folder.endswith("/bin") and os.path.exists(f"{folder}/../pyvenv.cfg")


def _repoint_text(move: Relocation, path: Path, name: str) -> None:
    if not is_text_file(path):
        return
    text, places = os.fsdecode(path.read_bytes()), move.places
    if name == "direct_url.json":
        places = {quote(old): quote(new) for old, new in places.items()}

    def new_path(found: re.Match[str]) -> str:
        is_bare_word = name.startswith("activate") and text[found.start() - 1] in "= "
        return shlex.quote(places[found[0]]) if is_bare_word else places[found[0]]

    changed = re.sub(rf"(?<![\w.-])({'|'.join(map(re.escape, places))})(?![\w.-])", new_path, text)
    if changed == text:
        return
    mode = path.stat().st_mode
    path.unlink()  # it may be read-only
    path.write_bytes(os.fsencode(_with_usable_shebang(changed, move.target)))
    path.chmod(mode)
    for compiled in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
        compiled.unlink()


def _with_usable_shebang(script: str, checkout: Path) -> str:
    """Start Python through the shell where its path is too long for a first line, or holds a space."""
    found = re.match(rf"#!({re.escape(str(checkout))}\S*/(?:python|pypy)[^/\s]*)(.*)\n", script)
    if not found or (" " not in found[1] and len(os.fsencode(found[0])) <= _SHEBANG_LIMIT):
        return script
    return f"#!/bin/sh\n'''exec' {shlex.quote(found[1])}{found[2]} \"$0\" \"$@\"\n' '''\n{script[found.end() :]}"
