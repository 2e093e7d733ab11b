"""Explanations in commit messages: `Relay-Explain: ID[,ID] REASON`."""

import re

from relay_cli.proof.model import Explanation

_TRAILER = re.compile(r"^Relay-Explain: *((?:[a-z]+-[0-9a-f]{6}\b[, ]*)+):? *(\S.*(?:\n[ \t]+\S.*)*)", re.I | re.M)


def parse(messages: str) -> dict[str, Explanation]:
    """Read commit messages, newest first. Anyone can write a commit, so none can waive a secret."""
    return {
        name: Explanation(reason=" ".join(reason.split()), by="a commit")
        for ids, reason in reversed(_TRAILER.findall(messages))
        for name in re.findall(r"[\w-]+", ids.lower())
        if not name.startswith("secret-")
    }
