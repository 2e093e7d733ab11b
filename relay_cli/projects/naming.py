"""Titles, slugs and branch names."""

import itertools
import re
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.text import one_line, plain

LIMIT = 40
_FILLER = frozenset(("a", "an", "the", "to", "of", "for", "in", "on", "and", "with", "please"))


def title_of(task: str) -> str:
    """Return the first line of a task, after any front matter and comments. A title in the front matter wins."""
    task = plain(task)
    front = re.match(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)?\1[ \t]*(\n|$)", task, re.DOTALL)
    named = front and re.search(r"""^title\s*[:=][ \t]*["']?(\w.*?)["']?[ \t]*$""", front[2] or "", re.M | re.I)
    text = re.sub(r"\A(\s*<!--.*?-->)+", "", task[front.end() if front else 0 :], flags=re.DOTALL).strip()
    first = named[1] if named else (text or task.strip()).split("\n")[0]
    return one_line(re.sub(r"^#+\s+(?=\S)", "", first), 200)


def slug_of(title: str, limit: int = LIMIT) -> str:
    if not title.isascii():
        from anyascii import anyascii

        # Han characters come back as one capitalised syllable each.
        title = "".join(f" {anyascii(c)} " if "\u3400" <= c <= "\u9fff" else anyascii(c) for c in title)
    words = re.findall(r"[a-z0-9]+", title.lower().replace("'", ""))
    slug = "-".join([word for word in words if word not in _FILLER] or words)
    if len(slug) > limit:
        slug = slug[: limit + 1].rsplit("-", 1)[0][:limit]
    return slug or f"task-{zlib.crc32(title.encode()):08x}"


def check_name(name: str) -> str:
    """Return a name if it can be a folder and a branch, also on file systems that ignore case; else raise."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*", name) or name.endswith(".lock"):
        raise RelayError(f"{name!r} cannot be a name: use letters, digits, - and _, and start with a letter or digit")
    if len(name) > 64:
        raise RelayError(f"a name has at most 64 characters, not {len(name)}")
    return name


def variants(slug: str, limit: int = LIMIT) -> Iterator[str]:
    """Yield the slug, then slug-2, slug-3 and so on."""
    yield slug
    for number in itertools.count(2):
        yield f"{slug[: limit - len(str(number)) - 1].rstrip('-')}-{number}"


def branch_names(prefix: str, slug: str, taken: Collection[str]) -> Iterator[str]:
    """Return the names that git could create beside `taken`, best first. Git cannot have both `dev` and `dev/x`."""
    folded = {name.lower() for name in taken}
    parts = prefix.lower().split("/")
    if any("/".join(parts[:depth]) in folded for depth in range(1, len(parts))):
        prefix = prefix.replace("/", "-")
    return (prefix + variant for variant in variants(slug, limit=80) if not clashing_branch(prefix + variant, taken))


def clashing_branch(name: str, taken: Collection[str]) -> str | None:
    """Return the branch that stops git from creating `name`, on file systems that ignore case too."""
    wanted = f"{name.lower()}/"
    return next(
        (other for other in taken if wanted.startswith(f"{other.lower()}/") or other.lower().startswith(wanted)), None
    )


def free_place(prefix: str, slug: str, taken: Collection[str], worktrees_dir: Path) -> tuple[str, Path]:
    """Return a new branch's name, and the folder for its worktree."""
    places = ((name, worktrees_dir / name.replace("/", "_")) for name in branch_names(prefix, slug, taken))
    return next((name, folder) for name, folder in places if not folder.exists())
