"""Find the changed files whose names mislead: code named like a test or with no suffix, and data among the docs."""

import posixpath
import re
from pathlib import Path

from relay_cli.checks import planning
from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.run import attempt
from relay_cli.proof.roles import Role, Roles

_TESTS_SOMETHING = re.compile(rb"(?i)\b(test|assert|expect|describe|should|mock|fixture|unittest|pytest|it\s*[(.])")


def find(repo: Path, change: Change, roles: Roles) -> dict[str, Role]:
    """Return the true role of each such file."""
    changed = trees.differences(repo, change.base, change.tree)
    found: dict[str, Role] = {}
    with trees.reader(repo) as read:
        for path, entries in changed.items():
            if roles.may_be_source(path) and not any(_TESTS_SOMETHING.search(read(entry)) for entry in entries):
                found[path] = "source"
            has_no_suffix = "." not in posixpath.basename(path) and roles.of(path) == "other"
            if has_no_suffix and read(entries.new or entries.old).startswith(b"#!"):
                found[path] = "source"
    if documents := list(filter(roles.may_be_data, changed)):
        quoted = _named_in_code(repo, change.tree, {posixpath.basename(path) for path in documents}, roles)
        found |= {path: "other" for path in documents if posixpath.basename(path) in quoted}
    return found


def _named_in_code(repo: Path, tree: str, names: set[str], roles: Roles) -> set[str]:
    """Return the file names that end a string somewhere in the source code."""
    patterns = "\n".join(f"{name}{quote}" for name in names for quote in "'\"" if "\n" not in name)
    rows = attempt(repo, "grep", "-I", "-o", "-z", "--fixed-strings", "-f", "-", tree, "--", stdin=patterns).out
    matches = (row.removeprefix(f"{tree}:").partition("\0") for row in rows.split("\n"))
    return {text[:-1] for path, _, text in matches if planning.source_files([path]) and roles.of(path) == "source"}
