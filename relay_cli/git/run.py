"""The one way Relay runs git."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from relay_cli.errors import RelayError
from relay_cli.git import cache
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

hooks_folder: ContextVar[str | None] = ContextVar("hooks_folder", default=None)  # see `confined`


class Result(NamedTuple):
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
) -> Result:
    """Run git and return the result, even if it fails.

    Git gets a session of its own. With no terminal, neither it nor ssh can ask for a password; and when Relay is
    killed, git finishes its step instead of leaving lock files. `holding` is a lock that stays held until then.
    """
    ask = partial(_run, cwd, args, env, stdin, timeout, holding)
    if stdin is not None or "GIT_INDEX_FILE" in (env or {}):  # the arguments are not the whole question
        return ask()
    return cache.cached(os.fspath(cwd), args, ask, lambda result: result.ok)


def _run(
    cwd: Path | str,
    args: tuple[str, ...],
    env: Mapping[str, str] | None,
    stdin: str | None,
    timeout: float | None,
    holding: int | None,
) -> Result:
    if not os.path.isdir(cwd):  # GitPython would fall back to the current folder
        return Result(128, b"", f"{cwd} does not exist")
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
        return Result(124, b"", f"no answer in {timeout:g} s")
    if handle.proc.returncode == 129 and args != ("version",):  # how git answers an option that it does not know
        require_version()
    return Result(handle.proc.returncode, out, err.decode(errors="replace"))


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
    if cache.batch_processes() is None or not revision.isprintable() or not os.path.isdir(cwd):
        return query(cwd, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)

    def look_up() -> str | None:
        answer = _send_to_batch(cwd, ("cat-file", "--batch-check=%(objectname)"), revision).readline().split()
        return answer[0].decode() if len(answer) == 1 else None  # else it says "NAME missing"

    return cache.cached(os.fspath(cwd), ("rev-parse", revision), look_up, bool)


def compare(cwd: Path, old: str, new: str, *pathspecs: str) -> str:
    """Return the raw difference of two trees or commits, with a NUL after each part."""
    args = ("diff-tree", "-r", "-z", "--raw", "--no-renames")
    trees = [resolve(cwd, f"{name}^{{tree}}") for name in (old, new)] if cache.batch_processes() is not None else [None]
    if pathspecs or None in trees:
        return git(cwd, *args, old, new, "--", *pathspecs)
    end = f"end-{os.urandom(8).hex()}"  # git repeats a line that names no object, after what it had to say
    lines = _send_to_batch(cwd, (*args, "--stdin"), f"{trees[0]} {trees[1]}\n{end}")
    answer = b""
    while not answer.endswith(f"{end}\n".encode()):
        if not (line := lines.readline()):
            raise RelayError(f"git diff-tree failed in {cwd}")
        answer += line
    return os.fsdecode(answer).partition("\n")[2].removesuffix(f"{end}\n")  # the first line repeats the question


@contextmanager
def blob_reader(cwd: Path) -> Iterator[Callable[[str], bytes]]:
    """Yield a function that returns a blob by its hash. One git serves every call, and starts at the first."""
    started: list[Any] = []

    def read(blob: str) -> bytes:  # GitPython's own reader knows no SHA-256
        if not started:
            argv = ["git", "cat-file", "--batch=%(objectsize)"]
            started.append(_runner()(cwd).execute(argv, as_process=True, istream=subprocess.PIPE))
        process = started[0].proc
        os.write(process.stdin.fileno(), f"{blob}\n".encode())
        if not (size := process.stdout.readline().strip()).isdigit():
            raise RelayError(f"{blob} is not in the repository {cwd}", "git fetch")
        return cast(bytes, process.stdout.read(int(size) + 1)[:-1])

    try:
        yield read
    finally:
        for handle in started:
            with handle.proc:  # closes its pipes, and waits
                handle.proc.terminate()


def _send_to_batch(cwd: Path, args: tuple[str, ...], line: str) -> IO[bytes]:
    """Write a line to a git batch process, which lasts as long as `cache.enabled`, and return its output stream."""
    batch_processes, key = cache.batch_processes(), (os.fspath(cwd), *args)
    assert batch_processes is not None
    if key not in batch_processes:
        batch_processes[key] = _runner()(cwd).execute(["git", *args], as_process=True, istream=subprocess.PIPE)
    process = batch_processes[key].proc
    with suppress(BrokenPipeError):  # the folder is not a repository
        os.write(process.stdin.fileno(), os.fsencode(line) + b"\n")
    return cast(IO[bytes], process.stdout)


@lru_cache
def _runner() -> Any:
    if not shutil.which("git"):
        raise RelayError("git is not installed: see https://git-scm.com/downloads")
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
    from git import Git  # costs over 100 ms, which commands that run no git must not pay

    return Git
