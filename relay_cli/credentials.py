"""Find tokens and keys in text. Whatever Relay publishes comes through here: commits, descriptions and comments."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from relay_cli.errors import RelayError

HIDDEN = "[secret removed]"
LINE_LIMIT = 2000  # a longer line is read in parts, as some patterns take time by the square of its length
# What detect-secrets does not know yet
_NEWER = {
    "GitHub token": r"github_pat_\w{50,}",
    "Anthropic key": r"sk-ant-[\w-]{40,}",
    "OpenAI key": r"sk-(?:proj|svcacct)-[\w-]{40,}",
    "age key": r"AGE-SECRET-KEY-1[0-9A-Z]{50,}",
    "Google key": r"AIza[\w-]{35}",
    "Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
}
_DETECTORS = (
    *("AWSKeyDetector", "AzureStorageKeyDetector", "GitHubTokenDetector", "GitLabTokenDetector", "NpmDetector"),
    *("OpenAIDetector", "PypiTokenDetector", "SendGridDetector", "SlackDetector", "StripeDetector"),
    *("DiscordBotTokenDetector", "SquareOAuthDetector"),
)
_DUMMY = r"(?i)example|dummy|sample|placeholder|fake|redacted|changeme|your[-_]|_test_|(.)\1{5}|abcdef|123456"
_WORTH_READING = re.compile(r"[\w+/=-]{20}|://[^/\s]+:[^/\s]+@")
# A telling name, and what gives it a value: `=`, `: str =`, `"] =`, `", "`, `=>`, `>` or, as for an option, a space
_ASSIGNED = (
    r"""(?i)(?:secret|token|passw(?:or)?d|(?:api|access|private)[-_]?key|authorization|bearer|\bbasic|-u \w+)"""
    r"""\w*(?:: ?\w+ (?==))?["'\]]{0,2}(?:\s*[:=>]+\s*|, (?=["'])| )["']?(?:bearer |basic |token )?([\w+/=-]{20,})"""
)
_IN_URL = re.compile(r"://[^/\s:]+:([^/\s@${}<>]{12,})@")
_KEY_HEADING = re.compile(r"BEGIN [A-Z0-9 ]*PRIVATE KEY|Private-Lines: \d+")  # the second is PuTTY's
_LONGEST_KEY = 20_000
_KEY_HEADER = re.compile(r"(Version|Comment|Charset|Hash|Proc-Type|DEK-Info):.*?(\\n|\n)")
_KEY_DATA = re.compile(r"[A-Za-z0-9+/]{40,}")


class Credential(NamedTuple):
    kind: str
    value: str


def find(text: str, known: str = "") -> list[Credential]:
    """Return the secrets in a text, less those on lines that `known` has too."""
    found = [Credential("private key", data[0]) for data in _private_keys(text) if data[0] not in known]
    old_lines = set(known.splitlines())
    for line in text.splitlines():
        if line not in old_lines:
            parts = (line[at : at + LINE_LIMIT] for at in range(0, len(line), LINE_LIMIT - 300))
            found += [Credential(*each) for part in parts for each in _tokens(part)]
    return found


def hide(text: str) -> str:
    """Return the text with each secret replaced, for words that Relay copies and their author cannot mend."""
    key_data = [line for data in _private_keys(text) for line in data]
    for value in (*key_data, *(found.value for found in find(text))):
        text = re.sub(rf"{re.escape(value)}[\w+/=-]*", HIDDEN, text)  # a detector may match only the start
    return text


def refuse(text: str, where: str) -> None:
    """Raise if a text that is about to be published holds a secret."""
    if found := find(text):
        line = text[: text.index(found[0].value)].count("\n") + 1
        raise RelayError(
            f"line {line} of {where} holds what looks like a secret ({found[0].kind}), so nothing was sent. "
            "Take it out, or put a dummy in its place"
        )


def _private_keys(text: str) -> Iterator[list[str]]:
    """Yield each key's lines of data. A heading with no data on the next line that has text is only a mention."""
    for heading in _KEY_HEADING.finditer(text):
        block = re.split(r"END [A-Z]|Private-MAC", text[heading.end() : heading.end() + _LONGEST_KEY])[0]
        first, *rest = _KEY_HEADER.sub("", block).replace("\\n", " ").split("\n")
        lines = [first, *(line for line in rest if re.search(r"\w\w", line))]
        # OpenSSH's first line is padding, the same in every key, and so passes for a dummy.
        data = [each for each in _KEY_DATA.findall(" ".join(lines)) if not re.search(_DUMMY, each)]
        if data and _KEY_DATA.search(" ".join(lines[:2])):
            yield data


def _tokens(line: str) -> list[tuple[str, str]]:
    if not _WORTH_READING.search(line):
        return []
    found = [(kind, match[0]) for kind, pattern in _NEWER.items() for match in re.finditer(pattern, line)]
    for detector in _detectors():
        for value in detector.analyze_string(line):  # some detectors give only a part of what they matched
            whole = [match[0] for pattern in detector.denylist for match in pattern.finditer(line)]
            found += [(detector.secret_type, each) for each in [each for each in whole if value in each] or [value]]
    found = [(kind, value) for kind, value in found if not _is_inside_data(kind, value, line)]
    if not found:
        guesses = (match[1] for pattern in (_ASSIGNED, _IN_URL) for match in re.finditer(pattern, line))
        found = [("password or key", value) for value in guesses if _looks_random(value)]
    return [(kind, secret) for kind, secret in dict.fromkeys(found) if not re.search(_DUMMY, secret)]


def _is_inside_data(kind: str, value: str, line: str) -> bool:
    """An AWS key's id is twenty capitals, which any long Base64 text may hold."""
    return kind.startswith("AWS") and bool(
        re.search(rf"[A-Za-z0-9+]{re.escape(value)}|{re.escape(value)}[A-Za-z0-9+]", line)
    )


def _looks_random(value: str) -> bool:
    """A hash is hexadecimal or names its method, and a name has words in it."""
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    if re.fullmatch(r"[0-9a-fA-F-]+|sha\d+[-=].*|((?:[a-z\d]+|[A-Z\d]+)(_|$)){3,}", value) or not all(
        re.search(c, value) for c in (r"\d", "[a-z]", "[A-Z]")
    ):
        return False
    entropy = Base64HighEntropyString().calculate_shannon_entropy(value)
    # A short value cannot reach that entropy. But unlike a name's words, its letters keep changing case.
    runs = len(re.findall(r"[a-z]+|[A-Z]+|\d+", value))
    is_mixed = entropy >= 4.2 or (entropy >= 0.8 * math.log2(len(value)) and runs >= 0.55 * len(value))
    return is_mixed and not re.search(r"[a-z]{7}", value)


@cache
def _detectors() -> list[Any]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    kinds: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return [kind() for kind in kinds.values() if kind.__name__ in _DETECTORS]
