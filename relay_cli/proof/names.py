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


def written_lines(name: str, text: bytes, with_decorators: bool = True) -> list[str]:
    """A test as it is written: its title's line, those below that are indented further, and its decorators."""
    lines = [line for line in text.decode(errors="replace").splitlines() if line.strip()]
    last_word = re.findall(r"\w+", title_of(name))[-1:]
    named = (at for at, line in enumerate(lines) if "".join(last_word) in line and is_written(name, line.encode()))
    if (start := next(named, None)) is None:
        return []
    depth, end = len(lines[start]) - len(lines[start].lstrip()), start + 1

    def is_inside(line: str) -> bool:
        return len(line) - len(line.lstrip()) > depth or line.lstrip().startswith((")", "]"))

    while end < len(lines) and is_inside(lines[end]):
        end += 1
    for above in reversed(range(start) if with_decorators else ()):
        if lines[above].lstrip().startswith("@"):
            start = above
        elif not is_inside(lines[above]):
            break
    return lines[start:end] if with_decorators else lines[start + 1 : end]
