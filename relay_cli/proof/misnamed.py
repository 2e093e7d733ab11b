"""Find the changed files whose names mislead: code named like a test, data among the docs, and generated code."""

import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from relay_cli.checkouts import layout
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
        attributes = read(layout.entries(repo, change.base).get(".gitattributes")).decode(errors="replace")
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
    documents = list(filter(roles.may_be_data, changed))
    return found | dict.fromkeys(named_in_code(repo, change.tree, documents, roles), "other")


def named_in_code(repo: Path, tree: str, paths: Collection[str], roles: Roles) -> list[str]:
    """Return the files whose names end a string somewhere in the source code."""
    names = {posixpath.basename(path) for path in paths}
    patterns = [f"{name}{quote}" for name in names for quote in "'\"" if "\n" not in name]
    matches = search(repo, tree, "--fixed-strings", patterns) if patterns else []
    named = {text[:-1] for path, text in matches if planning.is_source(path) and roles.of(path) == "source"}
    return [path for path in paths if posixpath.basename(path) in named]


def search(repo: Path, tree: str, syntax: str, patterns: Collection[str]) -> list[tuple[str, str]]:
    """Return each match in a tree's text files, after its file. `syntax` is git's option for the kind of pattern."""
    rows = attempt(repo, "grep", "-I", "-o", "-z", syntax, "-f", "-", tree, "--", stdin="\n".join(patterns)).out
    return re.findall(rf"{tree}:([^\0]*)\0(.*)", rows)
