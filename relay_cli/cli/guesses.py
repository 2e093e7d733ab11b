"""Catch a guessed or mistyped command before it becomes a task and launches an agent."""

import shlex
import sys
import unicodedata
from collections.abc import Collection, Sequence

from relay_cli.errors import UsageError

# What people try, and the command that they want. SLUG stands for the project.
_MEANT = {
    **dict.fromkeys(("ps", "show", "info", "projects", "view", "st"), "status"),
    **dict.fromkeys(("cancel", "kill", "abort", "quit", "exit", "pause"), "stop SLUG"),
    **dict.fromkeys(("delete", "remove", "rm", "close", "drop"), "archive SLUG"),
    **dict.fromkeys(("continue", "start", "retry", "restart", "go"), "resume SLUG"),
    **dict.fromkeys(("cd", "edit"), "open SLUG --editor"),
    **dict.fromkeys(("approve", "yes", "ok"), "answer SLUG --approve"),
    **dict.fromkeys(("clean", "cleanup", "prune"), "gc"),
    **dict.fromkeys(("done", "finish"), "phase done PHASE"),
    **dict.fromkeys(("test", "validate"), "check"),
    **{word: f"pr {word}" for word in ("push", "rebase", "watch")},
    "next": "phase next",
    "reopen": "phase reopen PHASE",
    "sync": "stack sync SLUG",
    "history": "log SLUG",
}
_OBJECTS = ("all", "pr", "project", "projects", "phase", "it")


def misspelt(word: str, commands: Collection[str]) -> str | None:
    """Return the command that a word is close to."""
    if not (word.isascii() and word.isalpha()):
        return None
    from difflib import get_close_matches

    candidates = [name for name in (*commands, "version") if name[0] == word[0].lower()]
    close = get_close_matches(word.lower(), candidates, n=1, cutoff=0.7)
    return close[0].replace("version", "--version") if close else None


def meant(words: Sequence[str], commands: Collection[str], slugs: Sequence[str], phases: Collection[str]) -> str | None:
    """Return the command that one or two words probably stand for, or None if they read as a task."""
    if not 0 < len(words) <= 2:
        return None
    first, second = words[0].lower(), words[1] if len(words) == 2 else None
    slug = next((slug for slug in slugs if len(words[-1]) >= 3 and slug.startswith(words[-1])), None)
    if first in _MEANT and (second is None or slug or second in (*_OBJECTS, *phases)):
        command = _MEANT[first].replace("PHASE", second if second in phases and second else "PHASE")
        return command.replace("SLUG", slug) if slug and second else command
    if close := misspelt(first, commands):
        return " ".join([close, *words[1:]])
    if words[0] in slugs or (slug and second is None):
        return f"status {words[0] if second else slug}"
    return None


def is_too_short(typed: Sequence[str], names: Collection[str]) -> bool:
    """Whether the arguments are one word, or a word and one of `names`."""
    words = " ".join(typed).lower().split()
    if any(unicodedata.east_asian_width(letter) == "W" for word in words for letter in word):
        return False  # these scripts put no space between words
    known = {name.lower() for name in names}
    if len(words) == 1 or (len(words) == 2 and known.intersection(words)):
        return True
    # Commands take the start of a name too. A task such as "Fix login" is quoted, or begins with a capital.
    is_like_command = len(typed) == len(words) and typed[0].islower()
    is_start = len(words) == 2 and len(words[1]) >= 3 and any(name.startswith(words[1]) for name in known)
    return is_like_command and (is_start or (len(words) == 3 and "-" in words[1] and words[1] in known))


def refusal(words: Sequence[str], command: str | None) -> UsageError:
    typed = shlex.join(words)
    if command is None:
        return UsageError(f"no command {typed}. For a task: relay new {typed}", "relay --help")
    return UsageError(f"no command {typed}: did you mean {command}? For a task: relay new {typed}", f"relay {command}")


def if_a_task() -> str:
    """Return the end of an error about a command line that may have been meant as a task."""
    return f"If that is a task: {shlex.join(['relay', 'new', *sys.argv[1:]])}"
