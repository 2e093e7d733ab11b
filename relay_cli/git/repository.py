"""Find a repository from any folder in it, and ask it simple things."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relay_cli.errors import RelayError
from relay_cli.git.run import attempt, common_dir, git, git_dir, is_hash, query, resolve
from relay_cli.store import files


class Repo(NamedTuple):
    root: Path  # the main checkout, or the git directory of a repository that has none
    common_dir: Path

    @property
    def worktrees_dir(self) -> Path:
        return (self.root.parent if self.root == self.common_dir else self.root) / ".worktrees"

    @property
    def worktrees_beside(self) -> Path:
        return Path(f"{self.root}.worktrees")

    @property
    def lock(self) -> Path:
        """Git fails, rather than waits, when two commands fetch or add a worktree at once."""
        return self.common_dir / "relay.flock"


def locate(folder: Path) -> Repo:
    found = attempt(folder, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    if not found.ok:
        if "not a git repository" in found.err:
            raise RelayError(f"{folder} is not in a git repository", "cd into one, or: git init")
        raise RelayError(f"cannot use the repository at {folder}: {found.reason}")
    own, common = map(Path, found.out.split("\n"))
    if common.name == ".git":
        return Repo(common.parent, common)
    # What is left: a submodule, a separate git directory, or a bare clone.
    if own == common and (top := query(folder, "rev-parse", "--show-toplevel")):
        return Repo(Path(top), common)
    if checkout := query(common, "config", "--file", "config", "core.worktree"):
        return Repo((common / checkout).resolve(), common)
    if query(common.parent, "rev-parse", "--absolute-git-dir") == str(common):  # the `.bare` layout
        return Repo(common.parent, common)
    return Repo(common, common)


def find(folder: Path) -> Repo | None:
    """Return the repository that holds a folder, if there is one."""
    try:
        return locate(folder)
    except RelayError:
        return None


def hide(repo: Repo, pattern: str) -> None:
    """Keep something out of `git status` without touching a tracked file."""
    exclude = repo.common_dir / "info" / "exclude"
    present = exclude.read_bytes() if exclude.exists() else b""
    if pattern.encode() not in present.splitlines():
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(b"\n" * (not present.endswith(b"\n")) + pattern.encode() + b"\n")


def unlock_ref(repo: Repo, ref: str) -> None:
    """Remove the lock that a killed git left on a ref that only the caller writes."""
    with suppress(FileNotFoundError, NotADirectoryError):
        (repo.common_dir / f"{ref}.lock").unlink()


def delete_branch(repo: Repo, branch: str, commit: str) -> None:
    """Delete a branch that only the caller writes, unless it has moved from `commit`. Finishes a killed attempt."""
    ref, packed = f"refs/heads/{branch}", repo.common_dir / "packed-refs.lock"
    if (repo.common_dir / f"{ref}.lock").exists():  # git takes this lock first, so the other is that same git's
        packed.unlink(missing_ok=True)
        packed.with_suffix(".new").unlink(missing_ok=True)
        unlock_ref(repo, ref)
    result = attempt(repo.root, "update-ref", "-d", ref, commit)
    if not result.ok and packed.exists():
        raise RelayError(f"cannot delete the branch {branch}: {packed} exists", f"if no git is running: rm {packed}")
    if not result.ok and commit_of(repo.root, ref) == commit:
        raise RelayError(f"cannot delete the branch {branch}: {result.reason}")
    if not commit_of(repo.root, ref):
        attempt(repo.root, "config", "--remove-section", f"branch.{branch}")


def commit_of(repo: Path, revision: str) -> str | None:
    """Return the commit that a revision names. A branch's is read from its file, since gates look at each step."""
    if re.fullmatch(r"refs/(heads|remotes)(/\w[\w-]*(\.\w+)*)+", revision) and (commit := ref_on_disk(repo, revision)):
        return commit
    return resolve(repo, f"{revision}^{{commit}}")


def tip_of(repo: Path, branch: str) -> str | None:
    """Return the commit of a local branch, if there is such a branch."""
    return commit_of(repo, f"refs/heads/{branch}")


def tree_of(repo: Path, revision: str) -> str:
    if tree := resolve(repo, f"{revision}^{{tree}}"):
        return tree
    raise RelayError(f"{revision} is not in the repository {repo}", "git fetch")


def is_ancestor(repo: Path, older: str, newer: str) -> bool:
    return older == newer or attempt(repo, "merge-base", "--is-ancestor", older, newer).ok


def current_branch(worktree: Path) -> str | None:
    if branch := branch_on_disk(worktree):
        return branch
    ref = query(worktree, "symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def branch_on_disk(worktree: Path) -> str | None:
    """Read a checkout's branch without running git. None where that fails, as with a reftable."""
    with suppress(OSError, UnicodeDecodeError):
        head = (admin / "HEAD").read_text().strip() if (admin := git_dir(worktree)) else ""
        if head.startswith("ref: refs/heads/") and not head.endswith("/.invalid"):
            return head.removeprefix("ref: refs/heads/")
    return None


def ref_on_disk(checkout: Path, ref: str) -> str | None:
    """Read a ref's hash without running git. None where that fails, as with a reftable or a symbolic ref."""
    common = common_dir(checkout)
    with suppress(OSError):
        with open(f"{common}/{ref}", "rb", buffering=0) as loose:
            text = loose.read().decode(errors="replace").strip()
        return text if is_hash(text) else None
    with suppress(OSError):
        before, is_found, _ = (common / "packed-refs").read_bytes().partition(os.fsencode(f" {ref}\n"))
        return before[before.rfind(b"\n") + 1 :].decode() if is_found else None
    return None


def head_of(repo: Path, worktree: Path) -> str | None:
    """Return a worktree's commit."""
    branch = current_branch(worktree)
    return tip_of(repo, branch) if branch else commit_of(worktree, "HEAD")


def refs(repo: Path, *prefixes: str) -> dict[str, str]:
    """Return the full names of the refs under these prefixes, with their commits."""
    listing = git(repo, "for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.split(" ") for line in listing.split("\n") if line)


def reflog(repo: Path, branch: str) -> list[tuple[str, str]]:
    """Return each commit that a branch has stood at, newest first, with what put it there."""
    shown = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    lines = (query(repo, "log", *shown, f"refs/heads/{branch}", "--") or "").split("\n")
    return [(commit, what) for commit, _, what in (line.partition(" ") for line in lines if line)]


def made_a_commit(commit: str, what: str) -> bool:
    """Whether a reflog entry made its commit. A rebase with nothing to replay ends on the commit that it went onto."""
    is_rebase = any(step in what.partition(":")[0] for step in ("(finish)", "(pick)", "(continue)"))
    return what.startswith(("commit", "cherry-pick", "revert", "am")) or (is_rebase and not what.endswith(commit))


def file_at(repo: Path, revision: str, path: str) -> str | None:
    blob = attempt(repo, "cat-file", "blob", f"{revision}:{path}")
    return files.decode(blob.data, f"{path} on {revision}") if blob.ok else None


def split_paths(listing: str) -> list[str]:
    """Split the output of a command run with `-z`."""
    return [path for path in listing.split("\0") if path]


def split_settings(listing: str | None) -> list[tuple[str, str]]:
    """Split the output of `git config -z` into keys and values."""
    entries = (entry.partition("\n") for entry in split_paths(listing or ""))
    return [(key, value if has_value else "true") for key, has_value, value in entries]
