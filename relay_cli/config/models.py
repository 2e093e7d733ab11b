"""The base of every stored or user-written shape."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Record(BaseModel):
    """Unknown keys survive a rewrite, and the validator is built on first use to keep start-up short."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class Strict(Record):
    """For settings that people write, where a misspelt key would silently turn something off."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key}: {cls.hint(str(key), known)}")
        return data

    @classmethod
    def hint(cls, key: str, known: list[str]) -> str:
        return suggestion(key, known)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error about an unknown name."""
    choices = list(known)
    close = closest(word, choices)
    return f"did you mean {close}?" if close else f"choose from {', '.join(choices)}"


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), list(known), n=1)), None)
