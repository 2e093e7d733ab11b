"""The base of every stored or user-written shape."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    """Unknown keys survive a rewrite, and the validator is built on first use to keep start-up short."""

    model_config = ConfigDict(extra="allow", defer_build=True)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error about an unknown name."""
    from difflib import get_close_matches

    choices = list(known)
    close = get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"
