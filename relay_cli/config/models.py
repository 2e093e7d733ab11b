"""The base of every stored or user-written shape."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from relay_cli.text import suggestion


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
