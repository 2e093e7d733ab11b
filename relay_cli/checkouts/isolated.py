"""A scratch checkout for code that may do harm, with a repository, home, temporary folder and environment of its own.

Commands run in a copy, which is made like the original again before each run. Only the copy is writable to them,
and Relay's git looks only at the original.
"""

import os
import shutil
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from relay_cli.checkouts import homes, ignored, layout, mirrors, repointing, scratch, virtualenvs
from relay_cli.checkouts.checkout import Apart
from relay_cli.checkouts.confinement import Confinement
from relay_cli.checkouts.mirrors import Mirror
from relay_cli.checkouts.preparation import Unready
from relay_cli.checkouts.scratch import Blueprint
from relay_cli.ecosystems.protocol import join
from relay_cli.git import clones, repository, trees, worktrees
from relay_cli.sandboxes import refusals

_SUBMODULE = "160000"
_LARGEST_SEARCHED = 10 << 20
_NOT_SEARCHED = frozenset((".git", "node_modules", "site-packages", "target"))


@dataclass
class CheckoutPlan:
    """What a set of isolated checkouts have in common."""

    source: Blueprint
    confinement: Confinement
    lent: list[str] = field(default_factory=list)  # what their homes have been given of the user's


@dataclass(frozen=True)
class _Difference:
    """How a tree differs from the original's. Its files are ready in a folder."""

    tree: str
    deleted: list[str]
    written: list[str]


class Kept(NamedTuple):
    """What a later process needs in order to go on with a checkout that is set up."""

    commit: str
    variables: homes.Variables
    listing: mirrors.Listing


class Isolated:
    def __init__(self, plan: CheckoutPlan, holder: Path, first: "Isolated | None", kept: Kept | None = None) -> None:
        source, like = plan.source, plan.source.like
        self._plan, self._holder = plan, holder
        self.root, self._original, self.notes = holder / "run", holder / "original", holder / "notes"
        self._name = f"work/{source.name}"
        self._git_dir = self._original / self._name / ".git"
        self._real_home = Path(like.inherited().get("HOME") or Path.home())
        known = kept.commit if kept else first._commit if first else None
        self._commit: str = known or scratch.commit_for(like.repo, source.revision)
        self._tree = repository.tree_of(like.repo, self._commit)
        self._difference: _Difference | None = None
        self._saving = threading.Lock()
        self._variables: homes.Variables = {}
        self.layout = layout.of_tree(like.repo, self._commit)
        self.checkout = replace(like, folder=self.root / self._name)
        self._others = [*worktrees.every(like.repo), *([first.checkout.folder] if first else [])]
        self.unready: Unready | None = None
        if kept:
            self._variables, self._mirror = dict(kept.variables), Mirror(self._original, self.root, kept.listing)
            if path := self._variables.get("PATH"):  # the user's may have grown since
                folders = f"{path}{os.pathsep}{like.inherited()['PATH']}".split(os.pathsep)
                self._variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
            return
        is_copy = first is not None and self._copy(first)
        self.unready = first.unready if first and is_copy else self._set_up()
        self._mirror = Mirror(self._original, self.root)
        if not is_copy:
            self._mirror.restore()  # with the times that set-up left, so that what it built is still fresh

    @property
    def is_whole(self) -> bool:
        """Whether a command can still be started in it."""
        folder = self.checkout.folder
        return os.access(folder, os.X_OK) and os.path.isdir(folder) and folder.resolve() == folder

    @property
    def compiles(self) -> bool:
        """Whether its runs are much slower until `keep_caches` has been called."""
        return any(package.ecosystem in ("go", "cargo") for package in self.layout.packages)

    @property
    def is_offline(self) -> bool:
        return not self._plan.confinement.isolation.has_network

    def kept(self) -> Kept:
        return Kept(self._commit, self._variables, self._mirror.listing)

    def has_room_for_a_copy(self) -> bool:
        with self._saving:
            return shutil.disk_usage(self._holder).free > 3 * ignored.size_of(self._original)

    def show(self, tree: str, edits: Mapping[str, bytes]) -> None:
        """Undo all that the last run did, and put a tree in place, with these files written over it."""
        prefix = f"{self._name}/"
        for name in self._mirror.restore():
            if name.startswith(prefix) and name.removeprefix(prefix) in self.layout.paths:
                os.utime(self.root / name, follow_symlinks=False)  # Cargo and make rebuild only what is newer
        if tree not in (self._tree, self._commit):
            self._apply(tree)
        mirrors.write(self.checkout.folder, edits)
        opened = [path for path in self._plan.confinement.opened if path.is_relative_to(self._real_home)]
        for name in (*(str(path.relative_to(self._real_home)) for path in opened), *self._plan.lent):
            homes.lend(self.root / "home", self._real_home, name)
        self._confine()

    def keep_caches(self) -> None:
        """Have later runs start with what the compilers have just built. Only for after a run of sound code."""
        targets = [join(package.folder, "target") for package in self.layout.packages if package.ecosystem == "cargo"]
        with self._saving:
            for name in (*(f"home/{each}" for each in homes.BUILD_CACHES), *(join(self._name, t) for t in targets)):
                self._mirror.save(name)

    def lend_missing(self, output: str) -> bool:
        """Give later runs what the output misses in the home, if they cannot write to it. True if any is new."""
        home = self.root / "home"
        if not self._plan.confinement.confines_writes or home.resolve() != home:
            return False
        new = [name for name in homes.lend_missing(home, self._real_home, output) if name not in self._plan.lent]
        self._plan.lent += new
        return bool(new)

    def refused_paths(self, output: str) -> list[Path]:
        """Return the user's folders and files that the output says could not be written."""
        allowed = [self.root, *(path.resolve() for path in self._plan.confinement.opened)]
        real = [Path(os.path.realpath(path)) for path in refusals.folders(output, ())]
        outside = [path for path in real if not any(map(path.is_relative_to, allowed))]
        return [path.parent if path.suffix and not os.path.exists(path) else path for path in outside]

    def _set_up(self) -> Unready | None:
        """Install where the commands will run, as installers write that path down, and then make that the original.

        A run gets a copy also because uv, pnpm and Git LFS hard-link their files to the user's own.
        """
        source, like = self._plan.source, self._plan.source.like
        clones.make(source.repo, self.checkout.folder, self._commit, source.report)
        layer = self._layer()
        installing = replace(self.checkout, variables={**like.variables, **layer})
        unready = scratch.set_up(source, installing, self._commit, with_linters=False)
        home, temporary = self.root / "home", self.root / "tmp"
        home.mkdir()
        temporary.mkdir()
        used = {package.ecosystem for package in self.layout.packages}
        private = homes.make(home, temporary, installing.inherited(), used, has_network=not self.is_offline)
        self._variables = {**layer, **private, "GIT_CEILING_DIRECTORIES": str(self._holder)}
        self.root.rename(self._original)
        return unready

    def _layer(self) -> dict[str, str]:
        """Make the environment that takes what is installed, and return the variables that use it."""
        source, folder = self._plan.source, self.root / "environment"
        env = source.like.inherited()
        if layer := virtualenvs.layer(folder, env):
            return layer
        if self._plan.confinement.confines_writes and not source.config.setup:
            return {}  # Relay's own set-up installs in the checkout, and the sandbox stops the rest
        layer = virtualenvs.layer_over_base(folder, env, self.checkout.folder)
        if source.config.is_automatic:
            layer.pop("VIRTUAL_ENV", None)  # it would keep a conda or Nix environment from being recognised
        return layer

    def _copy(self, first: "Isolated") -> bool:
        """Take over another's set-up, unless that wrote its own path in a place that cannot be mended."""
        with first._saving:
            mirrors.link_all(first._original, self._original)
        move = repointing.Relocation(first._original, self.root, first.root)
        for name in (self._name, "environment"):
            if (self._original / name).is_dir():
                repointing.repoint(move, first._original / name, self._original / name, name)
        if self._mentions(first.root):
            mirrors.remove(self._original)
            return False
        old, new = str(first._holder), str(self._holder)
        self._variables = {name: value and value.replace(old, new) for name, value in first._variables.items()}
        return True

    def _mentions(self, path: Path) -> bool:
        """Return whether a file that set-up made, other than a dependency, holds a path."""
        top = self._original / self._name
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]
            for file in (Path(folder, name) for name in names):
                is_made = str(file.relative_to(top)) not in self.layout.paths and file.suffix != ".pyc"
                is_small = not file.is_symlink() and file.is_file() and file.stat().st_size < _LARGEST_SEARCHED
                if is_made and is_small and os.fsencode(path) in file.read_bytes():
                    return True
        return False

    def _apply(self, tree: str) -> None:
        files, index = self._holder / "tree", self._holder / "index"
        if not self._difference or self._difference.tree != tree:
            self._difference = None
            self._difference = self._export(tree, files, index)
        for name in self._difference.deleted:
            mirrors.delete(self.checkout.folder, name)
        for name in self._difference.written:
            shutil.copy(files / name, mirrors.clear_place(self.checkout.folder, name), follow_symlinks=False)
        shutil.copy(index, mirrors.clear_place(self.checkout.folder, ".git/index"))

    def _export(self, tree: str, files: Path, index: Path) -> _Difference:
        """A submodule stays at the commit that the original has."""
        deleted, written = [], []
        for name, (_, new) in trees.differences(self.checkout.repo, self._tree, tree).items():
            if new is None:
                deleted.append(name)
            elif new.mode != _SUBMODULE:
                written.append(name)
        mirrors.remove(files)
        files.mkdir()
        clones.export(self._git_dir, tree, written, files, index, self._plan.source.report)
        return _Difference(tree, deleted, written)

    def _confine(self) -> None:
        like, port = self._plan.source.like, _free_port()
        self.checkout = replace(
            self.checkout,
            variables={**like.variables, **self._variables, "RELAY_PORT": str(port)},
            confine=self._plan.confinement.wrapper(self.root, port, self.notes, self._variables),
            apart=Apart(self.root, self._git_dir, self._others),
        )


@contextmanager
def checkout(plan: CheckoutPlan, first: Isolated | None = None) -> Iterator[Isolated]:
    """Make an isolated checkout: by setting it up, or more cheaply from the `first`."""
    with scratch.holder(plan.source.repo) as holder:
        yield Isolated(plan, holder, first)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
