"""Keep what package managers and test runners write from counting as a change to the tree."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from relay_cli.git import changes, repository, snapshots, worktrees
from relay_cli.git.run import git
from relay_cli.text import Progress, listed


@contextmanager
def hidden(folder: Path, outputs: Sequence[str]) -> Iterator[None]:
    """Afterwards, git sees none of these files or folders that the block created."""
    absent = [name for name in outputs if not os.path.lexists(f"{folder}/{name}")]
    try:
        yield
    finally:
        if made := [name for name in absent if os.path.lexists(f"{folder}/{name}")]:
            _hide(folder, untracked(folder, *(f":(literal){name}" for name in made)))


@contextmanager
def undone(folder: Path, only: Collection[str] | None, report: Progress) -> Iterator[None]:
    """Afterwards, git sees the folder as it was. Where an agent may be editing meanwhile, `only` limits the files."""
    before, present = worktrees.working_tree(folder, folder), untracked(folder)
    try:
        yield
    finally:
        made = [name for name in untracked(folder) if name not in present]
        made = [name for name in made if only is None or name.rstrip("/") in only or name.endswith(".egg-info/")]
        _hide(folder, [name for name in made if name.endswith("/")])
        after = worktrees.working_tree(folder, folder)
        if only is None and after != before and (branch := repository.current_branch(folder)):
            # A person may have begun to work while the install ran.
            ref = snapshots.save_commit(folder, branch, changes.scratch_commit(folder, after))
            report(f"The files that changed during set-up are saved as {ref}")
        _hide(folder, [name for name in made if not name.endswith("/")])
        edited = [name for name in changes.paths(folder, before, after) if name not in made]
        if edited := [name for name in edited if only is None or name in only]:
            restore = ("restore", f"--source={before}", "--pathspec-from-file=-", "--pathspec-file-nul")
            git(folder, "--literal-pathspecs", *restore, stdin="\0".join(edited))
            report(f"Put back {listed(edited)}, which preparing had changed")


def untracked(folder: Path, *pathspecs: str) -> list[str]:
    """What git neither tracks nor ignores. A folder with nothing tracked in it is one entry, which ends in a slash."""
    options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
    return repository.split_paths(git(folder, "ls-files", "-z", *options, "--", *pathspecs))


def _hide(folder: Path, names: Sequence[str]) -> None:
    """A folder can ignore itself. A file cannot, and the repository's list of exclusions is shared, so it goes."""
    for name in names:
        if name.endswith("/"):
            (folder / name / ".gitignore").write_text("*\n")
        else:
            (folder / name).unlink(missing_ok=True)
