"""Cache git's output for a while. The gates run the same few commands hundreds of times in one sync."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

T = TypeVar("T")
Key = tuple[str, ...]  # the folder, then git's arguments

_OF_OBJECTS = ("rev-parse", "merge-base", "cat-file", "diff-tree", "ls-tree", "merge-tree", "commit-tree", "log")
_OF_STATE = ("status", "symbolic-ref", "ls-remote", "for-each-ref", "rev-list")
_OF_REMOTES = (("remote",), ("remote", "get-url"), ("config", "--get-all"), ("config", "--get-regexp"))
_HASH = re.compile(r"blob|[0-9a-f]{40,64}(\^\{\w+\}|:.*)?")


@dataclass
class _Cache:
    permanent: dict[Key, Any] = field(default_factory=dict)
    until_change: dict[Key, Any] = field(default_factory=dict)  # of refs and files, so only until something is done
    batch_processes: dict[Key, Any] = field(default_factory=dict)  # each a git that stays, and reads questions
    tips: dict[tuple[str, str], str] = field(default_factory=dict)


_known: ContextVar[_Cache | None] = ContextVar("known", default=None)


@contextmanager
def enabled() -> Iterator[None]:
    """Cache git's output in this thread during the block. Use it only for work that never waits for a person."""
    token = _known.set(known := _Cache())
    try:
        yield
    finally:
        for process in known.batch_processes.values():
            process.proc.communicate()
        _known.reset(token)


def clear() -> None:
    """Drop the cached output about refs and files, after something that may have changed them."""
    if known := _known.get():
        known.until_change.clear()


def batch_processes() -> dict[Key, Any] | None:
    return known.batch_processes if (known := _known.get()) else None


def remote_tips() -> dict[tuple[str, str], str]:
    """Return each (remote, branch)'s last known commit. It is safe to lease on, since a stale lease is refused."""
    return known.tips if (known := _known.get()) else {}


def cached(folder: str, args: tuple[str, ...], ask: Callable[[], T], is_ok: Callable[[T], bool]) -> T:
    known, question = _known.get(), (folder, *args)
    if known is None:
        return ask()
    if args[0] not in (*_OF_OBJECTS, *_OF_STATE) and args[:2] not in _OF_REMOTES:
        clear()
        return ask()
    words = [word for last, word in pairwise(args) if not word.startswith("-") and last != "-m"]
    is_of_hashes = args[0] in _OF_OBJECTS and bool(words) and all(map(_HASH.fullmatch, words))
    answer: T | None = known.permanent.get(question) or known.until_change.get(question)
    if answer is None:
        answer = ask()
        if args[:2] in _OF_REMOTES or (is_of_hashes and is_ok(answer)):  # a missing object may yet be fetched
            known.permanent[question] = answer
        else:
            known.until_change[question] = answer
    return answer
