"""Make a repository that reads another's objects, and shares nothing that it could change."""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import worktrees
from relay_cli.git.repository import Repo, refs, split_settings
from relay_cli.git.run import attempt, git, query
from relay_cli.text import Progress

# What it takes to check files out as the user has them, and to fetch submodules, large files and missing objects.
_COPIED_SETTINGS = (
    r"^(core\.(autocrlf|eol|symlinks)|user\.(name|email)|filter\..*|lfs\.(url|fetch.*|.*\.access)"
    r"|remote\..*\.(url|fetch|lfsurl|promisor|partialclonefilter)|submodule\..*\.(url|active))$"
)
_OWN_SETTINGS = (("core.fsmonitor", "false"), ("core.splitIndex", "false"), ("gc.auto", "0"))
_COPIED_FILES = ("shallow", "info/exclude", "info/attributes")


def make(repo: Repo, path: Path, commit: str, report: Progress) -> None:
    """Check out a commit, detached, with copies of the branches and tags. It has no stash, and cannot push."""
    path.mkdir(parents=True)
    git(path, "init", "--quiet", "--template=", f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}")
    own = path / ".git"
    (own / "objects/info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects") + b"\n")
    for name in ("info", "hooks"):
        (own / name).mkdir(exist_ok=True)
    for name in _COPIED_FILES:
        if (repo.common_dir / name).is_file():
            shutil.copyfile(repo.common_dir / name, own / name)
    if (repo.common_dir / "git-crypt/keys").is_dir():
        shutil.copytree(repo.common_dir / "git-crypt/keys", own / "git-crypt/keys")
    _copy_settings(repo, path)
    _copy_refs(repo, path, commit)
    _check_out(path, ("read-tree", "--reset", "-u", "--no-recurse-submodules", commit), {}, None, report)
    if (path / ".gitmodules").exists():
        worktrees.update_submodules(repo, path, report)


def export(git_dir: Path, tree: str, names: Collection[str], folder: Path, index: Path, report: Progress) -> None:
    """Write these files of a tree to an empty folder as a checkout would have them, and the whole tree to `index`."""
    env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(index)}
    git(folder, "read-tree", "--no-recurse-submodules", tree, env=env)
    _check_out(folder, ("checkout-index", "--force", "-z", "--stdin"), env, "\0".join(names), report)


def _copy_settings(repo: Repo, path: Path) -> None:
    settings = list(_OWN_SETTINGS)
    for key, value in split_settings(query(repo.root, "config", "-z", "--get-regexp", _COPIED_SETTINGS)):
        if key.startswith("remote.") and key.endswith(".url"):
            settings.append((f"{key.removesuffix('.url')}.pushurl", os.devnull))
        settings.append((key, value))
    with (path / ".git/config").open("ab") as file:
        file.writelines(os.fsencode(_as_config(key, value)) for key, value in settings)


def _as_config(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {quoted(value)}\n"


def _copy_refs(repo: Repo, path: Path, commit: str) -> None:
    git(path, "update-ref", "--no-deref", "HEAD", commit)
    copied = refs(repo.root, "refs/heads", "refs/tags", "refs/remotes")
    lines = "".join(f"create {name} {target}\n" for name, target in copied.items())
    git(path, "-c", "core.logAllRefUpdates=false", "update-ref", "--stdin", stdin=lines)
    git(path, "pack-refs", "--all")


def _check_out(
    folder: Path, args: tuple[str, ...], env: Mapping[str, str], names: str | None, report: Progress
) -> None:
    result = attempt(folder, *args, env=env, stdin=names)
    if not result.ok and "lfs" in result.err:
        report("Large files could not be downloaded, so they are pointers for now; later, run: git lfs pull")
        result = attempt(folder, *args, env={**env, "GIT_LFS_SKIP_SMUDGE": "1"}, stdin=names)
    if not result.ok:
        raise RelayError(f"cannot make the scratch checkout {folder}: {result.reason}")
