"""Read TOML, JSON and YAML, which may be malformed or hold anything. A parsed document is shared, so never edit one."""

import json
import tomllib
from functools import lru_cache
from typing import Any

_MOST_VALUES = 100_000


def table(value: object, *keys: str) -> dict[Any, Any]:
    """The table under these keys, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def items(value: object) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: object) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]


def parse_json(text: str) -> dict[str, Any]:
    try:
        return table(json.loads(text.removeprefix("\ufeff")))
    except ValueError:
        return {}


@lru_cache(maxsize=64)
def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


@lru_cache(maxsize=64)
def parse_yaml(text: str) -> dict[Any, Any]:
    """Every scalar stays text, so that Python 3.10 is not 3.1 and `on` is not true. Unknown tags are passed over."""
    if not text.strip():
        return {}
    import yaml

    try:
        document = table(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, RecursionError):
        return {}
    return {} if _is_endless(document) else document


def _is_endless(document: object) -> bool:
    """Aliases let a few lines stand for billions of values."""
    values = [document]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(values) > _MOST_VALUES:
            return True
    return False


def merged(value: object) -> dict[Any, Any]:
    """A YAML table with its `<<` keys applied."""
    found: dict[Any, Any] = {}
    for base in items(table(value).get("<<")):
        found |= merged(base)
    return found | {key: entry for key, entry in table(value).items() if key != "<<"}
