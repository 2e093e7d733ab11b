"""Which checks a change needs, and what they leave uncovered."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from relay_cli import ecosystems
from relay_cli.checkouts import consent
from relay_cli.checkouts.layout import Layout, files_of, in_folder, of_tree
from relay_cli.config.repo import Check, RepoConfig
from relay_cli.ecosystems import entry_points, offers
from relay_cli.ecosystems.offers import NotRun
from relay_cli.ecosystems.protocol import Linter, Migrations, Package, holds

DETECTED, NAMED, KEPT = "detected", "named by the agent", "kept for this repository"
_SOURCE = (".dart", ".ex", ".swift", *(suffix for ecosystem in ecosystems.ALL for suffix in ecosystem.suffixes))
_DEFINING = frozenset(
    (
        *(name for names in entry_points.FILES.values() for name in names),
        *(".relay.toml", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py", "noxfile.py"),
        *("package.json", "tsconfig.json", "Cargo.toml", "go.mod", "go.work", "pnpm-workspace.yaml", "bunfig.toml"),
        *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc", "pyrightconfig.json"),
        *(".pre-commit-config.yaml", "tox.toml", "hatch.toml", ".eslintignore", ".prettierignore", "clippy.toml"),
    )
)
_TOOL_SETTINGS = (
    *("jest.config.", "vitest.config.", ".mocharc."),
    *("eslint.config.", ".eslintrc", "prettier.config.", ".prettierrc", "biome.json", ".oxlintrc.", ".golangci."),
)


@dataclass(frozen=True)
class Planned:
    check: Check
    source: str  # DETECTED, NAMED, KEPT, or the settings file that holds it
    applies: bool = True  # false when the change cannot affect it
    folder: str = ""  # of a detected check
    packages: tuple[Package, ...] = ()  # those that a detected check tests
    dead_patterns: tuple[str, ...] = ()  # its `paths` that match no tracked file
    linter: Linter | None = None  # set for a detected one
    migrations: Migrations | None = None
    rewrites: bool = False  # it may edit tracked files, so it runs in a scratch checkout

    @property
    def run(self) -> str:
        return self.check.run

    @property
    def is_configured(self) -> bool:
        return self.source not in (DETECTED, NAMED, KEPT)

    @property
    def may_test(self) -> bool:
        return not (self.linter or self.migrations)


def configured(check: Check, source: str, changed: Collection[str], tracked: Collection[str]) -> Planned:
    """A check from the settings. `tracked` is read only if the check has `paths`."""
    if not check.paths:
        return Planned(check, source)
    patterns = [pattern for pattern in check.paths if not pattern.startswith("!")]
    dead = [pattern for pattern in patterns if not (matches([pattern], changed) or matches([pattern], tracked))]
    return Planned(check, source, matches(check.paths, changed), dead_patterns=tuple(dead))


def matches(patterns: Sequence[str], paths: Iterable[str]) -> bool:
    """Whether any path matches, as it would in a .gitignore. As in a git command, `./src` and `.` are understood."""
    from pathspec import GitIgnoreSpec

    def tidy(pattern: str) -> str:
        if pattern.startswith("!"):
            return f"!{tidy(pattern[1:])}"
        plain = posixpath.normpath(pattern)
        return "*" if plain == "." else f"/{plain}" if pattern.startswith(("./", "#")) else plain

    try:
        return any(map(GitIgnoreSpec.from_lines(map(tidy, patterns)).match_file, paths))
    except ValueError:  # such as a backslash at the end, which git also takes to match nothing
        return False


def detected(layout: Layout) -> list[Planned]:
    """Every check that a tree offers."""
    planned = [
        Planned(
            Check(run=in_folder(offer.folder, offer.command)),
            DETECTED,
            folder=offer.folder,
            packages=offer.packages,
            linter=offer.linter,
            rewrites=offer.rewrites,
        )
        for offer in layout.offers
    ]
    return planned + [_of_migrations(package, package.migrations) for package in layout.packages if package.migrations]


def _of_migrations(package: Package, migrations: Migrations) -> Planned:
    """Its name is no command, since one that migrates would reach the user's own database."""
    name = f"{migrations.tool} migrations" + (f" in {package.folder}" if package.folder else "")
    return Planned(Check(run=name), DETECTED, folder=package.folder, packages=(package,), migrations=migrations)


def for_tree(
    repo: Path, config: RepoConfig, source: str, trunk: str, tree: str, changed: Collection[str]
) -> list[Planned]:
    """A repository's checks for a tree: those in its settings, which come from `source`, or else those detected."""
    if config.checks is None:
        return with_kept(repo, for_change(of_tree(repo, trunk), of_tree(repo, tree), changed))
    tracked = of_tree(repo, tree).paths if any(check.paths for check in config.checks) else ()
    return [configured(check, source, changed, tracked) for check in config.checks]


def with_kept(repo: Path, planned: Sequence[Planned]) -> list[Planned]:
    """Detected checks, with those that a person has kept for the repository, and less those that these replace."""
    kept = consent.kept_checks(repo)
    left = [entry for entry in planned if entry.run not in (*kept.replaced, *kept.commands)]
    return left + [Planned(Check(run=command), KEPT) for command in kept.commands]


def for_change(trunk: Layout, present: Layout, changed: Collection[str]) -> list[Planned]:
    """The trunk's checks, which a change cannot weaken, and those of any package that it gives its first check."""
    planned = detected(trunk)
    had_checks = {
        (package.ecosystem, package.folder) for entry in planned if entry.may_test for package in entry.packages
    }
    known = {entry.run for entry in planned}
    for entry in detected(present):
        if entry.run not in known and any((p.ecosystem, p.folder) not in had_checks for p in entry.packages):
            planned.append(entry)
    folders = affected_folders(present, changed, {entry.folder for entry in planned})
    remaining = {folder for folder in folders if any(holds(folder, path) for path in present.paths)}
    return [replace(entry, applies=entry.folder in remaining and _is_for(entry, changed)) for entry in planned]


def _is_for(entry: Planned, changed: Collection[str]) -> bool:
    """Migrations and a pre-commit hook are due only after a change to their kind of file, or to their settings."""
    if entry.migrations:
        return not changed or any(path.endswith((".py", ".sql", ".txt", ".toml", ".lock")) for path in changed)
    files = entry.linter and entry.linter.files
    return not files or not changed or any(map(files.takes, changed)) or bool(defining(changed, ()))


def affected_folders(layout: Layout, changed: Collection[str], checked: Collection[str]) -> set[str]:
    """Which of the `checked` folders a change can affect.

    Those are the ones that hold a changed file, and any whose manifests name an affected package. Any package may
    read a file that lies in none, so such a file affects them all, and so does an empty change.
    """
    folders = {*checked, *(package.folder for package in layout.packages)}
    if not changed or not all(any(holds(folder, path) for folder in folders if folder) for path in changed):
        return set(checked)
    found = {folder for folder in folders if any(holds(folder, path) for path in changed)}
    while True:
        names = {name for package in layout.packages if package.folder in found - {""} for name in package.names}
        names |= {folder.rpartition("/")[2] for folder in found}
        spellings = (re.sub(r"\\?[-_]", "[-_]", re.escape(name)) for name in names if name)
        named = re.compile(rf"(?<![\w-])({'|'.join(spellings)})(?![\w-])", re.IGNORECASE)
        users = {p.folder for p in layout.packages if any(named.search(layout.manifests[m]) for m in p.manifests)}
        if users <= found:
            return found & {*checked}
        found |= users


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE)


def uncovered(planned: Sequence[Planned], present: Layout, changed: Iterable[str]) -> list[str]:
    """The changed source files that no configured or detected check reaches."""
    source = (path for path in changed if is_source(path) and path in present.paths)
    return [path for path in source if not any(_covers(entry, present, path) for entry in planned if entry.applies)]


def _covers(entry: Planned, present: Layout, path: str) -> bool:
    if not entry.may_test:
        return False
    if entry.source != DETECTED:
        return entry.source != NAMED and (not entry.check.paths or matches(entry.check.paths, [path]))
    owners = [p for p in present.packages if holds(p.folder, path) and path.endswith(ecosystems.of(p).suffixes)]
    if not owners:  # only a Makefile or justfile can know what to do with it
        above = (each for each in present.entry_points if holds(each.folder, path))
        return any(entry.run == in_folder(each.folder, command) for each in above for command in each.checks)
    owner = owners[-1]
    is_tested = any((owner.ecosystem, owner.folder) == (p.ecosystem, p.folder) for p in entry.packages)
    return is_tested and not any(holds(folder, path) for folder in owner.untested)


def not_run(repo: Path, trunk: str, planned: Iterable[Planned]) -> list[NotRun]:
    """What the trunk's CI does that these checks do not."""
    return list(_not_run(repo, trunk, tuple(entry.run for entry in planned)))


@lru_cache(maxsize=32)  # `trunk` is a hash, and each layer of a stack asks the same
def _not_run(repo: Path, trunk: str, commands: tuple[str, ...]) -> list[NotRun]:
    with files_of(repo, trunk) as files:
        return offers.not_run(files, list(commands))


def named_files(commands: Iterable[str]) -> set[str]:
    """The words of these commands, any of which may be a file's path."""
    return {word.removeprefix("./") for command in commands for word in re.split(r"""[\s;&|()'"=]+""", command)}


def defining(changed: Iterable[str], commands: Iterable[str]) -> list[str]:
    """The changed files that decide what a check does."""
    named = named_files(commands)
    return [
        path
        for path in changed
        if path in named
        or (name := PurePosixPath(path).name) in _DEFINING
        or name.startswith(_TOOL_SETTINGS)
        or path.startswith((".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/", ".gitlab-ci.yml"))
    ]
