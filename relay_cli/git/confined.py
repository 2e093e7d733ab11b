"""Run a repository's hooks in a sandbox, while git itself stays outside and can reach the user's credentials."""

import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from relay_cli.git import run
from relay_cli.git.repository import locate

_HOOKS = (
    *("pre-push", "pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-merge-commit", "pre-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction", "post-index-change", "pre-auto-gc"),
)
# The hook is looked up as it runs, since a rebase can bring a new one. A sandbox opens the folder that it starts in.
_RUN_HOOK = """#!/bin/sh
unset GIT_CONFIG_PARAMETERS  # it names this folder for the hooks
run_hook() (
  hook=$(git rev-parse --path-format=absolute --git-path "hooks/${{0##*/}}") || exit
  [ -f "$hook" ] && [ -x "$hook" ] || exit 0
  here=$PWD
  cd {worktree} || exit
  export {variables}
  exec {sandbox} /bin/sh -c 'cd "$0" && "$@"' "$here" "$hook" "$@"
)
"""
_PLAIN = 'run_hook "$@"\n'
# Git LFS uploads from the pre-push hook, and needs credentials for that. So its part is skipped inside, and done after.
_WITH_LFS = """refs() { [ -z "$pushed" ] || printf '%s\\n' "$pushed"; }
pushed=$(cat)
refs | GIT_LFS_SKIP_PUSH=1 run_hook "$@" || exit
refs | git -c core.hooksPath="${0%/*}/lfs" lfs pre-push "$@"
"""


@contextmanager
def hooks(worktree: Path, sandbox: Sequence[str], variables: Mapping[str, str]) -> Iterator[None]:
    """During the block, run this thread's git hooks through the `sandbox` command, with the variables set."""
    has_lfs = shutil.which("git-lfs") and any((locate(worktree).common_dir / "lfs" / "objects").glob("*"))
    start = _RUN_HOOK.format(
        worktree=shlex.quote(str(worktree)),
        variables=shlex.join(f"{name}={value}" for name, value in variables.items()),
        sandbox=shlex.join(sandbox),
    )
    # In the git folder, since the temporary one may not allow programs to run.
    with tempfile.TemporaryDirectory(prefix="relay-hooks-", dir=locate(worktree).common_dir) as folder:
        for name in _HOOKS:
            script = Path(folder, name)
            script.write_text(start + (_WITH_LFS if name == "pre-push" and has_lfs else _PLAIN))
            script.chmod(0o700)
        token = run.hooks_folder.set(folder)
        try:
            yield
        finally:
            run.hooks_folder.reset(token)
