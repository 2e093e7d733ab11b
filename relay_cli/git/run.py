"""The one way Relay runs git."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from relay_cli.errors import RelayError
from relay_cli.store.processes import signal_group

NETWORK_TIMEOUT = 120
OLDEST = (2, 38)  # for `merge-tree --write-tree`

# Git sets these for its hooks and aliases. Inherited, they would point every command at that repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_EDITOR": "true",
    "GIT_OPTIONAL_LOCKS": "0",  # `git status` must not take the index lock from under the user
}

_LOOK_UP = ("rev-parse", "--verify", "--quiet", "--end-of-options")
_MOST_ANSWERS = 2000
_answers: dict[tuple[str, tuple[str, ...], tuple[str, ...]], str] = {}  # by repository, command and hashes

hooks_folder: ContextVar[str | None] = ContextVar("hooks_folder", default=None)  # see `confined`


class GitResult(NamedTuple):
    code: int
    data: bytes
    err: str

    @property
    def out(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def reason(self) -> str:
        """Git's error message, on one line."""
        lines = [line.strip() for line in self.err.splitlines() if line.strip() and not line.startswith("hint:")]
        return "; ".join(lines[:4]) or f"exit code {self.code}"


def attempt(
    cwd: Path | str,
    *args: str,
    env: Mapping[str, str] | None = None,
    stdin: str | None = None,
    timeout: float | None = None,
    holding: int | None = None,
) -> GitResult:
    """Run git and return the result, even if it fails.

    Git gets a session of its own. With no terminal, neither it nor ssh can ask for a password; and when Relay is
    killed, git finishes its step instead of leaving lock files. `holding` is a lock that stays held until then.
    """
    if not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):  # GitPython would fall back to the current folder
        return GitResult(128, b"", f"{cwd} does not exist")
    folder = None if args[0] in ("config", "rev-parse") else hooks_folder.get()  # those may ask for the real one
    argv = ["git", *(("-c", f"core.hooksPath={folder}") if folder else ()), *args]
    source = subprocess.PIPE if stdin is not None else None
    if holding is not None:
        # The shell keeps the lock as its stdin, so that git and any daemon that it starts do not inherit it.
        argv, source = ["/bin/sh", "-c", '"$@" </dev/null; exit', "sh", *argv], os.dup(holding)
    try:
        handle = _runner()(cwd).execute(
            argv, as_process=True, istream=source, env={**_UNATTENDED, **(env or {})}, start_new_session=True
        )
    finally:
        if holding is not None and source is not None:
            os.close(source)
    try:
        out, err = handle.proc.communicate(None if stdin is None else os.fsencode(stdin), timeout)
    except (subprocess.TimeoutExpired, KeyboardInterrupt) as error:
        signal_group(handle.proc.pid, signal.SIGTERM)
        if isinstance(error, KeyboardInterrupt):
            with suppress(subprocess.TimeoutExpired):
                handle.proc.wait(5)  # so that it has dropped its locks before the caller tidies up
            raise
        return GitResult(124, b"", f"no answer in {timeout:g} s")
    if handle.proc.returncode == 129 and args != ("version",):  # how git answers an option that it does not know
        require_version()
    return GitResult(handle.proc.returncode, out, err.decode(errors="replace"))


def git(cwd: Path | str, *args: str, **options: Any) -> str:
    """Run git and return its output. Raises if it fails."""
    result = attempt(cwd, *args, **options)
    if not result.ok:
        raise RelayError(f"git {args[0]} failed in {cwd}: {result.reason}")
    return result.out


def require_version() -> str:
    """Return what `git version` prints, unless that git is too old."""
    version = git("/", "version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise RelayError(
            f"{version} is too old: Relay needs {OLDEST[0]}.{OLDEST[1]}. See https://git-scm.com/downloads"
        )
    return version


def query(cwd: Path | str, *args: str) -> str | None:
    """Run git and return its output, or None if it fails."""
    result = attempt(cwd, *args)
    return result.out if result.ok else None


def resolve(cwd: Path, revision: str) -> str | None:
    """Return the hash that a revision names, if that object exists."""
    name = revision.removesuffix("^{tree}").removesuffix("^{commit}")
    if name != revision and is_hash(name):
        return _answers.get((_repository_of(cwd), _LOOK_UP, (revision,))) or look_up(cwd, name).get(revision)
    try:
        found = about(cwd, _LOOK_UP, revision)
    except RelayError:
        return None
    if kind := re.search(r"\^\{(tree|commit)\}$", revision):  # which also answers whether that object exists
        _answers[_repository_of(cwd), _LOOK_UP, (found + kind[0],)] = found
    return found


def look_up(cwd: Path, *hashes: str) -> dict[str, str]:
    """Have one git find the commit and the tree of each hash, so that `resolve` need not ask for them one by one."""
    revisions = [f"{name}^{{{kind}}}" for name in hashes if is_hash(name) for kind in ("commit", "tree")]
    lines = "".join(f"{revision}\n" for revision in revisions)
    result = attempt(cwd, "cat-file", "--batch-check=%(objectname)", stdin=lines)
    known = {}
    for revision, found in zip(revisions, result.out.split("\n"), strict=False):
        if is_hash(found):  # or else the line says that it is missing
            known[revision] = known[found + revision[revision.index("^") :]] = found
    _make_room()
    _answers.update({(_repository_of(cwd), _LOOK_UP, (revision,)): found for revision, found in known.items()})
    return known


def compare(cwd: Path, old: str, new: str, *pathspecs: str) -> str:
    """Return the raw difference of two trees or commits, with a NUL after each part."""
    command = ("diff-tree", "-r", "-z", "--raw", "--no-renames")
    if pathspecs:
        return git(cwd, *command, old, new, "--", *pathspecs)
    return about(cwd, command, *(resolve(cwd, f"{name}^{{tree}}") or name for name in (old, new)))


def about(cwd: Path, command: tuple[str, ...], *revisions: str) -> str:
    """Ask git about some revisions, and raise if it fails. An answer about hashes never changes, so is asked once."""
    if not all(is_hash(revision.removesuffix("^{tree}").removesuffix("^{commit}")) for revision in revisions):
        return git(cwd, *command, *revisions)
    question = (_repository_of(cwd), command, revisions)
    if (answer := _answers.get(question)) is None:
        _make_room()
        answer = _answers[question] = git(cwd, *command, *revisions)
    return answer


def _make_room() -> None:
    if len(_answers) > _MOST_ANSWERS:  # the watcher runs for months
        _answers.clear()


@lru_cache(maxsize=256)
def _repository_of(checkout: Path) -> str:
    return os.fspath(common_dir(checkout))


def is_hash(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text))


def git_dir(checkout: Path) -> Path | None:
    """Return a checkout's own folder in the repository."""
    return Path(folder) if (folder := _git_dir(checkout)) else None


def git_dir_has(checkout: Path | str, *names: str) -> bool:
    """Whether `git_dir` holds any of these. It makes no `Path`, since a listing asks this of every project."""
    folder = _git_dir(checkout)
    return folder is not None and any(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def _git_dir(checkout: Path | str) -> str | None:
    try:
        with open(f"{checkout}/.git", "rb", buffering=0) as file:
            pointer = os.fsdecode(file.read()).removeprefix("gitdir:").strip()
    except IsADirectoryError:
        return f"{checkout}/.git"
    except OSError:
        return None
    return os.path.join(checkout, pointer) if pointer else None


def common_dir(checkout: Path) -> Path:
    """Return the folder that all of a repository's checkouts share. A bare repository is its own."""
    if os.path.isdir(own := checkout / ".git"):
        return own
    own = git_dir(checkout) or checkout
    return own.parents[1] if os.path.exists(f"{own}/commondir") else own


@contextmanager
def blob_reader(cwd: Path) -> Iterator[Callable[[str], bytes]]:
    """Yield a function that returns a blob by its hash. One git serves every call, and starts at the first."""

    @cache
    def start() -> Any:
        return _cat_file(cwd, subprocess.PIPE)

    def read(blob: str) -> bytes:
        os.write(start().proc.stdin.fileno(), f"{blob}\n".encode())
        return _next_blob(cwd, start().proc.stdout, blob)

    try:
        yield read
    finally:
        if start.cache_info().currsize:
            start().proc.communicate()


def blobs(cwd: Path, hashes: Sequence[str]) -> Generator[bytes, None, None]:
    """Yield these blobs in turn. Git has the whole list, so it works ahead of the caller."""
    with tempfile.TemporaryFile() as wanted:
        wanted.write("".join(f"{blob}\n" for blob in hashes).encode())
        wanted.seek(0)
        handle = _cat_file(cwd, wanted, "--buffer")
        with handle.proc as process:
            for blob in hashes:
                yield _next_blob(cwd, process.stdout, blob)


def _cat_file(cwd: Path, stdin: int | IO[bytes], *options: str) -> Any:  # GitPython's own reader knows only SHA-1
    return _runner()(cwd).execute(["git", "cat-file", "--batch", *options], as_process=True, istream=stdin)


def _next_blob(cwd: Path, output: IO[bytes], blob: str) -> bytes:
    size = b"".join(output.readline().split()[2:])
    if not size.isdigit():
        raise RelayError(f"the object {blob} is not in the repository {cwd}", "git fetch")
    return output.read(int(size) + 1)[:-1]


@contextmanager
def scratch_index() -> Iterator[dict[str, str]]:
    """Yield the variables that give git an index of its own, which does not exist yet."""
    with tempfile.TemporaryDirectory(prefix="relay-index-") as scratch:
        yield {"GIT_INDEX_FILE": os.path.join(scratch, "index")}


@lru_cache
def _runner() -> Any:
    if not shutil.which("git"):
        raise RelayError("git is not installed: see https://git-scm.com/downloads")
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
    from git import Git  # costs over 100 ms, which commands that run no git must not pay

    return Git
