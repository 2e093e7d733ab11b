"""Isolated checkouts that outlast the command which made them, so that the next one need not set them up again."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from relay_cli import __version__
from relay_cli.checkouts import layout, mirrors
from relay_cli.checkouts.isolated import CheckoutPlan, Isolated, Kept
from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.store import paths
from relay_cli.store.locks import is_held, locked

LIFETIME = 24 * 3600  # seconds; macOS starts to delete temporary files after three days
_KEPT = "kept.json"


@contextmanager
def checkout(plan: CheckoutPlan, number: int) -> Iterator[Isolated]:
    """Yield one of a folder's numbered checkouts, which nobody else has meanwhile. It is set up again if it must be."""
    source = plan.source
    sweep(LIFETIME)
    holder = _own(shelf(paths.home())) / f"{_digest(str(source.like.folder))[:8]}-{number}"
    if is_held(_lock(holder)):
        source.report("Waiting for another comparison to finish")
    with locked(_lock(holder)):
        key = _key(plan)
        if (kept := _read(holder, key, source.like.repo)) is None:
            source.report("Making a clean checkout, which later comparisons use again")
            _remove(holder)
            holder.mkdir()
            (holder / "made").touch()
        place = Isolated(plan, holder, None, kept)
        try:
            yield place
        finally:
            if not place.unready:  # a set-up that was skipped or failed is tried again
                _write(holder, key, place)


def sweep(older_than: float = 0) -> None:
    """Remove the checkouts that were made more than so many seconds ago, unless they are in use."""
    folder = shelf(paths.home())
    for holder in _own(folder).glob("*-[0-9]") if folder.exists() else ():
        with suppress(RelayError, OSError):
            made = holder / "made"
            if not made.exists() or time.time() - made.stat().st_mtime >= older_than:
                with locked(_lock(holder), busy=RelayError("it is in use")):
                    _remove(holder)


def shelf(home: Path) -> Path:
    """Return where a Relay home's checkouts are: in the temporary folder, where a sandboxed agent may write too."""
    return Path(tempfile.gettempdir()).resolve() / f"relay-warm-{_digest(str(home))[:8]}"


def _own(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid != os.getuid():
        raise RelayError(f"{folder} is not your own folder", "the same command with TMPDIR set to one that is")
    return folder


def _lock(holder: Path) -> Path:
    return holder.with_suffix(".lock")


def _remove(holder: Path) -> None:
    (holder / _KEPT).unlink(missing_ok=True)  # first, so that a half-removed checkout is never used
    mirrors.remove(holder)


def _key(plan: CheckoutPlan) -> str:
    """Return a hash of all that a set-up depends on."""
    source, like = plan.source, plan.source.like
    found, env = layout.of_tree(like.repo, source.revision), like.inherited()
    needs_whole_tree = source.config.setup or ".gitmodules" in found.paths  # set-up may build from any file
    parts = [
        __version__,
        source.config.model_dump_json(exclude_unset=True),
        plan.confinement.isolation.has_network,
        dict(found.manifests),
        repository.tree_of(like.repo, source.revision) if needs_whole_tree else "",
        [(name, os.lstat(like.main / name).st_mtime_ns) for name in source.copied_files()],
        [shutil.which(name, path=env["PATH"]) for name in ("python3", "node")],
        [env.get(name) for name in ("VIRTUAL_ENV", "HOME")],
    ]
    return _digest(json.dumps(parts))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _read(holder: Path, key: str, repo: Path) -> Kept | None:
    try:
        data = json.loads((holder / _KEPT).read_text())
        kept = Kept(data["commit"], data["variables"], {name: tuple(stamp) for name, stamp in data["listing"].items()})
    except (OSError, ValueError, KeyError):
        return None
    is_whole = (holder / "original").is_dir() and repository.commit_of(repo, kept.commit)  # git may have pruned it
    return kept if data.get("key") == key and is_whole else None


def _write(holder: Path, key: str, place: Isolated) -> None:
    (holder / _KEPT).unlink(missing_ok=True)
    if place.compiles:
        place.keep_caches()
    (holder / _KEPT).write_text(json.dumps({"key": key, **place.kept()._asdict()}))
