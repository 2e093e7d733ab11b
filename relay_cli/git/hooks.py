"""Make a repository's git hooks work in a worktree, and keep installers from changing them."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from relay_cli.git.repository import Repo, split_paths, split_settings
from relay_cli.git.run import attempt, git, query
from relay_cli.store.locks import is_held, locked
from relay_cli.text import Progress, listed

# For an install only: most of these also turn off the hooks themselves.
NO_INSTALL: Mapping[str, str] = {
    "HUSKY": "0",
    "HUSKY_SKIP_INSTALL": "1",  # husky 4 and yorkie
    "LEFTHOOK": "0",  # heeded only where CI is set; elsewhere `shared_settings_kept` undoes its install
    "SKIP_INSTALL_SIMPLE_GIT_HOOKS": "1",
    "CARGO_HUSKY_DONT_INSTALL_HOOKS": "1",
}

_HOOK_NAME = re.compile(r"(pre|post|prepare)-[a-z-]+|(commit|applypatch)-msg|reference-transaction")
_CONFIGS = {  # what a hook manager reads without naming it in the hook
    "lefthook": [
        f"{dot}lefthook{local}.{kind}"
        for dot in ("", ".")
        for local in ("", "-local")
        for kind in ("yml", "yaml", "toml", "json")
    ],
    "pre-commit": [".pre-commit-config.yaml"],
}
_NEEDS_NODE_MODULES = re.compile(r"\b(npx|npm|pnpm|yarn|bunx?|lint-staged|commitlint|node_modules)\b")
_RELATIVE_PATH = re.compile(r"(?<![\w./$-])[\w.-]+(?:/[\w.@-]+)+")
_CHANGED_BY_OTHERS = ("branch.", "remote.", "submodule.")


def carry_over(repo: Repo, main: Path, worktree: Path, report: Progress) -> None:
    """Copy the ignored files that the hooks consist of into the worktree, and report the hooks that still lack one."""
    setting = query(worktree, "config", "--type=path", "core.hooksPath") or str(repo.common_dir / "hooks")
    theirs, ours = main / setting, worktree / setting
    names = sorted(
        name for name in _listing(theirs) if _HOOK_NAME.fullmatch(name) and os.access(theirs / name, os.X_OK)
    )
    if not names:
        return
    if not os.path.isabs(setting):
        _copy_ignored(main, worktree, [setting])
    if not ours.is_dir():
        report(
            f"The git hooks in {setting} do not run in this worktree, which has no such folder. "
            f"Commit the folder, or run: git config core.hooksPath {theirs.resolve()}"
        )
        return
    lacking: dict[str, list[str]] = {}
    for name in names:
        # Husky 9 has a stub for every hook in `.husky/_`, which runs the script of that name above it, if any.
        script = os.path.normpath(f"{setting}/../{name}" if theirs.name == "_" else f"{setting}/{name}")
        if (main / script).is_file() and (missing := _missing_for(script, main, worktree)):
            lacking.setdefault(missing, []).append(name)
    for missing, hooks in lacking.items():
        report(f"These git hooks may not work in this worktree, which has no {missing}: {', '.join(hooks)}")


@contextmanager
def shared_settings_kept(repo: Repo, report: Progress) -> Iterator[None]:
    """After the block, put back the git settings and the hooks that all of a repository's worktrees share.

    Preparations that overlap use the copy that the first one saved, as a later one might save an installer's change.
    """
    saved, turn = repo.common_dir / "relay-settings", repo.common_dir / "relay-settings.flock"
    with ExitStack() as mine:
        with locked(turn):
            if not _is_in_use(saved):
                _save(repo, saved)
            mine.enter_context(locked(saved / f"{os.urandom(8).hex()}.flock"))
        try:
            yield
        finally:
            with locked(turn):
                mine.close()
                undone = [*_restore_config(repo, saved, report), *_restore_hooks(repo, saved)]
                if not _is_in_use(saved):
                    shutil.rmtree(saved)
            if undone:
                report(f"Put back the shared git settings that changed during the preparation: {listed(undone)}")


def _listing(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def _copy_ignored(main: Path, worktree: Path, paths: list[str]) -> None:
    listing = query(main, "--literal-pathspecs", "ls-files", "-zoi", "--exclude-standard", "--", *paths)
    for name in split_paths(listing or ""):
        target = worktree / name
        is_inside = target.parent.resolve().is_relative_to(worktree.resolve())
        if is_inside and (main / name).is_file() and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(main / name, partial := target.with_name(f"{target.name}.relay-partial"))
            partial.replace(target)


def _missing_for(script: str, main: Path, worktree: Path) -> str | None:
    """Return a file that a hook needs and only the main checkout has, after copying ignored settings over."""

    def absent(names: list[str]) -> list[str]:
        return [name for name in names if (main / name).exists() and not (worktree / name).exists()]

    if absent([script]):
        _copy_ignored(main, worktree, [script])
    if absent([script]):
        return script
    text = re.sub(r"(?m)^\s*#.*", "", (worktree / script).read_text(errors="replace"))
    configs = [name for manager, names in _CONFIGS.items() if manager in text for name in names]
    if wanted := absent(configs):
        _copy_ignored(main, worktree, wanted)
    needed = [*configs, *(["node_modules"] if _NEEDS_NODE_MODULES.search(text) else [])]
    named = [name for name in _RELATIVE_PATH.findall(text) if len(name) < 256 and not name.startswith(".git/")]
    return next(iter(absent([*needed, *named])), None)


def _is_in_use(saved: Path) -> bool:
    return any(map(is_held, saved.glob("*.flock")))


def _save(repo: Repo, saved: Path) -> None:
    shutil.rmtree(saved, ignore_errors=True)  # after a kill; the user may have changed the settings since
    saved.mkdir(mode=0o700)
    shutil.copy(repo.common_dir / "config", saved / "config")
    if (repo.common_dir / "hooks").is_dir():
        shutil.copytree(repo.common_dir / "hooks", saved / "hooks", symlinks=True)


def _restore_config(repo: Repo, saved: Path, report: Progress) -> list[str]:
    """Set each changed key back through git, whose lock keeps what others write meanwhile. Returns those keys."""
    config = repo.common_dir / "config"
    if config.read_bytes() == (saved / "config").read_bytes():
        return []
    before, after, undone = _entries(saved / "config"), _entries(config), []
    for key in sorted({*before, *after}):
        if before.get(key) == after.get(key) or key.startswith(_CHANGED_BY_OTHERS):
            continue
        values = before.get(key, [])
        steps = [("--replace-all", key, values[0]) if values else ("--unset-all", key)]
        steps += [("--add", key, value) for value in values[1:]]
        patient = (any(attempt(saved, "config", "--file", str(config), *step).ok for _ in range(50)) for step in steps)
        if all(patient):  # git fails at once while another git is writing the file
            undone.append(key)
        else:
            report(f"The preparation changed {key} in {config}, and git would not put it back to {values or 'unset'}")
    return undone


def _entries(config: Path) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for key, value in split_settings(git(config.parent, "config", "-z", "--list", "--file", str(config))):
        entries.setdefault(key, []).append(value)
    return entries


def _restore_hooks(repo: Repo, saved: Path) -> list[str]:
    """Make the hooks folder what it was. Returns the names that had changed."""
    folder = repo.common_dir / "hooks"
    before, after = _contents(saved / "hooks"), _contents(folder)
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    for name in reversed(changed):
        if name in after:
            (os.rmdir if after[name] == "folder" else os.unlink)(folder / name)
    for name in changed:
        if before.get(name) == "folder":
            (folder / name).mkdir(parents=True, exist_ok=True)
        elif name in before:
            folder.mkdir(exist_ok=True)
            shutil.copy2(saved / "hooks" / name, folder / name, follow_symlinks=False)
    return [f"hooks/{name}" for name in changed]


def _contents(folder: Path) -> dict[str, object]:
    """Return everything below a folder, in a form that can be compared."""

    def content(path: Path) -> object:
        if path.is_symlink():
            return path.readlink()
        return "folder" if path.is_dir() else (path.stat().st_mode, path.read_bytes())

    return {str(path.relative_to(folder)): content(path) for path in folder.rglob("*")}
