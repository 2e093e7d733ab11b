"""Find the changed files whose names mislead: code named like a test, data among the docs, and generated code."""

import posixpath
import re
from pathlib import Path

from relay_cli.checks import planning
from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.run import attempt
from relay_cli.proof.roles import Role, Roles

_TESTS_SOMETHING = re.compile(
    rb"(?i)\b(test|assert|expect|describe|should|mock|fixture|unittest|pytest|it\s*[(.]|t\.(ok|is|same|\w*equal)\()"
    rb"|['\"](tape?|ava|uvu|zora|chai|qunit|vitest)['\"/]"
)
_GENERATED = re.compile(
    rb"(?im)^\W*(.*@generated\b|(this (file|code) (is|was|has been) |code )?"
    rb"(auto(matically)?[- ]?)?generated (by|from|file)\b"
    rb"|auto-?generated\b|.*generated.*do not (edit|modify))"
)
_MIGRATION = re.compile(r"(^|/)migrations/(\d{4}_\w+|__init__)\.py$|(^|/)(migrations|alembic)/versions/[^/]+\.py$")


def find(repo: Path, change: Change, roles: Roles) -> dict[str, Role]:
    """Return the true role of each such file."""
    changed = trees.differences(repo, change.base, change.tree)
    found: dict[str, Role] = {}
    with trees.reader(repo) as read:
        attributes = read(trees.files(repo, change.base).get(".gitattributes")).decode(errors="replace")
        generated = re.findall(r"(?m)^([^#\s]\S*)\s.*(?<![-!])\blinguist-generated(?:=true)?(?:\s|$)", attributes)
        for path, entries in changed.items():
            if roles.of(path) in ("source", "other"):
                # A heading that the change adds to an old file would be a way round the proof.
                is_made = all(_GENERATED.search(read(entry)[:600]) for entry in entries if entry)
                if is_made or _MIGRATION.search(path) or (generated and planning.matches(generated, [path])):
                    found[path] = "inert"
                    continue
            if roles.may_be_source(path) and not any(_TESTS_SOMETHING.search(read(entry)) for entry in entries):
                found[path] = "source"
            has_no_suffix = "." not in posixpath.basename(path) and roles.of(path) == "other"
            if has_no_suffix and read(entries.new or entries.old).startswith(b"#!"):
                found[path] = "source"
    if documents := list(filter(roles.may_be_data, changed)):
        quoted = named_in_code(repo, change.tree, {posixpath.basename(path) for path in documents}, roles)
        found |= {path: "other" for path in documents if posixpath.basename(path) in quoted}
    return found


def named_in_code(repo: Path, tree: str, names: set[str], roles: Roles) -> set[str]:
    """Return the file names that end a string somewhere in the source code."""
    if not names:
        return set()
    patterns = "\n".join(f"{name}{quote}" for name in names for quote in "'\"" if "\n" not in name)
    rows = attempt(repo, "grep", "-I", "-o", "-z", "--fixed-strings", "-f", "-", tree, "--", stdin=patterns).out
    matches = (row.removeprefix(f"{tree}:").partition("\0") for row in rows.split("\n"))
    return {text[:-1] for path, _, text in matches if planning.source_files([path]) and roles.of(path) == "source"}
