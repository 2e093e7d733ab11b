"""What the guard needs to know of a checkout. Read from its files: starting git would cost more than the whole hook."""

import os
import re


def top_of(folder: str) -> str:
    """Return the top of the checkout that holds a folder, or the folder itself if there is none."""
    top = folder
    while os.path.isdir(top):
        if os.path.exists(os.path.join(top, ".git")):
            return top
        if top == (top := os.path.dirname(top)):
            break
    return folder


def checked_out(worktree: str) -> str | None:
    head = read(os.path.join(_git_dir(worktree), "HEAD")) or ""
    return head.removeprefix("ref:").strip() if head.startswith("ref:") else None


def read(path: str) -> str | None:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        return None
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1_000_000)
    except OSError:
        return None


def is_checkout(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def places(worktree: str) -> set[str]:
    """Return the repository and each of its remotes, as `place` names them."""
    git_dir = _git_dir(worktree)
    common = os.path.join(git_dir, (read(os.path.join(git_dir, "commondir")) or "").strip())
    urls = re.findall(r'(?im)^\s*(?:push)?url\s*=\s*"?(.*?)"?\s*$', read(os.path.join(common, "config")) or "")
    return {place(url, worktree) for url in (common, worktree, *urls)}


def place(url: str, folder: str) -> str:
    """Normalise a repository's address. On a server only its name counts, so that a fork matches too."""
    if re.match(r"(?!file:)[^/]+:", url):
        return re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git").lower()
    path = os.path.join(folder, url.removeprefix("file://")).replace("\0", "").encode(errors="replace").decode()
    return os.path.realpath(path).removesuffix(".git").rstrip("/")


def _git_dir(worktree: str) -> str:
    git_dir = os.path.join(worktree, ".git")
    link = read(git_dir)  # in a linked worktree it is a file
    return os.path.join(worktree, link.removeprefix("gitdir:").strip()) if link else git_dir
