"""Recognise a test by its name, wherever it is."""

import re


def title_of(name: str) -> str:
    """A test's name without its file or class."""
    return name.rpartition(": ")[2] if ": " in name else re.sub(r"\[.*", "", name).rpartition(".")[2]


def is_written(name: str, text: bytes) -> bool:
    """Whether a file's text defines a test of this name."""
    words = title_of(name).rpartition("::")[2].split()  # a suite's title, in front, is written elsewhere
    return bool(words and re.search(rf"{re.escape(' '.join(words))}(?=[('\"`])".encode(), text)) or any(
        title and title_of(name).endswith(f" {title.decode(errors='replace')}")
        for title in re.findall(rb"""\b(?:it|test)\b[.\w]*\(['"`](.*?)['"`],""", text)
    )
