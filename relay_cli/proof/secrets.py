"""Look for secrets in every commit that would be pushed. One that a later commit removes is still in the history."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from relay_cli import credentials
from relay_cli.credentials import Credential
from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.run import attempt, git
from relay_cli.git.trees import Entry
from relay_cli.proof.model import digest
from relay_cli.proof.observations import Secret

Read = Callable[[Entry | None], bytes]


def scan(repo: Path, change: Change) -> list[Secret]:
    """Return each secret that the commits' files, file names or messages hold, and that the base does not."""
    start, found = _last_published(repo, change.base), dict[str, Secret]()
    log = git(repo, "log", "--reverse", "--no-show-signature", "-z", "--format=%H %P%n%B", change.head, "--not", start)
    with trees.reader(repo) as read:
        for heading, _, message in (entry.partition("\n") for entry in log.split("\0") if entry):
            commit, *parents = heading.split()
            added = [(None, each) for each in credentials.find(message)]
            for path, (kind, value) in (*_in_files(repo, read, commit, parents or [start]), *added):
                if value not in found:
                    found[value] = Secret(fingerprint=digest(value)[:6], kind=kind, commit=commit, path=path, line=None)
        if not found:
            return []
        changed = trees.differences(repo, start, change.tree)
        before = "\n".join(_text(read(old)) for old, _ in changed.values())
        for value, secret in found.items():
            lines = _text(read(changed[secret.path].new)).split("\n") if secret.path in changed else []
            secret.line = next((number for number, line in enumerate(lines, 1) if value in line), None)
    return [secret for value, secret in found.items() if value not in before and not _holds(repo, start, value)]


def _last_published(repo: Path, base: str) -> str:
    """Return the base or, if no remote has it, its newest ancestor that one has. A push takes the rest along."""
    listed = git(repo, "rev-list", "--first-parent", "--parents", base, "--not", "--remotes").splitlines()
    oldest = listed[-1].split() if listed else []
    return oldest[1] if len(oldest) > 1 else base


def _in_files(repo: Path, read: Read, commit: str, parents: list[str]) -> Iterator[tuple[str, Credential]]:
    """Yield the secrets that a commit has and none of its parents has."""
    sides = [trees.differences(repo, parent, commit) for parent in parents]
    for path, (_, entry) in sides[0].items():
        if entry and all(path in side for side in sides):
            known = "\n".join(_text(read(side[path].old)) for side in sides)
            yield from ((path, each) for each in credentials.find(f"{path}\n{_text(read(entry))}", known))


def _text(content: bytes) -> str:
    """Return the ASCII in any file. UTF-16 and UTF-32 put up to three zeros between its letters."""
    return re.sub(rb"\0{4,}", b"\n", content).replace(b"\0", b"").decode(errors="replace")


def _holds(repo: Path, commit: str, value: str) -> bool:
    return attempt(repo, "grep", "--quiet", "--fixed-strings", "-f", "-", commit, "--", stdin=value).ok
