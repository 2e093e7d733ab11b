"""Install what a checkout's code needs: with the repository's `setup` commands, or else its package managers."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from relay_cli import ecosystems
from relay_cli.checkouts import commands, consent, copies, ignored, leftovers
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.consent import Confirm
from relay_cli.checkouts.layout import Layout, in_folder
from relay_cli.config.models import Record
from relay_cli.config.repo import WorktreeConfig
from relay_cli.ecosystems.protocol import Package, join
from relay_cli.errors import RelayError
from relay_cli.git import hooks, repository
from relay_cli.git.run import git_dir
from relay_cli.store import records
from relay_cli.text import Progress, one_line

TIMEOUT = 3600
_NO_CAUSE = re.compile(
    r"_logs/|complete log|For a full report|^\[notice\]|^npm (notice|warn)|^(note|hint): |^info Visit"
)
_CONFLICT = re.compile(
    r"ERESOLVE |Found: |Could not resolve dependency|peer(Optional)? \S+ from |ERROR: Cannot install|404 Not Found"
)


class Attempt(Record):
    manifests: str  # a hash of what the package was prepared from
    problem: str | None = None


class Attempts(Record):
    """Kept in the checkout's own git folder, so that it goes when the checkout does."""

    packages: dict[str, Attempt] = Field(default_factory=dict)


class Unready(NamedTuple):
    """Why a checkout is not ready."""

    reason: str
    needs_consent: bool = False


class Preparation(NamedTuple):
    checkout: Checkout
    layout: Layout
    config: WorktreeConfig
    log: Path
    report: Progress
    confirm: Confirm = consent.nobody_to_ask
    with_linters: bool = True


def commands_of(checkout: Checkout, layout: Layout, config: WorktreeConfig) -> list[str]:
    """All that preparing a new checkout would run."""
    return _commands(_packages(checkout, layout)) if config.is_automatic else config.setup


def prepare(job: Preparation) -> Unready | None:
    """Make a checkout ready before anyone works in it. What failed before is tried again."""
    if job.config.is_automatic:
        unready = _prepare_packages(job, _due(job, retry=True), is_in_use=False)
    elif consent.obtain(job.checkout.repo, job.config, job.config.setup, job.confirm):
        problem = _run_all(job, job.config.setup, job.checkout.inherited())
        unready = Unready(problem) if problem else None
    else:
        unready = _skipped(job.config.setup)
    hooks.carry_over(repository.locate(job.checkout.folder), job.checkout.main, job.checkout.folder, job.report)
    return unready


def refresh(job: Preparation, retry: bool = False) -> Unready | None:
    """Prepare each package whose manifests have changed, in a checkout that an agent may be working in."""
    return _prepare_packages(job, _due(job, retry), is_in_use=True) if job.config.is_automatic else None


def borrow(job: Preparation, source: Path) -> None:
    """Copy each package's dependencies from another checkout that has the same, so that `prepare` can pass it over."""
    for package in _due(job, retry=True):
        if _has_the_same(source, job.checkout, package):
            _copy_installed(source, job.checkout, package)
            _note_attempt(job, package, None)


def has_failed(checkout: Checkout, packages: Iterable[Package]) -> bool:
    return bool(_problems(checkout, packages))


def _packages(checkout: Checkout, layout: Layout) -> list[Package]:
    wanted = layout.to_prepare()
    return [p for p in wanted if not ecosystems.of(p).is_provided(p, checkout.folder, checkout.inherited())]


def _commands(packages: Iterable[Package]) -> list[str]:
    return [
        in_folder(package.folder, command)
        for package in packages
        for command in (*package.prepare, *package.prepare_linters)
    ]


def _due(job: Preparation, retry: bool) -> list[Package]:
    """A failure is not retried unasked: the attempt could wipe out what someone has since installed by hand."""

    def is_due(package: Package) -> bool:
        last = _attempts(job.checkout).packages.get(_key(package))
        if last is None or last.manifests != _fingerprint(job.layout, package):
            return True
        return retry if last.problem else not (job.checkout.folder / _installed(package)).exists()

    return [package for package in _packages(job.checkout, job.layout) if is_due(package)]


def _prepare_packages(job: Preparation, due: Sequence[Package], is_in_use: bool) -> Unready | None:
    checkout = job.checkout
    if not consent.obtain(checkout.repo, job.config, _commands(due), job.confirm):
        return _skipped(_commands(due))
    for package in due:
        locks = [join(package.folder, name) for name in ("uv.lock", "poetry.lock", *package.outputs)]
        only = [*package.manifests, *locks, _installed(package)] if is_in_use else None
        with (
            hooks.shared_settings_kept(repository.locate(checkout.folder), job.report),
            leftovers.undone(checkout.folder, only, job.report),
        ):
            problem = _install(job, package)
        if package.installs_into and not problem:
            (checkout.folder / _installed(package)).mkdir(exist_ok=True)  # with no dependencies, npm makes none
        _note_attempt(job, package, problem)
    problems = _problems(checkout, _packages(checkout, job.layout))
    return Unready("; ".join(problems)) if problems else None


def _install(job: Preparation, package: Package) -> str | None:
    """Run the package manager. If that fails, as it may offline, the main checkout's installation will often do."""
    checkout, installed = job.checkout, _installed(package)
    is_new = not (checkout.folder / installed).exists()
    special = {**hooks.NO_INSTALL, **ecosystems.of(package).prepare_variables(package, checkout.folder)}
    env = {name: value for name, value in (checkout.inherited() | special).items() if value or name not in special}
    problem = _run_all(job, [in_folder(package.folder, command) for command in package.prepare], env)
    for command in package.prepare_linters if job.with_linters and not problem else ():
        if failure := _run_all(job, [in_folder(package.folder, command)], env):
            job.report(f"warning: {failure}")
    if not (problem and is_new and _has_the_same(checkout.main, checkout, package)):
        return problem
    job.report(f"{problem}. Copying {installed} from {checkout.main}, which has the same dependencies")
    try:
        _copy_installed(checkout.main, checkout, package)
    except RelayError as error:
        return f"{problem}; {error.message}"
    return None


def _copy_installed(source: Path, checkout: Checkout, package: Package) -> None:
    copies.copy_installed(source, checkout.folder, _installed(package))
    generated = [join(package.folder, glob) for glob in ("src/*/*version.py", "*/*version.py")]
    for name in copies.ignored_files(source, generated):  # what installing a Python package writes among its source
        if (checkout.folder / name).parent.is_dir():
            shutil.copyfile(source / name, checkout.folder / name)
    for name in ignored.listing(source) if package.ecosystem == "node" else ():  # of a workspace's members
        is_members = name.endswith("/node_modules/") and name[:-1] != _installed(package)
        if is_members and (checkout.folder / name).parent.is_dir():
            copies.copy_installed(source, checkout.folder, name[:-1])


def _has_the_same(source: Path, checkout: Checkout, package: Package) -> bool:
    if not (package.installs_into and (source / _installed(package)).is_dir()):
        return False
    pairs = ((source / name, checkout.folder / name) for name in package.manifests)
    return all(
        theirs.is_file() and ours.is_file() and theirs.read_bytes() == ours.read_bytes() for theirs, ours in pairs
    )


def _run_all(job: Preparation, wanted: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Run the commands until one fails, and say how it did."""
    for command in wanted:
        job.report(f"Setting up: {command}")
        ran = commands.run(job.checkout, command, env, job.log, TIMEOUT, job.report)
        if not ran.passed:
            last = one_line(_cause(ran.output), 400)
            return f"`{one_line(command, 200)}` {ran.outcome}" + (f" ({last})" if last else "")
    return None


def _cause(output: str) -> str:
    """The lines in which a package manager says why it failed. npm ends with advice and the paths of its logs."""
    lines = [re.sub(r"^npm (error|ERR!) ?", "", line).strip() for line in output.splitlines()]
    telling = [line for line in lines if line and not _NO_CAUSE.search(line)]
    return " ".join([line for line in telling if _CONFLICT.match(line)][:4] or telling[-2:])


def _skipped(wanted: Sequence[str]) -> Unready:
    return Unready(f"the set-up commands ({'; '.join(wanted)})", needs_consent=True)


def _problems(checkout: Checkout, packages: Iterable[Package]) -> list[str]:
    attempts = (_attempts(checkout).packages.get(_key(package)) for package in packages)
    return [attempt.problem for attempt in attempts if attempt and attempt.problem]


def _installed(package: Package) -> str:
    return join(package.folder, package.installs_into or "")


def _key(package: Package) -> str:
    return f"{package.ecosystem}:{package.folder}"


def _fingerprint(layout: Layout, package: Package) -> str:
    parts = [*package.prepare, *package.prepare_linters, *(layout.manifests[path] for path in package.manifests)]
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def _note_attempt(job: Preparation, package: Package, problem: str | None) -> None:
    with records.update(_file(job.checkout), Attempts, Attempts()) as attempts:
        attempts.packages[_key(package)] = Attempt(manifests=_fingerprint(job.layout, package), problem=problem)


def _attempts(checkout: Checkout) -> Attempts:
    return records.read(_file(checkout), Attempts) or Attempts()


def _file(checkout: Checkout) -> Path:
    admin = checkout.apart.git_dir if checkout.apart else git_dir(checkout.folder)
    assert admin
    return admin / "relay-prepared.json"
