"""Look for secrets in every commit that would be pushed. One that a later commit removes is still in the history."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from relay_cli.git import trees
from relay_cli.git.changes import Change
from relay_cli.git.run import git, query
from relay_cli.git.trees import Entry
from relay_cli.proof.model import digest
from relay_cli.proof.observations import Secret

FILE_LIMIT = 5 << 20
LINE_LIMIT = 2000  # a longer line is read in parts, as some patterns take time by the square of its length
# What detect-secrets does not know yet
_NEWER = {
    "GitHub token": r"github_pat_\w{50,}",
    "Anthropic key": r"sk-ant-[\w-]{40,}",
    "OpenAI key": r"sk-(?:proj|svcacct)-[\w-]{40,}",
    "Google key": r"AIza[\w-]{35}",
    "Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
}
_DETECTORS = (
    *("AWSKeyDetector", "AzureStorageKeyDetector", "GitHubTokenDetector", "GitLabTokenDetector", "NpmDetector"),
    *("OpenAIDetector", "PypiTokenDetector", "SendGridDetector", "SlackDetector", "StripeDetector"),
    *("DiscordBotTokenDetector", "SquareOAuthDetector", "PrivateKeyDetector"),
)
_DUMMY = re.compile(
    r"example|dummy|sample|placeholder|fake|redacted|changeme|your[-_]|_test_|(.)\1{5}|abcdef|123456", re.I
)
_WORTH_READING = re.compile(r"[\w+/=-]{20}|PRIVATE KEY|://[^/\s]+:[^/\s]+@")
_ASSIGNED = re.compile(
    r"""(?i)(?:secret|token|passw(?:or)?d|api_?key|access_?key)\w*["']?\s*[:=]+\s*["']?([\w+/=-]{20,})"""
)
_IN_URL = re.compile(r"://[^/\s:]+:([^/\s@${}<>]{12,})@")


def scan(repo: Path, change: Change) -> list[Secret]:
    found: dict[str, Secret] = {}
    commits = git(repo, "rev-list", "--reverse", "--parents", change.head, "--not", change.base).splitlines()
    with trees.reader(repo) as read:
        for commit, *parents in map(str.split, commits):
            for path, line in _added_lines(repo, read, commit, parents or [change.base]):
                for kind, secret in in_line(line):
                    if secret not in found:
                        number = _line_number(repo, change.tree, path, secret)
                        fingerprint = digest(secret)[:6]
                        found[secret] = Secret(
                            fingerprint=fingerprint, kind=kind, commit=commit, path=path, line=number
                        )
    return list(found.values())


def _added_lines(
    repo: Path, read: Callable[[Entry | None], bytes], commit: str, parents: list[str]
) -> Iterator[tuple[str, str]]:
    """The lines that a commit has and none of its parents has. A private key comes with its first line of data."""
    sides = [trees.differences(repo, parent, commit) for parent in parents]
    for path, (_, entry) in sides[0].items():
        if not all(path in side for side in sides) or b"\0" in (data := read(entry)[:FILE_LIMIT])[:8000]:
            continue
        known = {line for side in sides for line in read(side[path][0]).splitlines()}
        lines = data.splitlines()
        for line, following in zip(lines, [*lines[1:], b""], strict=False):
            if b"PRIVATE KEY" in line:
                line += b" " + following
            if line not in known and not (b"PRIVATE KEY" in line and following in known):
                text = line.decode(errors="replace")
                yield from ((path, text[at : at + LINE_LIMIT]) for at in range(0, len(text), LINE_LIMIT - 300))


def in_line(line: str) -> list[tuple[str, str]]:
    """Each secret in a line, with its kind."""
    if not _WORTH_READING.search(line):
        return []
    found = [(kind, match[0]) for kind, pattern in _NEWER.items() for match in re.finditer(pattern, line)]
    for detector in _detectors():
        for value in detector.analyze_string(line):
            if "PRIVATE KEY" in value:  # the heading alone is only a mention of one
                found += [("private key", data) for data in re.findall(r"[A-Za-z0-9+/]{40,}", line)[:1]]
            else:  # some detectors give only a part of what they matched
                whole = (match[0] for pattern in detector.denylist for match in pattern.finditer(line))
                found.append((detector.secret_type, next((each for each in whole if value in each), value)))
    if not found:
        guesses = (match[1] for pattern in (_ASSIGNED, _IN_URL) for match in pattern.finditer(line))
        found = [("password or key", value) for value in guesses if _looks_random(value)]
    return [(kind, secret) for kind, secret in found if not _DUMMY.search(secret)]


def _looks_random(value: str) -> bool:
    """A hash is hexadecimal or names its method, and a name has words in it."""
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    if re.fullmatch(r"[0-9a-fA-F-]+|sha\d+-.*", value) or not all(
        re.search(c, value) for c in (r"\d", "[a-z]", "[A-Z]")
    ):
        return False
    is_mixed = Base64HighEntropyString().calculate_shannon_entropy(value) >= min(4.2, len(value) / 3.6)
    return is_mixed and not re.search(r"[a-z]{7}", value)


@cache
def _detectors() -> list[Any]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    kinds: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return [kind() for kind in kinds.values() if kind.__name__ in _DETECTORS]


def _line_number(repo: Path, tree: str, path: str, secret: str) -> int | None:
    lines = (query(repo, "cat-file", "blob", f"{tree}:{path}") or "").split("\n")
    return next((number for number, line in enumerate(lines, 1) if secret in line), None)
