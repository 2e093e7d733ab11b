"""Keep a project's ignored files in its own folder while it is archived. They may be secret, so git gets none."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from relay_cli.checkouts import copies, ignored
from relay_cli.errors import RelayError
from relay_cli.projects import settings
from relay_cli.projects.records import Project
from relay_cli.text import Progress, listed

FOLDER = "kept"


def keep(project: Project, report: Progress) -> None:
    """Put in the project's folder each ignored file that would not be made again, whatever its size."""
    store = project.dir / FOLDER
    try:
        found = ignored.sort(project.worktree)
        for name in set(found.kept) - _unchanged_copies(project, found.kept):
            source, target = project.worktree / name, store / name
            if source.is_dir() and not source.is_symlink():
                shutil.rmtree(target, ignore_errors=True)  # from an attempt that was killed
                shutil.copytree(source, target, symlinks=True, copy_function=_link_or_copy)
            else:
                _link_or_copy(source, target)
    except OSError as error:
        message = f"the ignored files of {project.slug} cannot be kept in {store}, so its worktree stays: {error}"
        raise RelayError(message, f"mend that, or move them away, then: relay archive {project.slug}") from None
    if losses := found.losses():
        report(f"Deleting from {project.slug}: {losses}")


def put_back(project: Project) -> None:
    """Bring the kept files into the worktree. A file that is there already stays."""
    store = project.dir / FOLDER
    for path in _contents(store):
        target = project.worktree / path.relative_to(store)
        with suppress(FileExistsError, NotADirectoryError):  # a file stands where its folder was
            if path.is_dir() and not path.is_symlink():
                target.mkdir(exist_ok=True)
            elif not os.path.lexists(target):
                _link_or_copy(path, target)


def release(project: Project, report: Progress) -> None:
    """Delete the kept files that the worktree has again, and set the others aside."""
    store, left = project.dir / FOLDER, []
    for path in list(_contents(store)):
        if path.is_symlink() or not path.is_dir():
            name = str(path.relative_to(store))
            if _is_same(path, project.worktree / name):
                path.unlink()
            else:
                left.append(name)
    if left:
        aside = store.rename(tempfile.mkdtemp(prefix=f"{FOLDER}-", dir=project.dir))
        report(f"The worktree has another {listed(left)}, or no place for it. What was archived stays in {aside}")
    else:
        shutil.rmtree(store, ignore_errors=True)


def _unchanged_copies(project: Project, names: Collection[str]) -> set[str]:
    """Return the files that a new worktree would get from the main checkout just as they are here."""
    try:
        found = settings.of(project)
    except RelayError:  # broken settings must not hold up archiving
        return set()
    named = copies.named_files(found.main, project.worktree, found.config.worktree.copy_, found.trunk, project.worktree)
    main, here = found.main.resolve(), project.worktree.resolve()
    copied = set(named).intersection(names)
    originals = (name for name in copied if not Path(os.path.realpath(main / name)).is_relative_to(here))
    return {name for name in originals if _is_same(main / name, here / name)}


def _contents(store: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(store):
        yield from (Path(folder, name) for name in (*subfolders, *names))


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        if one.is_symlink() or other.is_symlink():
            return one.readlink() == other.readlink()
        return one.samefile(other) or filecmp.cmp(one, other, shallow=False)
    return False


def _link_or_copy(source: Path | str, target: Path | str) -> None:
    """Give a file a second name, which takes no time or space. Between disks, copy it."""
    source, target = Path(source), Path(target)
    if not (source.is_symlink() or source.is_file()):  # such as the socket of git's file monitor
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        copies.copy_file(source, target)
