"""Remember git's answers for a while. The gates ask the same few questions hundreds of times in one sync."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

T = TypeVar("T")
Question = tuple[str, ...]  # the folder, then git's arguments

_OF_OBJECTS = ("rev-parse", "merge-base", "cat-file", "diff-tree", "ls-tree", "merge-tree", "commit-tree")
_OF_STATE = ("status", "symbolic-ref", "ls-remote", "for-each-ref", "rev-list")
_OF_REMOTES = (("remote",), ("remote", "get-url"), ("config", "--get-all"), ("config", "--get-regexp"))
_HASH = re.compile(r"blob|[0-9a-f]{40,64}(\^\{\w+\}|:.*)?")


@dataclass
class _Known:
    lasting: dict[Question, Any] = field(default_factory=dict)
    passing: dict[Question, Any] = field(default_factory=dict)  # of refs and files, so only until something is done
    batch_processes: dict[Question, Any] = field(default_factory=dict)  # each a git that stays, and reads questions
    tips: dict[tuple[str, str], str] = field(default_factory=dict)


_known: ContextVar[_Known | None] = ContextVar("known", default=None)


@contextmanager
def enabled() -> Iterator[None]:
    """For work that waits for nobody. It holds in this thread only."""
    token = _known.set(known := _Known())
    try:
        yield
    finally:
        for process in known.batch_processes.values():
            process.proc.communicate()
        _known.reset(token)


def clear() -> None:
    """Something has run that may have changed refs or files."""
    if known := _known.get():
        known.passing.clear()


def batch_processes() -> dict[Question, Any] | None:
    return known.batch_processes if (known := _known.get()) else None


def remote_tips() -> dict[tuple[str, str], str]:
    """Where this work last saw or put each (remote, branch). Good enough to lease on: a stale lease is refused."""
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
    answer: T | None = known.lasting.get(question) or known.passing.get(question)
    if answer is None:
        answer = ask()
        if args[:2] in _OF_REMOTES or (is_of_hashes and is_ok(answer)):  # a missing object may yet be fetched
            known.lasting[question] = answer
        else:
            known.passing[question] = answer
    return answer
