"""Keep the ignored files that a rebase would write over. Git either overwrites those unasked, or fails."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from relay_cli.git import trees
from relay_cli.git.repository import current_branch, locate
from relay_cli.text import Progress, listed


@contextmanager
def protected(worktree: Path, names: Collection[str], report: Progress) -> Iterator[None]:
    """Move aside what is in the way of these new paths. Afterwards put each back, or say where it is."""
    if not (exposed := _in_the_way(worktree, names)):
        yield
        return
    (saved := locate(worktree).common_dir / "relay-saved").mkdir(exist_ok=True)
    store = Path(tempfile.mkdtemp(prefix=f"{worktree.name}-", dir=saved))
    for name in exposed:
        (store / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(worktree / name, store / name)
    try:
        yield
    finally:
        is_over = current_branch(worktree) is not None  # a stopped rebase has more to write
        for name in exposed:
            if _put_back(store / name, worktree / name) and is_over:
                (store / name).unlink()
        if at_risk := [name for name in exposed if os.path.lexists(store / name)]:
            report(f"Commits write over your ignored {listed(at_risk)}. Yours are saved in {store}")
        else:
            shutil.rmtree(store)


def _in_the_way(worktree: Path, names: Collection[str]) -> list[str]:
    """Return the untracked files at these paths, below them, or where they need a folder."""
    found = set()
    for name in names:
        for part in reversed([PurePosixPath(name), *PurePosixPath(name).parents[:-1]]):
            if (worktree / part).is_symlink() or (worktree / part).is_file():
                found.add(str(part))
                break
        else:
            for folder, _, files in os.walk(worktree / name):
                found |= {str(Path(folder, file).relative_to(worktree)) for file in files}
    return sorted(found - trees.files(worktree, "HEAD", among=found).keys()) if found else []


def _put_back(copy: Path, place: Path) -> bool:
    with suppress(OSError):
        if not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(copy, place, follow_symlinks=False)
            return True
        return filecmp.cmp(copy, place, shallow=False)
    return False
