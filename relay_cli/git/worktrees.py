"""Add, inspect and remove linked worktrees."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git.repository import (
    Repo,
    head_of,
    hide,
    locate,
    made_a_commit,
    split_paths,
    split_settings,
    tip_of,
    tree_of,
    unlock_ref,
)
from relay_cli.git.run import GitResult, attempt, common_dir, git, git_dir, git_dir_has, query, scratch_index
from relay_cli.store.files import read_text
from relay_cli.store.locks import locked
from relay_cli.text import Progress

SUBMODULE_TIMEOUT = 1800
_FLAGS = {"S": "skip-worktree", "s": "skip-worktree", "h": "assume-unchanged"}  # as `git ls-files -v` marks them


def add(repo: Repo, path: Path, commit: str, branch: str | None, report: Progress, submodules: bool = True) -> None:
    """Check out `branch`, made at `commit` if it is new, or else that commit detached. Finishes a killed attempt."""
    with locked(repo.lock) as lock:
        _hide(repo, path)
        if not is_whole(path):
            _check_out(repo, path, commit, branch, lock, report)
        elif (admin := git_dir(path)) and not admin.resolve().is_relative_to(repo.common_dir.resolve()):
            raise RelayError(f"{path} is a worktree of another repository than {repo.root}: move it away")
        share_keys(path)
    if submodules and (path / ".gitmodules").exists():
        update_submodules(repo, path, report)


def remove(repo: Repo, path: Path) -> None:
    """Delete a worktree whatever it holds, also one that is half deleted."""
    if path == repo.root or (path / ".git").is_dir():
        raise RelayError(f"{path} is a repository, not one of Relay's worktrees: move it away")
    with locked(repo.lock):
        if path.exists():
            for folder, _, _ in os.walk(path):
                with suppress(OSError):
                    os.chmod(folder, 0o700)  # Go's module cache, for one, is read-only
            shutil.rmtree(path)
        _forget(repo, path)
        if path.parent == repo.worktrees_beside:
            with suppress(OSError):
                path.parent.rmdir()  # only with its last worktree


def is_whole(path: Path) -> bool:
    admin = git_dir(path)
    return admin is not None and (admin / "index").exists() and not _is_initializing(admin)


def every(repo: Path) -> dict[Path, list[str]]:
    """Return each worktree, with what git says of it, such as "detached" or "branch refs/heads/main"."""
    entries = (entry.split("\0") for entry in git(repo, "worktree", "list", "--porcelain", "-z").split("\0\0") if entry)
    return {Path(first.removeprefix("worktree ")): facts for first, *facts in entries}


def on_branch(repo: Path, branch: str) -> Path | None:
    """Return the worktree that has a branch checked out."""
    return next((path for path, facts in every(repo).items() if f"branch refs/heads/{branch}" in facts), None)


def named(repo: Repo, name: str) -> Path | None:
    """Return the detached worktree whose folder has this name."""
    return next((path for path, facts in every(repo.root).items() if "detached" in facts and path.name == name), None)


def uncommitted(path: Path) -> list[str]:
    """Return the changed and untracked files, whatever the user's settings hide from `git status`."""
    everything = ("--untracked-files=all", "--ignore-submodules=none", "--no-renames")
    return [entry[3:] for entry in split_paths(git(path, "status", "--porcelain", "-z", *everything))]


def moved_submodules(path: Path) -> list[str]:
    """Return the submodules that are checked out at another commit than the index records."""
    entries = split_paths(git(path, "status", "--porcelain=v2", "-z", "--ignore-submodules=none", "--no-renames"))
    return [entry.split(" ", 8)[8] for entry in entries if entry.startswith("1 .M SC")]


def overlooked(path: Path) -> dict[str, str]:
    """Return the files on disk that git has been told to overlook, each with the flag that says so."""
    entries = split_paths(git(path, "ls-files", "-z", "-v"))
    flagged = {entry[2:]: _FLAGS[entry[0]] for entry in entries if entry[0] in _FLAGS}
    return {name: flag for name, flag in flagged.items() if os.path.lexists(path / name)}


def overlook(path: Path, flags: Mapping[str, str]) -> None:
    """Set the flags that `overlooked` returned."""
    for name, flag in flags.items():
        attempt(path, "update-index", f"--{flag}", "--", name)  # the file may have left the branch since


def overlooked_edits(path: Path) -> list[str]:
    """Return the edited files that `git status` leaves out because of `--skip-worktree` or `--assume-unchanged`."""
    if not (flags := overlooked(path)):
        return []
    with _index_copy(path, flags) as env:
        edited = split_paths(git(path, "ls-files", "-z", "--modified", env=env))
    return [name for name in edited if name in flags]


def working_tree(repo: Path, path: Path, despite: Mapping[str, str] | None = None) -> str:
    """Return the hash of the tree that committing everything would give, `despite` these files being overlooked."""
    if not (despite or uncommitted(path)) and (head := head_of(repo, path)):
        return tree_of(repo, head)
    with _index_copy(path, despite or {}) as env:
        git(path, "add", "--all", "--sparse", env=env)
        return git(path, "write-tree", env=env)


@contextmanager
def _index_copy(path: Path, flags: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the variables for a copy of the index, without these files' flags."""
    with scratch_index() as env:
        index = git(path, "rev-parse", "--path-format=absolute", "--git-path", "index")
        shutil.copy2(index, env["GIT_INDEX_FILE"])  # its cached times spare hashing every file
        if flags:  # entered anew, they have neither flags nor cached times
            entries = split_paths(git(path, "ls-files", "-z", "--stage"))
            again = "".join(f"{entry}\0" for entry in entries if entry.partition("\t")[2] in flags)
            git(path, "update-index", "-z", "--index-info", env=env, stdin=again)
        yield env


def is_locked(path: Path) -> bool:
    return git_dir_has(path, "locked")


def unlock_index(path: Path) -> None:
    """Remove the index lock that a killed git left in a worktree that nobody is using yet."""
    if admin := git_dir(path):
        (admin / "index.lock").unlink(missing_ok=True)


def share_keys(path: Path) -> None:
    """Give a worktree the git-crypt keys that it lacks. git-crypt looks for them in the worktree's own git folder."""
    # A link for each key: through a link to their folder, `git-crypt lock` in the worktree would delete the real ones.
    for key in (common_dir(path) / "git-crypt" / "keys").glob("*"):
        if (admin := git_dir(path)) and not os.path.lexists(link := admin / "git-crypt" / "keys" / key.name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(key)


def last_commit_made(repo: Repo, path: Path) -> str | None:
    """Return the last commit that was made in a worktree. Git remembers that after the folder is deleted."""
    for admin in _records_of(repo, path):
        with suppress(FileNotFoundError):
            for line in reversed((admin / "logs" / "HEAD").read_text(errors="replace").split("\n")):
                about, _, what = line.partition("\t")
                if what and made_a_commit(commit := about.split()[1], what):
                    return commit
    return None


def _check_out(repo: Repo, path: Path, commit: str, branch: str | None, lock: int, report: Progress) -> None:
    for env in ({}, {"GIT_LFS_SKIP_SMUDGE": "1"}):
        _forget(repo, path)
        if branch is None:
            what = ["--detach", "--", str(path), commit]
        else:
            unlock_ref(repo, f"refs/heads/{branch}")
            exists = tip_of(repo.root, branch)
            what = ["--", str(path), branch] if exists else ["--no-track", "-b", branch, "--", str(path), commit]
        if (repo.common_dir / "git-crypt" / "keys").is_dir():
            result = _add_with_keys(repo, path, what, env, lock)
        else:
            result = attempt(repo.root, "worktree", "add", "--quiet", *what, env=env, holding=lock)
        if is_whole(path):
            if not result.ok:
                report(f"The repository's post-checkout hook failed: {result.reason}")
            return
        if env or "lfs" not in result.err:
            break
        report("Large files could not be downloaded, so they are pointers for now; later, run: git lfs pull")
    _forget(repo, path)
    if branch and (holder := on_branch(repo.root, branch)):
        way_out = f"git -C {shlex.quote(str(holder))} switch --detach" if holder.exists() else "git worktree prune"
        raise RelayError(f"cannot make the worktree {path}: {branch} is checked out in {holder}", way_out)
    raise RelayError(f"cannot make the worktree {path}: {result.reason}")


def _add_with_keys(repo: Repo, path: Path, what: list[str], env: dict[str, str], lock: int) -> GitResult:
    """Add a worktree in steps, as git-crypt needs its keys during the checkout."""
    empty = ("--no-checkout", "--lock", "--reason", "initializing")
    result = attempt(repo.root, "worktree", "add", "--quiet", *empty, *what, holding=lock)
    if not result.ok or (admin := git_dir(path)) is None:
        return result
    share_keys(path)
    result = attempt(path, "reset", "--hard", "--quiet", "--no-recurse-submodules", env=env, holding=lock)
    if not result.ok:
        return result
    (admin / "locked").unlink()
    head = git(path, "rev-parse", "HEAD")
    return attempt(path, "hook", "run", "--ignore-missing", "post-checkout", "--", "0" * len(head), head, "1", env=env)


def _hide(repo: Repo, path: Path) -> None:
    """Keep a worktree inside the repository out of `git status`. A folder of the user's choice may hold other files."""
    if path.parent == repo.worktrees_beside and any((above / ".git").exists() for above in repo.root.parents):
        with suppress(RelayError, OSError):  # beside a submodule is inside the repository that holds it
            _hide(locate(repo.root.parent), path)
    elif path.is_relative_to(repo.root):
        hidden = path.parent if path.parent.name.endswith(".worktrees") else path
        hide(repo, "/" + re.sub(r"([*?[\\])", r"\\\1", str(hidden.relative_to(repo.root))) + "/")


def _is_initializing(admin: Path) -> bool:
    try:
        return (admin / "locked").read_text().strip() == "initializing"
    except FileNotFoundError:
        return False


def _forget(repo: Repo, path: Path) -> None:
    """Clear what git knows of this one worktree: `git worktree prune` would also drop the user's unmounted ones."""
    admin, held = git_dir(path), os.listdir(path) if path.exists() else []
    if held == [".git"] or (admin and _is_initializing(admin)):
        shutil.rmtree(path)  # git itself died during the checkout, so nobody has worked here
    elif held:
        raise RelayError(f"{path} holds files but is not a worktree of {repo.root}", "git worktree repair, or move it")
    for known in list(_records_of(repo, path)):
        shutil.rmtree(known)


def _records_of(repo: Repo, path: Path) -> Iterator[Path]:
    """Yield the git folders that belong to a worktree, whether or not that still exists."""
    own = os.path.realpath(path / ".git")
    for known in (repo.common_dir / "worktrees").glob("*"):
        pointer = (read_text(known / "gitdir") or "").strip()
        if os.path.realpath(os.path.join(known, pointer)) == own or (not pointer and known.name == path.name):
            yield known


def update_submodules(repo: Repo, path: Path, report: Progress) -> None:
    """Check out each submodule at the commit that the worktree records for it."""
    report("Checking out submodules")
    update = ("submodule", "update", "--init", "--recursive", "--quiet")
    result = attempt(path, *update, timeout=SUBMODULE_TIMEOUT)
    if result.ok:
        return
    # Offline, the main checkout's copies will do.
    for key, folder in split_settings(query(path, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")):
        if (repo.root / folder / ".git").exists():
            source = f"{key.removesuffix('.path')}.url={repo.root / folder}"
            local = ("-c", "protocol.file.allow=always", "-c", source, "submodule", "update", "--quiet", "--", folder)
            if attempt(path, *local).ok and (url := query(path, "config", source.split("=")[0])):
                attempt(path / folder, "remote", "set-url", "origin", url)
    if not attempt(path, *update, timeout=SUBMODULE_TIMEOUT).ok:
        report(f"Submodules are missing ({result.reason}); later, run: git submodule update --init --recursive")
