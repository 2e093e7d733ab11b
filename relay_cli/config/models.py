"""The base classes of stored records and of settings that people write."""

from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath
from typing import Annotated, Any, TypeVar, cast, get_args, is_typeddict

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationInfo, model_validator

from relay_cli.text import suggestion

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[
    list[Text],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=list[str] | str),
]


View = TypeVar("View")


class Record(BaseModel):
    """A model that keeps unknown keys. Its validator is built on first use, to keep start-up short."""

    model_config = ConfigDict(extra="allow", defer_build=True)


def upgraded_by(upgrade: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Return a validator that passes a record's JSON through `upgrade` first."""
    return model_validator(mode="before")(lambda data: upgrade(dict(data)) if isinstance(data, dict) else data)


def fields_of(keys: type[View], record: object) -> View:
    """Return the attributes of a record that a `TypedDict` names, at every depth, so a view publishes no others."""
    view = {key: getattr(record, key) for key in keys.__annotations__}
    for key, inner in _nested(cast(type, keys)):
        if isinstance(part := view[key], list):
            view[key] = [fields_of(inner, each) for each in part]
        elif isinstance(part, dict):
            view[key] = {name: fields_of(inner, each) for name, each in part.items()}
        elif part is not None:
            view[key] = fields_of(inner, part)
    return cast(View, view)


@cache
def _nested(keys: type) -> list[tuple[str, Any]]:
    """Return each key that holds another `TypedDict`, alone or in a list or a dict, with that type."""
    kinds = keys.__annotations__.items()
    return [(key, inner) for key, kind in kinds for inner in (kind, *get_args(kind)) if is_typeddict(inner)]


class Strict(Record):
    """A model that refuses unknown keys, since a misspelt setting would silently have no effect.

    The validation's context may map an unknown key to advice, which replaces the guess at what was meant.
    """

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key {key}: {(info.context or {}).get(key) or suggestion(str(key), known)}")
        return data


def check_inside(path: str) -> None:
    if path.startswith(("/", "~")) or ".." in PurePosixPath(path).parts:
        raise ValueError(f"{path} is outside the repository")
