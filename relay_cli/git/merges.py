"""Merge commits in memory, many at a time."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.git import changes
from relay_cli.git.changes import Merge
from relay_cli.git.run import attempt


def of_pairs(repo: Path, pairs: Sequence[tuple[str, str]]) -> list[Merge]:
    """Merge each pair of commits, all in one git process."""
    if not pairs:
        return []
    options = ("--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
    result = attempt(repo, "merge-tree", *options, stdin="".join(f"{one} {other}\n" for one, other in pairs))
    if result.code == 129:
        raise RelayError("finding conflicts needs git 2.39 or newer. See https://git-scm.com/downloads")
    if not result.ok:
        raise RelayError(f"git merge-tree failed in {repo}: {result.reason}")
    fields = iter(result.out.split("\0"))
    answers = (list(takewhile(bool, fields)) for _ in pairs)  # each ends with an empty field
    return [Merge(tree, status == "1", conflicts) for status, tree, *conflicts in answers]


def commit(repo: Path, one: str, other: str) -> str | None:
    """Return a scratch commit that merges two others, or None if they conflict."""
    [merge] = of_pairs(repo, [(one, other)])
    return changes.scratch_commit(repo, merge.tree, one, other) if merge.is_clean else None
