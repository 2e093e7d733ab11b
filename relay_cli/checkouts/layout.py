"""What a git tree holds that can be installed or checked."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from relay_cli import ecosystems
from relay_cli.ecosystems import entry_points, offers
from relay_cli.ecosystems.entry_points import EntryPoint
from relay_cli.ecosystems.offers import Offer
from relay_cli.ecosystems.protocol import Files, Package, holds, join
from relay_cli.git import trees
from relay_cli.git.repository import tree_of
from relay_cli.git.run import blob_reader


class Layout(NamedTuple):
    paths: Collection[str]
    packages: list[Package]  # outermost first
    entry_points: list[EntryPoint]
    manifests: Mapping[str, str]  # the text of each package's manifests and lock files
    offers: Sequence[Offer] = ()

    def entry_point_over(self, package: Package) -> EntryPoint | None:
        """The Makefile or justfile whose tests take the place of the package's own checks."""
        for entry in self.entry_points:
            if package.follows_ci or not (entry.runs_tests and holds(entry.folder, package.folder)):
                continue
            if entry.folder == package.folder:
                is_alone = not any(p.checks and p.folder == package.folder for p in self.packages if p != package)
                is_named = entry.mentions(package.manager, *ecosystems.of(package).tools)
                is_tested = is_named or (is_alone and not package.rivals_make)
            else:
                is_tested = entry.mentions(package.folder.removeprefix(join(entry.folder, "")))
            if is_tested or entry.uses_containers:
                return entry
        return None

    def to_prepare(self) -> list[Package]:
        """The packages that need installing, less those that the repository tests in a container."""
        wanted = (
            p for p in self.packages if (p.prepare or p.prepare_linters) and (p.checks or p.linters or not p.folder)
        )
        return [p for p in wanted if not ((entry := self.entry_point_over(p)) and entry.uses_containers)]


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)} && {command}" if folder else command


def of_tree(repo: Path, revision: str) -> Layout:
    """`revision` is the hash of a tree or a commit."""
    return _of_tree(repo, tree_of(repo, revision))


def entries(repo: Path, revision: str) -> Mapping[str, trees.Entry]:
    """Return a tree's files and links. Git lists each tree once."""
    return _entries(repo, tree_of(repo, revision))


_entries = lru_cache(maxsize=8)(trees.files)


@lru_cache(maxsize=32)  # each gate asks several times, and a proof about several trees
def _of_tree(repo: Path, tree: str) -> Layout:
    with files_of(repo, tree) as files:
        return of_files(files)


@contextmanager
def files_of(repo: Path, revision: str) -> Iterator[Files]:
    known = entries(repo, revision)
    with blob_reader(repo) as blob:

        @cache
        def read(path: str) -> str:
            return blob(known[path].blob).decode("utf-8-sig", "replace").replace("\r\n", "\n") if path in known else ""

        yield Files(known.keys(), read)


def of_files(files: Files) -> Layout:
    found = (package for ecosystem in ecosystems.ALL for package in ecosystem.packages(files))
    packages = sorted(found, key=lambda package: package.folder)
    chosen = []
    for folder in dict.fromkeys(["", *(package.folder for package in packages)]):
        offered = entry_points.find(files, folder)
        if any(package.ecosystem == "python" and package.folder == folder for package in packages):
            offered = [entry for entry in offered if not entry.has_own_environment]  # its commands are run directly
        if any(package.checks for package in packages if package.folder == folder):
            offered = [entry for entry in offered if not entry.is_optional]
        chosen += sorted(offered, key=lambda entry: not entry.runs_tests)[:1]
    manifests = {path: files.read(path) for package in packages for path in package.manifests}
    layout = Layout(files.paths, packages, chosen, manifests)
    return layout._replace(offers=offers.offered(files, packages, chosen, layout.entry_point_over))
